//! More origins than there are descriptors.

use futures::stream::{self, StreamExt};

use crate::kit::{Node, json};
use crate::support::{isolated, run};

fn crawl(name: &'static str, count: usize) {
    let Some(node) = Node::start() else { return };
    let site = node.site(name);
    let ports: Vec<u16> =
        serde_json::from_value(json(site.get(&format!("/listen?count={count}")))).unwrap();
    let limit = libc::rlimit { rlim_cur: 256, rlim_max: 256 };
    // SAFETY: `limit` is valid for reading.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
    let client = node.builder().build();
    let host = site.base.rsplit_once(':').unwrap().0.to_owned();
    let texts = stream::iter(ports).map(move |port| {
        let started = client.get(format!("{host}:{port}/pieces"));
        async { started.await.unwrap().text().await.unwrap() }
    });
    assert_eq!(run(texts.buffer_unordered(50).collect::<String>()), "abc".repeat(count));
}

#[test]
fn a_thousand_origins_fit_in_256_descriptors() {
    isolated(|| crawl("http", 1000));
}

#[test]
fn so_do_origins_with_tls() {
    isolated(|| crawl("https", 300));
}

#[test]
fn so_do_origins_with_http2() {
    isolated(|| crawl("h2", 300));
}
