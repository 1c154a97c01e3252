//! Memory is bounded against a peer that never reads or floods, on every kind of handle.

use std::io::Write;
use std::thread;

use futures_lite::future::poll_once;
use uvtask::io::ByteStream;
use uvtask::process::{Command, Stdio};
use uvtask::{Config, block_on, error_name};

use crate::kit::*;
use crate::support::{isolated, resident_bytes};

/// Asserts that many calls of `step` keep less than 40 bytes each.
#[track_caller]
fn assert_flat(mut step: impl FnMut()) {
    const STEPS: usize = 50_000;
    (0..1000).for_each(|_| step());
    let before = resident_bytes();
    for done in (0..STEPS).step_by(1000) {
        (0..1000).for_each(|_| step());
        let growth = resident_bytes().saturating_sub(before);
        assert!(growth < 40 * STEPS, "it grew by {growth} bytes in {done} steps");
    }
}

fn abandon(future: impl Future) {
    assert!(block_on(poll_once(future)).is_none(), "it did not wait");
}

fn congested() -> (ByteStream, std::fs::File) {
    let (stream, peer) = Link::Unix.outgoing();
    stream.send(vec![0; PLENTY]).detach();
    (stream, peer)
}

#[test]
fn every_kind_of_stream_stops_queueing_at_the_limit() {
    isolated(|| {
        Config::new().send_queue_limit(PLENTY).apply().unwrap();
        for link in LINKS {
            let (stream, _peer) = link.outgoing();
            (0..1000).for_each(|_| stream.send([0; 10_000]).detach());
            assert!(stream.queued_bytes() < 2 * PLENTY, "{link:?}");
            assert_eq!(error_name(&stream.send("x").wait().unwrap_err()), "ENOBUFS");
        }
    });
}

#[test]
fn abandoned_writes_to_a_peer_that_never_reads_leave_nothing() {
    isolated(|| {
        let (stream, _peer) = congested();
        assert_flat(|| {
            abandon(stream.write_all("x"));
            abandon(stream.feed("x"));
            abandon(stream.writable());
        });
    });
}

#[test]
fn repeated_shutdowns_and_closes_for_a_peer_that_never_reads_leave_nothing() {
    isolated(|| {
        let (stream, _peer) = congested();
        assert_flat(|| stream.shutdown().detach());
        assert_flat(|| stream.close().detach());
    });
}

#[test]
fn abandoned_waits_for_a_child_that_never_reads_leave_nothing() {
    isolated(|| {
        let mut command = Command::new("sleep");
        let child = command.arg("100").stdin(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        child.stdin.as_ref().unwrap().send(vec![0; PLENTY]).detach();
        assert_flat(|| abandon(child.wait()));
    });
}

#[test]
fn a_flood_with_no_line_ending_is_not_kept_on_any_kind_of_stream() {
    isolated(|| {
        for link in LINKS {
            let (stream, mut peer) = link.incoming();
            let before = resident_bytes();
            let flood = thread::spawn(move || {
                let piece = vec![b'x'; PLENTY];
                (0..32).for_each(|_| peer.write_all(&piece).unwrap());
                resident_bytes()
            });
            assert_eq!(error_name(&block_on(stream.read_line(1000)).unwrap_err()), "EMSGSIZE");
            assert!(!block_on(stream.skip_until(b'\n')).unwrap());
            assert!(flood.join().unwrap() < before + 8 * PLENTY, "{link:?}");
        }
    });
}
