//! Memory stays bounded against a peer that floods, or never reads.

use std::io::{ErrorKind, Write};
use std::sync::Arc;

use uvtask::net::TcpStream;
use uvtask::{Bytes, Config, block_on};

use crate::fixtures::*;
use crate::support::{isolated, ms, resident_bytes, watched};

const DEFAULT_LIMIT: usize = 64 * MIB;

/// Needs its own process.
fn assert_grows_less_than(limit: usize, body: impl FnOnce()) {
    let before = resident_bytes();
    body();
    let growth = resident_bytes().saturating_sub(before);
    assert!(growth < limit, "it grew by {} MiB", growth / MIB);
}

#[test]
fn a_gibibyte_for_a_peer_that_never_reads_stops_at_the_limit() {
    isolated(|| {
        let (stream, _peer) = with_peer();
        assert_grows_less_than(2 * DEFAULT_LIMIT, || {
            (0..1024).for_each(|_| stream.send(vec![1; MIB]).detach());
        });
        assert!((DEFAULT_LIMIT..DEFAULT_LIMIT + 3 * MIB).contains(&(stream.queued_bytes() + MIB)));
        assert_named(stream.send("x").wait(), "ENOBUFS");
    });
}

#[test]
fn millions_of_unawaited_one_byte_sends_stop_at_the_limit() {
    isolated(|| {
        let (stream, _peer, _) = congested();
        assert_grows_less_than(DEFAULT_LIMIT * 3 / 2, || {
            (0..2_000_000).for_each(|_| stream.send(b"x").detach());
        });
        assert_named(stream.send("x").wait(), "ENOBUFS");
    });
}

#[test]
fn unawaited_flushes_for_a_peer_that_never_reads_stop_at_the_limit() {
    isolated(|| {
        Config::new().send_queue_limit(MIB).apply().unwrap();
        let (stream, _peer, _) = congested();
        assert_grows_less_than(16 * MIB, || (0..500_000).for_each(|_| stream.flush().detach()));
    });
}

/// Queues slices of `length` bytes, each from a buffer of its own, and counts the buffers kept.
fn assert_slices_retain_little(length: usize) {
    struct Counted {
        bytes: Vec<u8>,
        _token: Arc<()>,
    }
    impl AsRef<[u8]> for Counted {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }

    watched(move || {
        let (stream, _peer, _) = congested();
        let tokens = Arc::new(());
        for _ in 0..500 {
            let buffer = Counted { bytes: vec![0; MIB], _token: Arc::clone(&tokens) };
            stream.send(Bytes::from_owner(buffer).slice(..length)).detach();
        }
        let retained = (Arc::strong_count(&tokens) - 1) * MIB;
        assert!(retained <= 2 * DEFAULT_LIMIT, "the queue retains {} MiB", retained / MIB);
    });
}

#[test]
fn tiny_slices_do_not_keep_their_huge_buffers() {
    assert_slices_retain_little(1);
}

#[test]
fn slices_of_sixteen_kibibytes_do_not_keep_their_huge_buffers() {
    assert_slices_retain_little(16 << 10);
}

#[test]
fn short_vectors_do_not_keep_their_huge_capacity() {
    isolated(|| {
        let (stream, _peer, _) = congested();
        assert_grows_less_than(DEFAULT_LIMIT, || {
            for _ in 0..300 {
                let mut vector = vec![1; MIB];
                vector.truncate(20_000);
                stream.send(vector).detach();
            }
        });
    });
}

#[test]
fn after_enobufs_the_peer_gets_what_was_accepted_and_then_a_reset() {
    isolated(|| {
        Config::new().send_queue_limit(MIB).apply().unwrap();
        let (stream, peer) = with_peer();
        let sent = pattern(4 * MIB);
        let sends: Vec<_> = sent.chunks(50_000).map(|piece| stream.send(piece)).collect();
        let transcript = Transcript::in_background(peer);
        let mut outcomes = sends.into_iter().map(uvtask::Task::wait).peekable();
        let accepted = std::iter::from_fn(|| outcomes.next_if(Result::is_ok)).count() * 50_000;
        assert!((MIB..2 * MIB).contains(&accepted), "{accepted}");
        outcomes.for_each(|outcome| assert_named(outcome, "ENOBUFS"));
        assert_eq!(stream.queued_bytes(), 0);
        assert_named(stream.send("x").wait(), "ENOBUFS");
        assert_named(block_on(stream.feed("x")), "ENOBUFS");
        assert_named(block_on(stream.write_all("x")), "ENOBUFS");
        assert_named(stream.shutdown().wait(), "ENOBUFS");
        drop(stream);
        transcript.join().unwrap().assert_whole_then_reset(&sent[..accepted]);
    });
}

#[test]
fn the_send_in_progress_does_not_count_against_the_limit() {
    isolated(|| {
        Config::new().send_queue_limit(1000).apply().unwrap();
        let (stream, peer, _) = congested();
        stream.send("next").detach();
        drop(stream);
        Transcript::of_peer(&peer).assert_whole(&[&pattern(PLENTY)[..], b"next"].concat());
    });
}

/// Has the peer write an endless line, and checks that it stalls once `read` has returned.
fn assert_flood_stalls(read: impl AsyncFnOnce(&TcpStream)) {
    isolated(|| {
        let (stream, mut peer) = with_peer();
        peer.set_write_timeout(Some(ms(100))).unwrap();
        let piece = vec![255; MIB];
        assert_grows_less_than(16 * MIB, || {
            peer.write_all(&piece[..1000]).unwrap();
            block_on(read(&stream));
            let stall = (0..512).find_map(|_| peer.write_all(&piece).err());
            assert_eq!(stall.expect("it was all read").kind(), ErrorKind::WouldBlock);
        });
    });
}

#[test]
fn a_flood_is_not_read_past_a_limit() {
    assert_flood_stalls(async |stream| {
        assert_named(stream.read_line(100).await, "EMSGSIZE");
        assert_named(stream.read_until(0, 100).await, "EMSGSIZE");
        assert_named(stream.read_frame(100, parse_frame).await, "EMSGSIZE");
    });
}

#[test]
fn a_flood_is_not_read_for_a_reader_that_is_no_longer_polled() {
    assert_flood_stalls(async |stream| {
        stream.recv().await.unwrap();
        let mut forgotten = Box::pin(stream.recv());
        assert_waits(&mut forgotten).await;
        std::mem::forget(forgotten);
    });
}

#[test]
fn small_received_pieces_do_not_keep_a_read_buffer_each() {
    isolated(|| {
        let (stream, mut peer) = with_peer();
        let mut kept = Vec::new();
        assert_grows_less_than(8 * MIB, || {
            for _ in 0..5000 {
                peer.write_all(b"x").unwrap();
                kept.push(block_on(stream.recv()).unwrap().unwrap());
            }
        });
    });
}
