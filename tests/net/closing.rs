//! Shutting down, closing, resetting and dropping a stream.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use uvtask::io::ByteStream;
use uvtask::time::sleep;
use uvtask::{TimedOut, block_on, drain};

use crate::fixtures::*;
use crate::support::{WATCHDOG, eventually, isolated, ms, run, watched};

/// The peers of a Unix socket and of a foreign one, each dropped with its peer behind.
fn closed_without_a_reset_to_give() -> [UnixStream; 2] {
    let owned = |socket| uvtask::net::UnixStream::from_std(socket).unwrap().into();
    let foreign = |socket| ByteStream::from_fd(socket).unwrap();
    [owned, foreign].map(|adopt: fn(UnixStream) -> ByteStream| {
        let (ours, peer) = UnixStream::pair().unwrap();
        adopt(ours).send(pattern(PLENTY)).detach();
        peer
    })
}

#[test]
fn a_close_gives_up_after_thirty_seconds_without_progress_and_only_with_a_reset() {
    run(async {
        let unresettable = closed_without_a_reset_to_give();
        let (stalled, stalled_peer, send) = congested();
        let (dropped, dropped_peer, _) = congested();
        let (slow, slow_peer, _) = congested();
        let (sent, start) = (pattern(PLENTY), Instant::now());
        let (stalled_close, slow_close) = (stalled.close(), slow.close());
        drop(dropped);
        sleep(Duration::from_secs(20)).await;
        assert_peer_reads(&slow_peer, &sent[..MIB]);

        assert_named(stalled_close.await, "ETIMEDOUT");
        assert!(start.elapsed() >= Duration::from_secs(30));
        assert_named(send.await, "ETIMEDOUT");
        for peer in [stalled_peer, dropped_peer] {
            until_disconnected(&peer);
            Transcript::of_peer(&peer).assert_cut_off(&sent);
        }
        sleep(ms(1000)).await;
        Transcript::of_peer(&slow_peer).assert_whole(&sent[MIB..]);
        slow_close.await.unwrap();
        for mut peer in unresettable {
            let mut received = Vec::new();
            peer.read_to_end(&mut received).unwrap();
            assert!(received == sent, "a clean end after {} bytes", received.len());
        }
    });
}

#[test]
fn a_dropped_stream_delivers_everything_to_a_slow_peer_that_sends_meanwhile() {
    watched(|| {
        // With the kernel's own buffer sizes, the send is over long before the peer has read it.
        let (listener, address) = std_listen();
        let roomy = uvtask::net::TcpStream::connect(address).wait().unwrap();
        for (stream, mut peer) in [(roomy, listener.accept().unwrap().0), with_peer()] {
            let sent = pattern(MIB);
            stream.send(&sent).detach();
            drop(stream);
            let (early, late) = sent.split_at(MIB / 2);
            for piece in early.chunks(64 << 10) {
                thread::sleep(ms(5));
                peer.write_all(b"x").unwrap();
                assert_peer_reads(&peer, piece);
            }
            Transcript::of_peer(&peer).assert_whole(late);
        }
    });
}

#[test]
fn a_dropped_stream_discards_input_for_a_peer_that_writes_before_it_reads() {
    watched(|| {
        let (stream, mut peer, _) = congested();
        drop(stream);
        peer.write_all(&vec![0; 48 * MIB]).unwrap();
        Transcript::of_peer(&peer).assert_whole(&pattern(PLENTY));
    });
}

#[test]
fn unread_input_does_not_turn_a_drop_into_a_reset() {
    run(async {
        for unread in [1, 70_000] {
            let (stream, mut peer) = with_peer();
            peer.write_all(&pattern(unread)).unwrap();
            stream.readable().await.unwrap();
            stream.send("reply").await.unwrap();
            drop(stream);
            Transcript::of_peer(&peer).assert_whole(b"reply");
        }
    });
}

#[test]
fn a_drop_after_the_peers_end_still_delivers_everything() {
    run(async {
        let (stream, peer, _) = congested();
        peer.shutdown(std::net::Shutdown::Write).unwrap();
        assert_eq!(stream.recv().await.unwrap(), None);
        drop(stream);
        Transcript::of_peer(&peer).assert_whole(&pattern(PLENTY));
    });
}

