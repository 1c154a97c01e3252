//! Fed bytes go out with no flush, wherever they were fed.

use std::future::pending;
use std::sync::mpsc;
use std::thread;

use uvtask::{block_on, spawn};

use crate::fixtures::*;
use crate::support::{isolated, watched};

/// Has `execute` run a future that feeds, and then does nothing until the peer has the bytes. Each
/// gets a process of its own, where no other test's work can flush for it.
fn assert_goes_out(blocks_its_thread: bool, execute: fn(futures_lite::future::Boxed<()>)) {
    isolated(|| {
        for _ in 0..5 {
            let (stream, peer) = with_peer();
            let (arrived, has_arrived) = smol::channel::bounded::<()>(1);
            let feeder = thread::spawn(move || {
                execute(Box::pin(async move {
                    stream.feed("one ").await.unwrap();
                    stream.feed("two").await.unwrap();
                    match blocks_its_thread {
                        true => has_arrived.recv_blocking().unwrap(),
                        false => has_arrived.recv().await.unwrap(),
                    }
                }));
            });
            assert_peer_reads(&peer, b"one two");
            arrived.send_blocking(()).unwrap();
            feeder.join().unwrap();
        }
    });
}

#[test]
fn fed_bytes_go_out_from_a_task() {
    assert_goes_out(false, |future| spawn(future).wait());
}

#[test]
fn fed_bytes_go_out_from_a_task_that_then_blocks_its_thread() {
    assert_goes_out(true, |future| spawn(future).wait());
}

#[test]
fn fed_bytes_go_out_from_block_on() {
    assert_goes_out(false, block_on);
}

#[test]
fn fed_bytes_go_out_from_a_block_on_that_then_blocks_its_thread() {
    assert_goes_out(true, block_on);
}

#[test]
fn fed_bytes_go_out_from_a_foreign_executor() {
    assert_goes_out(false, smol::block_on);
}

#[test]
fn fed_bytes_go_out_from_a_foreign_executor_that_then_blocks_its_thread() {
    assert_goes_out(true, smol::block_on);
}

#[test]
fn fed_bytes_go_out_when_block_on_returns_and_when_their_thread_ends() {
    isolated(|| {
        let (stream, peer) = with_peer();
        block_on(stream.feed("one")).unwrap();
        assert_peer_reads(&peer, b"one");
        thread::scope(|scope| scope.spawn(|| smol::block_on(stream.feed("two"))).join().unwrap())
            .unwrap();
        assert_peer_reads(&peer, b"two");
    });
}

#[test]
fn fed_bytes_go_out_while_their_task_never_stops_yielding() {
    isolated(|| {
        let (stream, peer) = with_peer();
        let (_running, stopped) = mpsc::channel::<()>();
        let _task = spawn(async move {
            stream.feed("hello").await.unwrap();
            while stopped.try_recv() == Err(mpsc::TryRecvError::Empty) {
                uvtask::yield_now().await;
            }
            pending::<()>().await;
        });
        assert_peer_reads(&peer, b"hello");
    });
}

#[test]
fn under_another_executor_a_read_that_has_to_wait_sends_what_was_fed() {
    futures_lite::future::block_on(async {
        let (stream, _peer) = with_peer();
        stream.feed("question").await.unwrap();
        assert_waits(stream.recv()).await;
        assert_eq!(stream.queued_bytes(), 0);
    });
}

#[test]
fn feed_waits_for_a_slow_peer_instead_of_queueing() {
    watched(|| {
        let (stream, peer) = with_peer();
        let clone = stream.clone();
        let feeder = parked(async move {
            for piece in pattern(PLENTY).chunks(100) {
                clone.feed(piece).await.unwrap();
                assert!(clone.queued_bytes() < (64 << 10) + 100);
            }
        });
        drop(stream);
        Transcript::of_peer(&peer).assert_whole(&pattern(PLENTY));
        feeder.wait();
    });
}
