//! Sending a request's body.

use std::io::ErrorKind::{InvalidInput, PermissionDenied};
use std::io::{self, Write};

use futures::stream;
use uvtask::http::Body;

use crate::kit::{LARGE, Mock, fails, fetch, json, on_each, pattern};

fn streamed(chunks: &'static [&'static str]) -> Body {
    Body::from_stream(stream::iter(chunks.iter().map(|chunk| Ok(*chunk))))
}

#[test]
fn large_bodies_go_whole_and_from_a_file() {
    let (bytes, mut file) = (pattern(LARGE), tempfile::NamedTempFile::new().unwrap());
    file.write_all(&bytes).unwrap();
    on_each(|site| {
        let file = uvtask::fs::File::open(file.path()).wait().unwrap();
        for body in [bytes.clone().into(), Body::from_file(file)] {
            let seen = json(site.post("/echo").body(body));
            assert!(seen["length"] == LARGE && seen["isPattern"] == true, "{seen}");
        }
    });
}

#[test]
fn a_byte_stream_is_a_body() {
    on_each(|site| {
        let mock = Mock::new();
        let source = uvtask::net::TcpStream::connect(&mock.url[7..]).wait().unwrap();
        mock.accept().0.write_all(b"relayed").unwrap();
        let seen = json(site.post("/echo").body(Body::from_byte_stream(&source)));
        assert_eq!(seen["body"], "relayed");
    });
}

#[test]
fn empty_chunks_do_not_end_a_stream() {
    on_each(|site| {
        let declared = site.post("/echo").header("Content-Length", "3");
        for request in [site.post("/echo"), site.get("/echo"), declared] {
            assert_eq!(json(request.body(streamed(&["", "a", "", "bc", ""])))["body"], "abc");
        }
        for request in [site.post("/echo"), site.post("/echo").header("Content-Length", "0")] {
            assert_eq!(json(request.body(streamed(&[])))["length"], 0);
        }
    });
}

#[test]
fn a_stream_must_match_its_declared_length() {
    on_each(|site| {
        for (length, why) in [("5", "shorter"), ("3", "longer"), ("2", "longer"), ("0", "longer")] {
            let request = site.post("/echo").header("Content-Length", length);
            fails(fetch(request.body(streamed(&["ab", "cd"]))), InvalidInput, why);
        }
    });
}

#[test]
fn an_error_in_the_stream_after_the_head_is_the_error_of_the_body() {
    on_each(|site| {
        let (sender, chunks) = futures::channel::mpsc::unbounded();
        sender.unbounded_send(Ok("first")).unwrap();
        let response = site.post("/stall").body(Body::from_stream(chunks)).send().wait().unwrap();
        sender.unbounded_send(Err(io::Error::new(PermissionDenied, "no more"))).unwrap();
        fails(response.bytes().wait(), PermissionDenied, "no more");
    });
}

#[test]
fn an_error_in_the_stream_is_the_error_of_the_request() {
    on_each(|site| {
        let (sender, chunks) = futures::channel::mpsc::unbounded();
        sender.unbounded_send(Ok("first")).unwrap();
        let started = site.post("/swallow").body(Body::from_stream(chunks)).send();
        site.sees("request swallow");
        sender.unbounded_send(Err(io::Error::new(PermissionDenied, "no more"))).unwrap();
        fails(started.wait(), PermissionDenied, "no more");
        site.sees("closed swallow");
    });
}

#[test]
fn a_refusal_that_cuts_an_upload_short_is_the_response() {
    let (mock, bytes) = (Mock::new(), pattern(LARGE));
    for _ in 0..100 {
        let request = uvtask::http::post(&mock.url, bytes.clone());
        // Closing with the body unread resets the connection.
        mock.accept().answer("HTTP/1.1 413 Too Large\r\nContent-Length: 3\r\n\r\nbig");
        let response = request.wait().unwrap();
        assert_eq!(response.status(), 413);
        assert_eq!(response.text().wait().unwrap(), "big");
    }
}

#[test]
fn a_response_can_be_passed_on_with_its_headers() {
    let mock = Mock::new();
    let request = uvtask::http::get(&mock.url);
    mock.accept().answer("HTTP/1.1 200 OK\r\nX-Tag: a\r\nContent-Length: 2\r\n\r\nhi");
    let response = request.wait().unwrap();
    assert_eq!(hyper::body::Body::size_hint(&response).exact(), Some(2));
    let onward = uvtask::http::Client::new().request(uvtask::http::Method::PUT, &mock.url);
    let onward = onward.headers(response.headers());
    let chunks = http_body_util::BodyExt::into_data_stream(response);
    let _request = onward.body(Body::from_stream(chunks)).send();
    let (mut peer, mut body) = (mock.accept(), [0; 2]);
    assert!(peer.head().contains("x-tag: a\r\n"));
    io::Read::read_exact(&mut peer.0, &mut body).unwrap();
    assert_eq!(&body, b"hi");
}