#[test]
fn only_the_last_clone_closes_the_stream() {
    run(async {
        let (stream, peer) = with_peer();
        let clone = stream.clone();
        drop(stream);
        clone.feed("still open").await.unwrap();
        drop(clone);
        Transcript::of_peer(&peer).assert_whole(b"still open");
    });
}

#[test]
fn shutdown_follows_the_queued_bytes_and_leaves_reading_open() {
    run(async {
        let (stream, mut peer, _) = congested();
        let shutdowns = [stream.shutdown(), stream.shutdown()];
        assert!(!shutdowns[0].is_finished());
        for late in [stream.send("x").await, stream.feed("x").await, stream.write_all("x").await] {
            assert_error(late, ErrorKind::BrokenPipe, "shut down");
        }
        Transcript::of_peer(&peer).assert_whole(&pattern(PLENTY));
        for shutdown in shutdowns {
            shutdown.await.unwrap();
        }
        peer.write_all(b"reply").unwrap();
        drop(peer);
        Transcript::of(&stream).await.assert_whole(b"reply");
        stream.shutdown().await.unwrap();
        stream.close().await.unwrap();
    });
}

#[test]
fn close_ends_the_waiters_and_finishes_the_writes_that_have_begun() {
    run(async {
        let (stream, peer, send) = congested();
        let [feeder, writer] = [(); 2].map(|()| stream.clone());
        let reader = parked_reader(&stream);
        let feed = parked(async move { feeder.feed("never").await });
        let write_all = parked(async move { writer.write_all("begun").await });
        let closes = [stream.close(), stream.close()];
        assert_eq!(reader.await.end, Err(ErrorKind::NotConnected));
        assert_closed(feed.await);
        assert!(!closes[0].is_finished());
        Transcript::of_peer(&peer).assert_whole(&[&pattern(PLENTY)[..], b"begun"].concat());
        for task in closes.into_iter().chain([send, write_all]) {
            task.await.unwrap();
        }
    });
}

#[test]
fn close_reset_ends_every_waiter_and_resets_the_peer() {
    run(async {
        let (stream, peer, send) = congested();
        let [feeder, writer] = [(); 2].map(|()| stream.clone());
        let reader = parked_reader(&stream);
        let feed = parked(async move { feeder.feed("never").await });
        let write_all = parked(async move { writer.write_all("never").await });
        let waiters = [send, feed, write_all, stream.flush(), stream.close()];
        stream.close_reset();
        assert_eq!(reader.await.end, Err(ErrorKind::NotConnected));
        for waiter in waiters {
            assert_closed(waiter.await);
        }
        Transcript::of_peer(&peer).assert_cut_off(&pattern(PLENTY));
    });
}

#[test]
fn close_reset_ends_a_write_all_that_is_midway_and_a_shutdown_behind_it() {
    run(async {
        let (stream, peer) = with_peer();
        let clone = stream.clone();
        let write_all = parked(async move { clone.write_all(&pattern(PLENTY)).await });
        let shutdown = stream.shutdown();
        stream.close_reset();
        assert_closed(write_all.await);
        assert_closed(shutdown.await);
        Transcript::of_peer(&peer).assert_cut_off(&pattern(PLENTY));
    });
}

#[test]
fn every_call_on_a_closed_stream_says_that_it_is_closed() {
    run(async {
        for resets in [false, true] {
            let (stream, peer) = with_peer();
            if resets {
                stream.close_reset();
                Transcript::of_peer(&peer).assert_cut_off(b"");
            } else {
                stream.close().await.unwrap();
                Transcript::of_peer(&peer).assert_whole(b"");
            }
            assert_named(stream.recv().await, "ECANCELED");
            assert_closed(stream.read(&mut [0]).await);
            assert_closed(stream.read_exact(&mut [0]).await);
            assert_closed(stream.read_line(9).await);
            assert_closed(stream.read_until(0, 9).await);
            assert_closed(stream.read_frame(9, parse_frame).await);
            assert_closed(stream.peek(&mut [0]).await);
            assert_closed(stream.readable().await);
            assert_closed(stream.send("x").await);
            assert_closed(stream.send_all(["x"]).await);
            assert_closed(stream.try_send("x"));
            assert_closed(stream.feed("x").await);
            assert_closed(stream.write_all("x").await);
            assert_closed(stream.writable().await);
            assert_closed(stream.shutdown().await);
            assert_closed(stream.local_addr());
            assert_closed(stream.peer_addr());
            assert_closed(stream.nodelay());
            assert_closed(stream.set_nodelay(true));
            assert_closed(stream.keepalive());
            assert_closed(stream.set_keepalive(None));
        }
    });
}

