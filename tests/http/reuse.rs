//! Kept connections, and what happens when they close.

use std::net::Shutdown;

use uvtask::http::{Client, Method};

use crate::kit::{Mock, Node, OK, Peer, fetch, json, on_each, pattern};

/// A connection that has served one request.
fn kept() -> (Mock, Client, Peer) {
    let (mock, client) = (Mock::new(), Client::new());
    let started = client.get(&mock.url);
    let mut peer = mock.accept();
    peer.answer(OK);
    assert_eq!(started.wait().unwrap().text().wait().unwrap(), "ok");
    // The connection's own task puts it back in the pool, and gives no sign of it.
    std::thread::sleep(crate::support::ms(200));
    (mock, client, peer)
}

#[test]
fn connections_are_reused() {
    on_each(|site| {
        let port = |size| json(site.post("/echo").body(pattern(size)))["port"].as_u64();
        for size in [0, 100_000] {
            let ports: std::collections::HashSet<_> = (0..20).map(|_| port(size)).collect();
            // A request can come just before the last one's connection is back in the pool.
            assert!(ports.len() <= if site.is_http2() { 1 } else { 10 }, "{ports:?}");
        }
    });
}

#[test]
fn a_connection_that_closed_while_idle_is_not_used() {
    let (mock, client, mut peer) = kept();
    peer.0.shutdown(Shutdown::Write).unwrap();
    peer.sees_the_end();
    let started = client.post(&mock.url, "");
    mock.accept().answer(OK);
    assert_eq!(started.wait().unwrap().status(), 200);
}

#[test]
fn a_get_is_sent_again_once_if_a_kept_connection_closes() {
    for reply in [OK, ""] {
        let (mock, client, mut peer) = kept();
        let started = client.request(Method::GET, &mock.url).header("A", "1").send();
        let first = peer.head();
        drop(peer);
        assert_eq!(mock.accept().answer(reply), first);
        assert_eq!(started.wait().is_ok(), reply == OK);
        assert!(mock.is_untouched());
    }
}

#[test]
fn a_post_is_never_sent_again() {
    let (mock, client, mut peer) = kept();
    let started = client.post(&mock.url, "");
    peer.head();
    drop(peer);
    assert!(started.wait().is_err() && mock.is_untouched());
}

#[test]
fn a_failure_on_a_new_connection_is_final() {
    let mock = Mock::new();
    let started = Client::new().get(&mock.url);
    mock.accept().head();
    assert!(started.wait().is_err() && mock.is_untouched());
}

#[test]
fn http2_requests_share_a_connection_until_it_goes_away() {
    let Some(node) = Node::start() else { return };
    for site in [node.site("h2"), node.site("h2c")] {
        let port = json(site.get("/echo"))["port"].clone();
        let all: Vec<_> = (0..50).map(|_| site.get("/gather?count=50").send()).collect();
        for started in all {
            assert_eq!(started.wait().unwrap().text().wait().unwrap(), port.to_string());
        }
        let last = site.get("/goaway").send().wait().unwrap();
        assert_ne!(json(site.get("/echo"))["port"], port);
        assert_eq!(last.text().wait().unwrap(), "before after");
        assert_eq!(fetch(site.get("/goaway")).unwrap(), "before after");
        assert_eq!(json(site.post("/echo").body("new"))["body"], "new");
    }
}
