//! Following redirects, and what goes along.

use std::io::ErrorKind::{InvalidData, InvalidInput};

use uvtask::http::{Body, Client, Method, Request};

use crate::kit::{Mock, Node, fails, fetch, json, on_each};

fn to(request: Request, code: u16, location: &str) -> Request {
    request.query("code", code.to_string()).query("to", location)
}

#[test]
fn the_status_decides_the_method_and_the_body() {
    on_each(|site| {
        for code in [301, 302, 303, 307, 308] {
            for (method, is_kept) in [(Method::POST, code >= 307), (Method::PUT, code != 303)] {
                let request = || to(site.request(method.clone(), "/status"), code, "/echo");
                let seen = json(request().form([("a", "1")]));
                let expected = if is_kept { [method.as_str(), "a=1"] } else { ["GET", ""] };
                assert_eq!([&seen["method"], &seen["body"]], expected);
                assert_eq!(seen["headers"]["content-type"].is_string(), is_kept);

                let stream = Body::from_stream(futures::stream::iter([Ok("once")]));
                let status = request().body(stream).send().wait().unwrap().status();
                assert_eq!(status, if is_kept { code } else { 200 });
            }
        }
    });
}

#[test]
fn locations_are_relative_to_the_request() {
    on_each(|site| {
        let response = to(site.get("/status/a/b"), 302, "../../echo/c d?e#f").send().wait();
        assert_eq!(response.unwrap().url(), format!("{}/echo/c%20d?e", site.base));
        assert_eq!(site.get("/status?code=302").send().wait().unwrap().status(), 302);
    });
}

#[test]
fn redirects_are_limited() {
    on_each(|site| {
        let status = |request: Request| request.send().wait().map(|it| it.status());
        assert_eq!(status(site.get("/countdown?n=10")).unwrap(), 200);
        fails(status(site.get("/countdown?n=11")), InvalidData, "limit of 10");
        fails(status(site.get("/countdown?n=2").max_redirects(1)), InvalidData, "limit of 1 ");
        assert_eq!(status(site.get("/countdown?n=1").max_redirects(0)).unwrap(), 302);
        let error = fails(status(to(site.get("/status"), 302, "#again")), InvalidData, "limit");
        assert_eq!(uvtask::error_name(&error), "ELOOP");
    });
}

#[test]
fn only_plain_http_urls_are_followed() {
    let (mock, target) = (Mock::new(), Mock::new());
    let host = &target.url[7..];
    for (location, why) in [
        (format!("ftp://{host}/"), "not http or https"),
        (format!("http://me:secret@{host}/"), "credentials"),
    ] {
        let started = Client::new().get(&mock.url);
        mock.accept().answer(&format!("HTTP/1.1 302 Found\r\nLocation: {location}\r\n\r\n"));
        assert!(!fails(started.wait(), InvalidInput, why).to_string().contains("secret"));
    }
    let started = Client::new().get(&mock.url);
    mock.accept().answer("HTTP/1.1 302 Found\r\nLocation: file:///nothing\r\n\r\n");
    assert_eq!(started.wait().unwrap().status(), 302);
    assert!(target.is_untouched());
}

#[test]
fn credentials_stay_with_their_origin() {
    let Some(node) = Node::start() else { return };
    let (home, away) = (node.site("https"), node.site("http"));
    let with_userinfo = format!("{}/status", home.base.replace("://", "://me:secret@"));
    let back = format!("{}/status?code=302&to={}/echo", away.base, home.base);
    for (location, is_home) in [
        ("/echo".into(), true),
        (format!("{}/echo", home.base), true),
        (format!("{}/echo", home.base.replace("127.0.0.1", "localhost")), false),
        (format!("{}/echo", away.base), false),
        (back, false),
    ] {
        let explicit = home.get("/status").bearer_auth("secret");
        for request in [explicit, home.client.request(Method::GET, &with_userinfo)] {
            let request = request.header("Cookie", "a=secret").header("X-Api-Key", "secret");
            let request = request.header("Host", "secret.test").header("Accept", "text/plain");
            let headers = &json(to(request, 307, &location))["headers"];
            for name in ["authorization", "cookie", "x-api-key"] {
                assert_eq!(headers[name].is_string(), is_home, "{name} to {location}");
            }
            assert_eq!(headers["host"] == "secret.test", is_home);
            assert_eq!(headers["accept"], "text/plain");
        }
    }
    assert!(fetch(home.get("/echo")).is_ok_and(|it| !it.windows(6).any(|it| it == b"secret")));
}