#[test]
fn bytes_that_were_buffered_can_be_read_after_close() {
    run(async {
        let (stream, mut peer) = with_peer();
        peer.write_all(b"one\ntwo\nhalf").unwrap();
        stream.read_line(9).await.unwrap();
        stream.close().await.unwrap();
        assert_eq!(stream.read_line(9).await.unwrap().unwrap(), "two");
        assert_closed(stream.read_line(9).await);
        assert_eq!(stream.recv().await.unwrap().unwrap(), "half");
        assert_closed(stream.recv().await);
    });
}

#[test]
fn a_closed_handles_number_stays_taken_until_the_last_clone_is_dropped() {
    isolated(|| {
        let ((closed, _peer), (reset, _other_peer)) = (with_peer(), with_peer());
        let (listener, _) = listen();
        let numbers = [closed.as_raw_fd(), reset.as_raw_fd(), listener.as_raw_fd()];
        let target = |number| fs::read_link(format!("/proc/self/fd/{number}")).ok();
        closed.clone().close().wait().unwrap();
        reset.clone().close_reset();
        listener.clone().close();
        for number in numbers {
            eventually("it is /dev/null", || target(number).unwrap() == Path::new("/dev/null"));
        }
        let files: Vec<_> = (0..20).map(|_| File::open("/dev/zero").unwrap()).collect();
        assert!(files.iter().all(|file| !numbers.contains(&file.as_raw_fd())));
        drop((closed, reset, listener));
        eventually("they are free", || numbers.into_iter().all(|number| target(number).is_none()));
    });
}

#[test]
fn threads_may_close_reset_and_use_a_stream_at_the_same_moment() {
    isolated(|| {
        assert_no_leak(|| {
            for round in 0..300 {
                let (stream, peer) = with_peer();
                let (sent, start) = (pattern(MIB / 2), Barrier::new(4));
                let send = stream.send(&sent);
                let transcript = Transcript::in_background(peer);
                thread::scope(|scope| {
                    for role in [0, 1, 2 + round % 3, 2 + round / 3 % 3] {
                        let (stream, start) = (stream.clone(), &start);
                        scope.spawn(move || {
                            start.wait();
                            match role {
                                0 => assert!(!matches!(block_on(stream.recv()), Ok(Some(_)))),
                                1 => drop(stream.close().wait()),
                                2 => stream.close_reset(),
                                3 => drop(stream.shutdown().wait()),
                                _ => drop(stream),
                            }
                        });
                    }
                    drop(stream);
                });
                match (transcript.join().unwrap(), send.wait()) {
                    (transcript, Ok(())) if transcript.end.is_ok() => {
                        transcript.assert_whole(&sent)
                    }
                    // The last bytes may reach the kernel just as the reset fails their send.
                    (transcript, _) => {
                        assert!(round % 3 == 0 || round / 3 % 3 == 0, "nobody reset it");
                        transcript.assert_cut_off(&sent);
                    }
                }
            }
        });
    });
}

#[test]
fn drain_waits_for_queued_bytes_and_for_dropped_streams() {
    isolated(|| {
        drain(Duration::ZERO).unwrap();
        let (stream, mut peer, _) = congested();
        let start = Instant::now();
        assert_eq!(drain(ms(30)), Err(TimedOut));
        assert!(start.elapsed() >= ms(30));
        peer.read_exact(&mut vec![0; PLENTY]).unwrap();
        block_on(stream.feed("fed")).unwrap();
        drain(WATCHDOG).unwrap();
        assert_eq!(stream.queued_bytes(), 0);
        assert_peer_reads(&peer, b"fed");

        stream.send(pattern(PLENTY)).detach();
        drop(stream);
        assert_eq!(drain(ms(30)), Err(TimedOut));
        Transcript::of_peer(&peer).assert_whole(&pattern(PLENTY));
        drain(Duration::MAX).unwrap();
    });
}

#[test]
fn a_dropped_stream_lets_go_at_once_when_its_peer_resets() {
    isolated(|| {
        assert_no_leak(|| {
            let (stream, peer, send) = congested();
            drop(stream);
            reset(peer);
            assert_broken(send.wait());
            drain(Duration::from_secs(20)).unwrap();
        });
    });
}
