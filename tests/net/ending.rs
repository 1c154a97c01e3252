//! Half-closes, closes and resets that meet each other.

use std::io::{ErrorKind, Write};
use std::net::Shutdown;

use socket2::SockRef;
use uvtask::net::{TcpSocket, TcpStream, UnixListener};
use uvtask::prelude::*;

use crate::fixtures::*;
use crate::support::{eventually, isolated, ms, run};

#[test]
fn both_ends_may_shut_down_at_once_with_bytes_queued() {
    run(async {
        for length in [0, 1, 4 * PLENTY] {
            let (ends, sent) = (<[_; 2]>::from(pair()), pattern(length));
            let writes = ends.each_ref().map(|end| [end.send(&sent), end.shutdown()]);
            for end in &ends {
                Transcript::of(end).await.assert_whole(&sent);
            }
            for write in writes.into_iter().flatten() {
                write.await.unwrap();
            }
        }
    });
}

#[test]
fn a_shutdown_finishes_though_a_close_or_a_drop_follows_at_once() {
    run(async {
        for (length, is_closed) in [(0, false), (0, true), (PLENTY, false), (PLENTY, true)] {
            let (stream, peer) = with_peer();
            let mut tasks = vec![stream.send(pattern(length)), stream.shutdown()];
            tasks.extend(is_closed.then(|| stream.close()));
            drop(stream);
            Transcript::of_peer(&peer).assert_whole(&pattern(length));
            for task in tasks {
                task.await.unwrap();
            }
        }
    });
}

#[test]
fn a_reset_after_a_finished_shutdown_leaves_the_peer_its_bytes_and_fails_its_writes() {
    run(async {
        for is_behind_our_back in [false, true] {
            let (stream, mut peer) = with_peer();
            stream.send("whole").await.unwrap();
            match is_behind_our_back {
                true => SockRef::from(&stream).shutdown(Shutdown::Both).unwrap(),
                false => stream.shutdown().await.unwrap(),
            }
            Transcript::of_peer(&peer).assert_whole(b"whole");
            stream.close_reset();
            until_disconnected(&peer);
            assert_broken(peer.write(b"x"));
            assert_closed(stream.shutdown().await);
        }
    });
}

#[test]
fn an_accepted_stream_can_reset_its_client() {
    run(async {
        let (client, server) = pair();
        let reader = parked_reader(&client);
        server.send("last").await.unwrap();
        server.close_reset();
        reader.await.assert_whole_then_reset(b"last");
    });
}

#[test]
fn a_stream_whose_read_timed_out_ends_cleanly() {
    run(async {
        let (stream, peer) = with_peer();
        assert_named(stream.recv().try_timeout(ms(5)).await, "ETIMEDOUT");
        drop(stream);
        Transcript::of_peer(&peer).assert_whole(b"");
    });
}

#[test]
fn try_send_finds_out_by_itself_that_the_peer_has_gone() {
    let (stream, peer) = with_peer();
    drop(peer);
    let mut outcome = Ok(());
    eventually("a send is refused", || {
        outcome = stream.try_send("anyone?");
        outcome.is_err()
    });
    assert_broken(outcome);
    assert_eq!(stream.queued_bytes(), 0);
}

#[test]
fn of_thousands_of_sends_cut_off_by_a_reset_the_first_succeed_and_the_rest_fail() {
    run(async {
        let ((stream, peer), sent) = (with_peer(), pattern(PLENTY));
        let sends = Vec::from_iter(sent.chunks(256).map(|piece| stream.send(piece)));
        stream.close_reset();
        let mut failures = Vec::new();
        for send in sends {
            failures.push(send.await.err().map(|error| error.kind()));
        }
        failures.dedup();
        assert_eq!(failures, [None, Some(ErrorKind::NotConnected)]);
        Transcript::of_peer(&peer).assert_cut_off(&sent);
    });
}

#[test]
fn a_connect_is_not_ended_by_news_of_a_socket_that_had_its_number() {
    isolated(|| {
        run(async {
            let ((_sockets, silent), (_socket, refused)) = (silent(), refusing(ANY_PORT));
            for _ in 0..50 {
                let [(first, mut one), (second, mut other)] = [(); 2].map(|()| with_peer());
                assert_waits(first.recv()).await;
                assert_waits(second.recv()).await;
                other.write_all(b"x").unwrap();
                one.write_all(b"x").unwrap();
                first.recv().await.unwrap();
                second.close_reset();
                drop(second);
                let unanswered = TcpStream::connect(silent);
                assert_named(TcpStream::connect(refused).await, "ECONNREFUSED");
                assert!(!unanswered.is_finished());
            }
        });
    });
}

#[test]
fn a_stream_adopted_while_it_connects_holds_its_sends_for_the_outcome() {
    run(async {
        let (welcoming, open) = silent();
        // The holder keeps the port from other tests once the listener has stopped.
        let (holder, leaving) = (TcpSocket::new_v4().unwrap(), TcpSocket::new_v4().unwrap());
        holder.bind(ANY_PORT).unwrap();
        let (shut, leaving) = (holder.local_addr().unwrap(), SockRef::from(&leaving));
        leaving.bind(&shut.into()).unwrap();
        leaving.listen(1).unwrap();
        let _backlog = [(); 2].map(|()| Peer::connect(shut).unwrap());
        let [(_kept, delivered), (_lost, refused)] = [open, shut].map(|address| {
            let socket = refusing(ANY_PORT).0;
            socket.set_nonblocking(true).unwrap();
            let begun = socket.connect(&address.into()).unwrap_err();
            assert_eq!(begun.raw_os_error(), Some(libc::EINPROGRESS));
            let stream = TcpStream::from_std(socket.into()).unwrap();
            let send = stream.send("early");
            assert!(!send.is_finished());
            (stream, send)
        });
        leaving.shutdown(Shutdown::Both).unwrap();
        let [_, _, peer] = [(); 3].map(|()| Peer::from(welcoming.0.accept().unwrap().0));
        delivered.await.unwrap();
        assert_peer_reads(&peer, b"early");
        assert_named(refused.await, "ECONNREFUSED");
    });
}

#[test]
fn a_unix_listener_that_is_shut_down_behind_its_back_fails_its_waiters() {
    run(async {
        for how in [Shutdown::Read, Shutdown::Both] {
            let directory = tempfile::tempdir().unwrap();
            let listener = UnixListener::bind(directory.path().join("socket")).await.unwrap();
            let waiters = [listener.clone(), listener.clone()]
                .map(|clone| parked(async move { clone.accept().await.map(drop) }));
            SockRef::from(&listener).shutdown(how).unwrap();
            for waiter in waiters {
                assert_named(waiter.await, "ESHUTDOWN");
            }
        }
    });
}
