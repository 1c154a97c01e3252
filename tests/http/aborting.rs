//! Deadlines and drops: the server sees the abort, and no descriptor is left.

use std::io::{self, ErrorKind::TimedOut};
use std::thread;
use std::time::{Duration, Instant};

use futures::executor::block_on_stream;
use futures::stream::{self, StreamExt};
use uvtask::http::{Body, Client, Method, Request};

use crate::kit::{LARGE, Mock, Node, Site, fails, fetch, json, on_each, pattern};
use crate::support::{eventually, isolated, ms, open_descriptors};

const LIMIT: Duration = ms(500);

/// The count of descriptors, with the runtime's own.
fn baseline() -> usize {
    let mock = Mock::new();
    let started = Client::new().get(&mock.url);
    let mut peer = mock.accept();
    drop(started);
    peer.sees_the_end();
    drop((peer, mock));
    open_descriptors()
}

/// Has `abort` start a request for `route` on each server, and end it.
fn aborts(route: &str, abort: impl Fn(&Site<'_>, Request) + Sync) {
    isolated(|| {
        let Some(node) = Node::start() else { return };
        let before = baseline();
        let clients = std::sync::Mutex::new(Vec::new());
        node.each(|site| {
            // On a client of its own, so that this one has only the aborted connection.
            json(node.site(site.name).get("/echo"));
            abort(&site, site.post(&format!("/{route}")).timeout(Duration::MAX));
            site.sees(&format!("request {route}"));
            if !site.is_http2() {
                node.resume(site.name);
            }
            site.sees(&format!("closed {route}"));
            if site.is_http2() {
                // Only the stream is aborted. The connection lasts as long as its client.
                assert_eq!(json(site.post("/echo").body(pattern(100_000)))["length"], 100_000);
            } else {
                clients.lock().unwrap().push(site.client);
            }
        });
        eventually("all connections close", || open_descriptors() <= before);
    });
}

#[track_caller]
fn times_out<T: std::fmt::Debug>(request: Request, finish: impl FnOnce(Request) -> io::Result<T>) {
    let start = Instant::now();
    let error = fails(finish(request.timeout(LIMIT)), TimedOut, "limit of 500ms");
    assert!(start.elapsed() >= LIMIT);
    assert_eq!(uvtask::error_name(&error), "ETIMEDOUT");
}

fn stuck() -> Body {
    Body::from_stream(stream::iter([Ok("first")]).chain(stream::pending()))
}

#[test]
fn the_deadline_ends_a_wait_for_the_head() {
    aborts("hang", |_, request| times_out(request, fetch));
}

#[test]
fn the_deadline_ends_a_dripping_body() {
    aborts("drip", |_, request| times_out(request, fetch));
}

#[test]
fn the_deadline_ends_a_flood() {
    aborts("flood", |_, request| {
        times_out(request, |it| block_on_stream(it.send().wait()?).try_for_each(|it| it.map(drop)));
    });
}

#[test]
fn the_deadline_ends_an_upload_that_is_not_read() {
    aborts("hang", |_, request| times_out(request.body(pattern(LARGE)), fetch));
}

#[test]
fn the_deadline_ends_a_stuck_upload() {
    aborts("swallow", |_, request| times_out(request.body(stuck()), fetch));
}

#[test]
fn dropping_a_request_aborts_it() {
    aborts("hang", |site, request| {
        let _started = request.send();
        site.sees("request hang");
    });
}

#[test]
fn dropping_a_request_aborts_a_stuck_upload() {
    aborts("swallow", |site, request| {
        let _started = request.body(stuck()).send();
        site.sees("request swallow");
    });
}

#[test]
fn dropping_a_response_aborts_the_download() {
    aborts("flood", |_, request| {
        block_on_stream(request.send().wait().unwrap()).next().unwrap().unwrap();
    });
}

#[test]
fn dropping_the_collecting_task_aborts_the_download() {
    aborts("drip", |_, request| drop(request.send().wait().unwrap().bytes()));
}

#[test]
fn dropping_a_response_aborts_a_stuck_upload() {
    aborts("stall", |_, request| drop(request.body(stuck()).send().wait().unwrap()));
}

#[test]
fn dropping_a_response_aborts_an_upload_that_is_not_read() {
    aborts("stall", |_, request| drop(request.body(pattern(LARGE)).send().wait().unwrap()));
}

#[test]
fn dropping_a_response_aborts_a_stream_that_is_not_read() {
    aborts("stall", |_, request| {
        let (sender, taken) = std::sync::mpsc::channel();
        let chunks = stream::repeat(pattern(LARGE)).inspect(move |_| _ = sender.send(()));
        let response = request.body(Body::from_stream(chunks.map(Ok))).send().wait().unwrap();
        taken.recv().unwrap();
        drop(response);
        eventually("the stream is dropped", || {
            taken.try_recv() == Err(std::sync::mpsc::TryRecvError::Disconnected)
        });
    });
}

/// The peer stays open and reads nothing, so the client alone must let go.
#[test]
fn a_deaf_peer_keeps_no_descriptor() {
    isolated(|| {
        let before = baseline();
        let client = Client::builder().timeout(LIMIT).build();
        let cases = [("http", 0), ("https", 0), ("http", LARGE)].map(|(scheme, size)| {
            let mock = Mock::new();
            let started = client.post(mock.url.replace("http", scheme), pattern(size));
            (started, mock.accept())
        });
        let peers = cases.map(|(started, peer)| {
            fails(started.wait(), TimedOut, "limit of 500ms");
            peer
        });
        eventually("only the peers are open", || open_descriptors() <= before + peers.len());
        for mut peer in peers {
            peer.sees_the_end();
        }
    });
}

#[test]
fn a_request_has_its_own_limit() {
    let Some(node) = Node::start() else { return };
    let url = node.site("http").base;
    let client = Client::builder().timeout(Duration::ZERO).build();
    fails(client.get(format!("{url}/hang")).wait(), TimedOut, "limit of 0ns");
    let request = client.request(Method::GET, format!("{url}/pieces")).timeout(Duration::MAX);
    assert_eq!(fetch(request).unwrap(), "abc");
}

#[test]
fn a_small_response_that_came_in_time_can_be_read_late() {
    on_each(|site| {
        let start = |path| site.get(path).timeout(4 * LIMIT).send().wait().unwrap();
        let [whole, pieces, unfinished] = ["/bytes?length=1000", "/pieces", "/stall"].map(start);
        thread::sleep(4 * LIMIT);
        assert_eq!(whole.bytes().wait().unwrap(), pattern(1000));
        assert_eq!(pieces.text().wait().unwrap(), "abc");
        fails(unfinished.bytes().wait(), TimedOut, "limit");
    });
}

#[test]
fn a_deaf_http2_peer_keeps_no_descriptor_once_the_client_is_gone() {
    isolated(|| {
        let before = baseline();
        let chunks = stream::repeat(pattern(1 << 16)).map(Ok);
        let bodies = [Body::default(), pattern(LARGE).into(), Body::from_stream(chunks), stuck()];
        let cases = bodies.map(|body| {
            let (mock, client) = (Mock::new(), Client::builder().http2_prior_knowledge());
            (client.timeout(LIMIT).build().post(&mock.url, body), mock.accept())
        });
        let peers = cases.map(|(started, peer)| {
            fails(started.wait(), TimedOut, "limit of 500ms");
            peer
        });
        eventually("only the peers are open", || open_descriptors() <= before + peers.len());
    });
}
