//! A connection that breaks, and who hears of it.

use std::io::{ErrorKind, Write};

use uvtask::net::TcpStream;

use crate::fixtures::*;
use crate::support::{eventually, run};

fn already_reset() -> TcpStream {
    let (stream, peer) = with_peer();
    reset(peer);
    until_disconnected(&stream);
    stream
}

#[test]
fn a_reset_fails_both_the_writer_and_the_reader() {
    run(async {
        for round in 0..200 {
            let (stream, peer) = with_peer();
            let reader = parked_reader(&stream);
            let writer = uvtask::spawn(async move {
                let piece = pattern([1, PLENTY][round / 3 % 2]);
                loop {
                    match round % 3 {
                        0 => stream.send(&piece).await?,
                        1 => stream.write_all(&piece).await?,
                        _ => stream.feed(&piece).await?,
                    }
                }
            });
            peer.peek(&mut [0]).unwrap();
            reset(peer);
            assert_broken::<()>(writer.await);
            assert!(reader.await.end.is_err(), "a clean end in round {round}");
        }
    });
}

#[test]
fn a_reset_that_a_write_found_first_is_no_clean_end_for_a_read() {
    run(async {
        let stream = already_reset();
        assert_named(stream.send("x").await, "ECONNRESET");
        assert_named(stream.recv().await, "ECONNRESET");
    });
}

#[test]
fn after_one_failed_write_every_later_one_fails() {
    run(async {
        let stream = already_reset();
        stream.send("x").detach();
        assert_broken(stream.send("x").await);
        assert_broken(stream.send_all(["x"]).await);
        assert_broken(stream.try_send("x"));
        assert_broken(stream.feed("x").await);
        assert_broken(stream.write_all("x").await);
        assert_broken(stream.writable().await);
        assert_broken(stream.flush().await);
        assert_broken(stream.shutdown().await);
        assert!(stream.peer_addr().is_err());
        assert_broken(stream.close().await);
    });
}

/// A stream whose peer has ended cleanly and gone, so that reads give the end and writes fail.
async fn deserted() -> TcpStream {
    let (stream, peer) = with_peer();
    drop(peer);
    assert_eq!(stream.recv().await.unwrap(), None);
    stream.send("draws a reset").await.unwrap();
    until_disconnected(&stream);
    stream
}

#[test]
fn a_failed_send_fails_the_next_read_only_if_nobody_awaited_it() {
    run(async {
        let stream = deserted().await;
        assert_broken(stream.send("x").await);
        assert_eq!(stream.recv().await.unwrap(), None);

        let stream = deserted().await;
        drop(stream.send("x"));
        assert_broken(stream.recv().await);
    });
}

#[test]
fn failed_fed_bytes_fail_the_next_read() {
    run(async {
        let stream = deserted().await;
        stream.feed("x").await.unwrap();
        eventually("the bytes are tried", || stream.queued_bytes() == 0);
        assert_broken(stream.recv().await);
    });
}

#[test]
fn a_queued_send_that_fails_unawaited_fails_the_next_read() {
    run(async {
        let (stream, peer, send) = congested();
        drop(send);
        peer.shutdown(std::net::Shutdown::Write).unwrap();
        assert_eq!(stream.recv().await.unwrap(), None);
        reset(peer);
        eventually("the send fails", || stream.queued_bytes() == 0);
        assert_broken(stream.recv().await);
    });
}

#[test]
fn a_failed_send_does_not_destroy_the_peers_last_words() {
    run(async {
        let (stream, mut peer, send) = congested();
        peer.write_all(b"too large").unwrap();
        reset(peer);
        assert_broken(send.await);
        Transcript::of(&stream).await.assert_whole_then_reset(b"too large");
    });
}

#[test]
fn a_reset_that_close_found_first_fails_it() {
    run(async {
        assert_error(already_reset().shutdown().await, ErrorKind::ConnectionReset, "reset");
        let (stream, peer, _) = congested();
        let close = stream.close();
        reset(peer);
        assert_broken(close.await);
    });
}

#[test]
fn error_name_gives_libuvs_name_or_unknown() {
    let cases = [
        (std::io::Error::from_raw_os_error(libc::ECONNREFUSED), "ECONNREFUSED"),
        (std::io::Error::from_raw_os_error(0), "UNKNOWN"),
        (std::io::Error::from_raw_os_error(i32::MIN), "UNKNOWN"),
        (std::io::Error::from_raw_os_error(i32::MAX), "UNKNOWN"),
        (std::io::Error::other("anything"), "UNKNOWN"),
        (ErrorKind::WouldBlock.into(), "EAGAIN"),
        (uvtask::TimedOut.into(), "ETIMEDOUT"),
    ];
    for (error, name) in cases {
        assert_eq!(uvtask::error_name(&error), name);
    }
}
