//! Methods, URLs, headers, and errors before any response.

use std::io::ErrorKind::{ConnectionRefused, InvalidData, InvalidInput, Other, UnexpectedEof};
use std::net::TcpListener;

use serde_json::json;
use socket2::{Domain, Socket, Type};
use uvtask::http::{self, Body, Client, ClientBuilder, Method, Request, Response, Version};

use crate::kit::{Mock, Node, OK, fails, fetch, json, json_of, on_each};

const AWKWARD: &str = "a b+c&d=e%20#?/\r\n\0é日本🦀";

#[test]
fn any_method_goes_with_its_headers_and_body() {
    on_each(|site| {
        for method in ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND"] {
            let request = site.request(method.parse().unwrap(), "/echo").body("héllo");
            let seen = json(request.header("X-A", "1").header("x-a", "2").bearer_auth("t"));
            assert_eq!([&seen["method"], &seen["body"]], [method, "héllo"]);
            assert_eq!(seen["headers"]["x-a"], "1, 2");
            assert_eq!(seen["headers"]["authorization"], "Bearer t");
            assert_eq!(seen["headers"]["content-length"], "6");
        }
        assert_eq!(json(site.post("/echo"))["headers"]["content-length"], "0");
        let response = site.request(Method::HEAD, "/echo").send().wait().unwrap();
        assert_eq!(response.header("X-Method"), Some("HEAD"));
        assert_eq!(response.version() == Version::HTTP_2, site.is_http2());
        assert_eq!(response.bytes().wait().unwrap(), "");
    });
}

#[test]
fn queries_and_forms_carry_any_text() {
    on_each(|site| {
        let fields = [(AWKWARD, AWKWARD), ("empty", "")];
        let seen = json(site.post("/echo?a=1#end").query(AWKWARD, AWKWARD).form(fields));
        assert_eq!(seen["query"], json!([["a", "1"], [AWKWARD, AWKWARD]]));
        assert_eq!(seen["form"], json!(fields));
        assert_eq!(seen["headers"]["content-type"], "application/x-www-form-urlencoded");
    });
}

#[test]
fn urls_are_taken_as_people_write_them() {
    let Some(node) = Node::start() else { return };
    let site = node.site("https");
    let port = site.base.rsplit(':').next().unwrap();
    let seen = |url: String| json_of(site.client.get(url));
    let shouted = seen(format!(" HTTPS://LOCALHOST:{port}\n"));
    assert_eq!(shouted["url"], "/");
    assert_eq!(shouted["headers"]["host"], format!("localhost:{port}"));
    for (written, sent) in [
        ("/é 日?é=1 2#part", "/%C3%A9%20%E6%97%A5?%C3%A9=1%202"),
        ("/a/../b/%2F", "/b/%2F"),
        ("?a[]={1}|^`", "/?a[]={1}|^`"),
        ("/a[1]|b", "/a[1]|b"),
    ] {
        assert_eq!(seen(format!("{}{written}", site.base))["url"], sent);
    }
    let headers = &seen(format!("https://me:p%40ss@127.0.0.1:{port}/"))["headers"];
    assert_eq!(headers["authorization"], "Basic bWU6cEBzcw==");
    assert_eq!(headers["host"], format!("127.0.0.1:{port}"));
    let headers = &json(site.get("/").basic_auth("me", "p@ss"))["headers"];
    assert_eq!(headers["authorization"], "Basic bWU6cEBzcw==");
}

#[test]
fn an_ipv6_address_is_a_host() {
    let Ok(listener) = TcpListener::bind("[::1]:0") else { return };
    let mock = Mock::on(listener);
    let started = Client::new().get(&mock.url);
    assert!(mock.accept().answer(OK).contains(&format!("host: {}\r\n", &mock.url[7..])));
    assert_eq!(started.wait().unwrap().status(), 200);
}

