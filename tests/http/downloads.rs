//! Reading a response's body.

use std::io::ErrorKind::{InvalidData, UnexpectedEof};

use futures::executor::block_on_stream;
use uvtask::http::{Client, Method};

use crate::kit::{LARGE, Mock, Node, fails, fetch, on_each, pattern};

#[test]
fn large_bodies_come_whole_and_in_chunks() {
    let expected = pattern(LARGE);
    on_each(|site| {
        let path = format!("/bytes?length={LARGE}");
        assert!(fetch(site.get(&path)).unwrap() == expected);
        let response = site.get(&path).query("chunked", "1").max_body(1).send().wait().unwrap();
        let mut rest = expected.clone();
        for chunk in block_on_stream(response).map(Result::unwrap) {
            assert!(!chunk.is_empty() && chunk == rest.split_to(chunk.len()));
        }
        assert!(rest.is_empty());
    });
}

#[test]
fn text_follows_the_charset() {
    let Some(node) = Node::start() else { return };
    let site = node.site("http");
    let text = |media, hex| {
        site.get("/text").query("type", media).query("hex", hex).send().wait()?.text().wait()
    };
    for (media, hex, expected) in [
        ("text/plain", "c3a9", "é"),
        ("text/plain; charset=ISO-8859-1", "e9", "é"),
        ("text/plain;CHARSET=\"shift_jis\"", "93fa", "日"),
        ("text/plain; charset=latin1;", "e9", "é"),
        ("text/plain ; charset=latin1", "e9", "é"),
        ("text/plain; charset=latin1", "efbbbfc3a9", "é"),
        ("text/plain", "fffee900", "é"),
        ("nonsense", "", ""),
    ] {
        assert_eq!(text(media, hex).expect(media), expected);
    }
    fails(text("text/plain", "e9"), InvalidData, "not valid UTF-8");
    fails(text("text/plain; charset=klingon", "61"), InvalidData, "klingon");
}

#[test]
fn max_body_limits_what_is_collected() {
    on_each(|site| {
        for path in ["/bytes?length=1000", "/bytes?length=1000&chunked=1"] {
            assert_eq!(fetch(site.get(path).max_body(1000)).unwrap(), pattern(1000));
            fails(fetch(site.get(path).max_body(999)), InvalidData, "limit of 999 bytes");
        }
        fails(fetch(site.get("/stall?length=1000000000000")), InvalidData, "limit of 67108864");
        let error = fails(fetch(site.get("/flood").max_body(1 << 20)), InvalidData, "limit");
        assert_eq!(uvtask::error_name(&error), "EMSGSIZE");
        site.sees("closed flood");
    });
}

#[test]
fn the_length_in_an_answer_to_head_is_not_a_body() {
    on_each(|site| {
        let request = site.request(Method::HEAD, "/bytes?length=1000000000");
        assert_eq!(fetch(request).unwrap(), "");
    });
}

#[test]
fn a_body_that_is_cut_short_is_an_error() {
    on_each(|site| {
        let mut paths = vec!["/cut?length=9", "/cut"];
        match site.name {
            "http" => {}
            "https" => paths.push("/cut?unframed=1"),
            _ => paths.extend(["/cut?code=1", "/cut?code=1&length=9"]),
        }
        for path in paths {
            let error = fetch(site.get(path)).expect_err(path);
            assert_ne!(error.kind(), std::io::ErrorKind::TimedOut, "{path}");
        }
    });
}

/// Node cannot send this reset without ending the stream first.
#[test]
fn an_http2_reset_without_an_error_code_still_cuts_the_body_short() {
    use std::io::{Read, Write};
    let frame = |kind: u8, flags: u8, stream: u8, payload: &[u8]| {
        [&[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, stream], payload].concat()
    };
    // Status 200, with and without a Content-Length of 9.
    for head in [&b"\x88\x0f\x0d\x019"[..], b"\x88"] {
        let (mock, client) = (Mock::new(), Client::builder().http2_prior_knowledge().build());
        let started = client.get(&mock.url);
        let mut peer = mock.accept().0;
        peer.read_exact(&mut [0; 24]).unwrap();
        let mut header = [0; 9];
        while header[3] != 1 {
            peer.read_exact(&mut header).unwrap();
            peer.read_exact(&mut vec![0; header[2].into()]).unwrap();
        }
        let frames = [frame(4, 0, 0, b""), frame(1, 4, 1, head), frame(0, 0, 1, b"part")];
        peer.write_all(&frames.concat()).unwrap();
        let response = started.wait().unwrap();
        peer.write_all(&frame(3, 0, 1, &[0; 4])).unwrap();
        assert!(response.bytes().wait().is_err(), "{head:?}");
    }
}

#[test]
fn after_an_error_reads_fail_and_the_stream_ends() {
    for rest in ["Content-Length: 9\r\n\r\npart", "Transfer-Encoding: chunked\r\n\r\n4\r\npart\r\n"]
    {
        let (mock, client) = (Mock::new(), Client::new());
        let started = client.get(&mock.url);
        mock.accept().answer(&format!("HTTP/1.1 200 OK\r\n{rest}"));
        let mut chunks = block_on_stream(started.wait().unwrap());
        assert_eq!(chunks.next().unwrap().unwrap(), "part");
        fails(chunks.next().unwrap(), UnexpectedEof, "read the body");
        assert!(chunks.next().is_none());
        fails(chunks.into_inner().bytes().wait(), UnexpectedEof, "read the body");
    }
}