#[test]
fn a_bad_request_is_an_error_and_nothing_is_sent() {
    let (mock, client) = (Mock::new(), Client::new());
    let (url, host) = (&mock.url, &mock.url[7..]);
    for (url, why) in [
        (String::new(), "must begin with"),
        (host.into(), "must begin with"),
        (format!("ftp://me:secret@{host}"), "must begin with"),
        ("http://".into(), "not valid"),
        ("http://me:secret@127.0.0.1:65536".into(), "not valid"),
        (format!("{url}/a\r\nX: secret"), "line break"),
        (format!("{url}/{}", "a".repeat(70_000)), "longer than"),
        (format!("{url}/{}", "é".repeat(20_000)), "long"),
    ] {
        let error = fails(client.get(url).wait(), InvalidInput, why);
        assert!(!format!("{error:?}").contains("secret"));
    }
    let request = || client.request(Method::POST, url);
    for (request, why) in [
        (request().header("A", "1\r\nB: secret"), "line break"),
        (request().header("A", "1\n"), "line break"),
        (request().header("A\r\nB", "1"), "not a valid name"),
        (request().bearer_auth("secret\n"), "line break"),
        (request().basic_auth("a:b", "secret"), "colon"),
        (request().header("Content-Length", "2").body("abc"), "Content-Length"),
        (request().header("Content-Length", "x"), "Content-Length"),
        (request().query("a", "b".repeat(70_000)), "long"),
    ] {
        assert!(!format!("{:?}", fails(fetch(request), InvalidInput, why)).contains("secret"));
    }
    assert!(mock.is_untouched());
}

#[test]
fn requests_start_without_being_awaited() {
    let mock = Mock::new();
    let get = http::get(format!("{}/a#b", mock.url));
    let mut first = mock.accept();
    assert!(first.head().starts_with("GET /a HTTP/1.1\r\n"));
    let post = http::post(&mock.url, "");
    assert!(mock.accept().answer(OK).starts_with("POST / HTTP/1.1\r\n"));
    assert_eq!(post.wait().unwrap().text().wait().unwrap(), "ok");
    assert!(!get.is_finished());
}

#[test]
fn it_works_under_tokio() {
    on_each(|site| {
        let request = site.get("/bytes?length=300000");
        let tokio = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let length = tokio.block_on(async {
            let mut response = request.send().await.unwrap();
            response.chunk().await.unwrap().unwrap().len() + response.bytes().await.unwrap().len()
        });
        assert_eq!(length, 300_000);
    });
}

#[test]
fn errors_name_the_cause_and_keep_secrets() {
    // Bound and not listening, so that the port refuses and stays ours.
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&std::net::SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let host = socket.local_addr().unwrap().as_socket().unwrap();
    let client = Client::new();
    let request = client.request(Method::GET, format!("http://me:secret@{host}/a?key=secret"));
    assert!(!format!("{request:?}").contains("secret"));
    let error = fails(fetch(request), ConnectionRefused, &format!("GET http://{host}/a:"));
    assert_eq!(uvtask::error_name(&error), "ECONNREFUSED");
    assert!(!format!("{error} {error:?}").contains("secret"));

    for (reply, kind, words) in [
        ("", UnexpectedEof, "closed"),
        ("SSH-2.0\r\n\r\n", InvalidData, "invalid"),
        ("HTTP/1.1 404 Not Found\r\n\r\n", Other, "/a answered 404"),
        ("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", UnexpectedEof, "read the body"),
    ] {
        let mock = Mock::new();
        let started = client.get(format!("http://me:secret@{}/a?key=secret", &mock.url[7..]));
        mock.accept().answer(reply);
        let outcome = started.wait().and_then(|it| it.error_for_status()?.text().wait());
        assert!(!format!("{:?}", fails(outcome, kind, words)).contains("secret"));
    }
}

const _: () = {
    have!(Client, ClientBuilder, Request, Response, Body => Send + Sync + Unpin + 'static);
    have!(Client, ClientBuilder => Clone);
};
