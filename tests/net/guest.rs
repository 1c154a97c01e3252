//! Living in somebody else's process: signals, forks, and closed standard streams.

use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fs, mem, ptr};

use futures_lite::future;
use uvtask::net::{TcpListener, TcpSocket, TcpStream, lookup_addr, lookup_host};
use uvtask::{block_on, spawn};

use crate::fixtures::*;
use crate::support::os::{in_fork, repeat_in_a_storm, set_disposition};
use crate::support::{WATCHDOG, eventually, isolated, open_descriptors};

/// One of the calling thread's signal sets, such as `SigBlk`.
fn signal_set(name: &str) -> u64 {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap();
    let set = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    u64::from_str_radix(set.trim_start_matches([':', '\t']), 16).unwrap()
}

/// Writes in every way to peers that have gone, before the write and in the middle of it.
async fn write_to_closed_peers() {
    for length in [1, PLENTY] {
        for method in 0..3 {
            let (stream, peer) = with_peer();
            drop(peer);
            let piece = pattern(length);
            let write = async || match method {
                0 => stream.send(&piece).await,
                1 => stream.write_all(&piece).await,
                _ => stream.feed(&piece).await,
            };
            while write().await.is_ok() {}
            assert_broken(write().await);
        }
    }
    for _ in 0..20 {
        let (_stream, peer, send) = congested();
        // After the peer's own end, its reset gives EPIPE, which comes with the signal.
        peer.shutdown(std::net::Shutdown::Write).unwrap();
        reset(peer);
        assert_broken(send.await);
    }
}

#[test]
fn writing_to_a_closed_peer_raises_no_sigpipe_and_changes_no_signal_setting() {
    isolated(|| {
        set_disposition(libc::SIGPIPE, libc::SIG_DFL);
        let settings = || ["SigBlk", "SigIgn", "SigCgt"].map(signal_set);
        let before = settings();
        block_on(write_to_closed_peers());
        spawn(write_to_closed_peers()).wait();
        future::block_on(write_to_closed_peers());
        assert_eq!(settings(), before);
        assert_eq!(set_disposition(libc::SIGPIPE, libc::SIG_DFL), libc::SIG_DFL);
    });
}

#[test]
fn a_sigpipe_that_the_host_holds_back_stays_blocked_and_pending() {
    isolated(|| {
        set_disposition(libc::SIGPIPE, libc::SIG_DFL);
        // SAFETY: all zeroes is a valid `sigset_t`, and the signal is blocked before it is raised.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigaddset(&mut set, libc::SIGPIPE);
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
            libc::raise(libc::SIGPIPE);
        }
        block_on(write_to_closed_peers());
        assert_eq!(["SigBlk", "SigPnd"].map(signal_set), [1 << (libc::SIGPIPE - 1); 2]);
    });
}

#[test]
fn a_storm_of_signals_never_surfaces_as_eintr() {
    isolated(|| {
        repeat_in_a_storm(20, || {
            lookup_host("localhost", 80).wait().unwrap();
            block_on(use_the_network(8 * MIB));
            future::block_on(use_the_network(1));
            uvtask::drain(WATCHDOG).unwrap();
        });
    });
}

#[test]
fn every_call_in_a_forked_child_fails_clearly() {
    isolated(|| {
        let ((stream, _peer), (listener, address)) = (with_peer(), listen());
        let socket = TcpSocket::new_v4().unwrap();
        in_fork(socket, |socket| {
            let outcomes = future::block_on(async {
                [
                    stream.recv().await.map(drop),
                    stream.read_frame(9, parse_frame).await.map(drop),
                    stream.send("x").await,
                    stream.try_send("x"),
                    stream.feed("x").await,
                    stream.write_all("x").await,
                    stream.writable().await,
                    stream.flush().await,
                    stream.shutdown().await,
                    stream.close().await,
                    stream.set_nodelay(false),
                    uvtask::io::copy(&stream, &stream).await.map(drop),
                    uvtask::io::copy_bidirectional(&stream, &stream).await.map(drop),
                    listener.accept().await.map(drop),
                    listener.try_accept().map(drop),
                    socket.connect(address).await.map(drop),
                    TcpSocket::new_v4().map(drop),
                    TcpListener::bind(ANY_PORT).await.map(drop),
                    TcpStream::connect(address).await.map(drop),
                    TcpStream::from_std(std_pair().0).map(drop),
                    lookup_host("localhost", 80).await.map(drop),
                    lookup_addr(address).await.map(drop),
                ]
            });
            for outcome in outcomes {
                assert_error(outcome, ErrorKind::Unsupported, "forked");
            }
            assert_error(TcpStream::connect(address).wait(), ErrorKind::Unsupported, "forked");
            let panic = catch_unwind(|| uvtask::drain(WATCHDOG)).unwrap_err();
            assert!(panic.downcast_ref::<String>().unwrap().contains("forked"));
        });
    });
}

#[test]
fn closing_and_dropping_in_a_forked_child_leave_the_parents_sockets_working() {
    isolated(|| {
        let ((stream, mut peer, send), (listener, address)) = (congested(), listen());
        let (idle, idle_peer) = with_peer();
        let (reader, acceptor) = (stream.clone(), listener.clone());
        let mut read = Box::pin(async move { reader.read_line(9).await });
        let mut accept = Box::pin(async move { acceptor.accept().await });
        block_on(assert_waits(&mut read));
        block_on(assert_waits(&mut accept));
        future::block_on(idle.feed("once")).unwrap();

        let all = in_fork((stream, listener, send, idle, read, accept), drop);
        let (stream, _listener, send, idle, read, accept) =
            in_fork(all, |(stream, listener, ..)| {
                stream.close_reset();
                listener.close();
            });

        peer.write_all(b"hello\n").unwrap();
        assert_eq!(block_on(read).unwrap().unwrap(), "hello");
        let client = Peer::connect(address).unwrap();
        assert_eq!(block_on(accept).unwrap().1, client.local_addr().unwrap());
        drop((stream, idle));
        Transcript::of_peer(&peer).assert_whole(&pattern(PLENTY));
        Transcript::of_peer(&idle_peer).assert_whole(b"once");
        send.wait().unwrap();
    });
}

/// Runs `body` with descriptors 0, 1 and 2 closed, and opens them again to report a failure.
fn without_standard_streams(body: impl FnOnce()) {
    let saved = [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()]
        .map(|stream| stream.try_clone_to_owned().unwrap());
    for number in 0..3 {
        // SAFETY: the standard library copes with its standard streams being closed.
        unsafe { libc::close(number) };
    }
    let outcome = catch_unwind(AssertUnwindSafe(body));
    for (number, stream) in (0..).zip(&saved) {
        // SAFETY: `body` has dropped whatever it opened with these numbers.
        unsafe { libc::dup2(stream.as_raw_fd(), number) };
    }
    outcome.unwrap_or_else(|panic| panic!("{:?}", panic.downcast_ref::<String>()));
}

#[test]
fn sockets_work_when_the_standard_streams_were_closed_before_the_first_use() {
    isolated(|| {
        without_standard_streams(|| {
            let (stream, peer) = with_peer();
            let _ = io::stderr().write_all(b"a stray message");
            block_on(use_the_network(PLENTY));
            drop(stream);
            Transcript::of_peer(&peer).assert_whole(b"");
        });
    });
}

#[test]
fn sockets_that_get_the_numbers_of_closed_standard_streams_work_and_are_closed() {
    isolated(|| {
        let _first = warm_up();
        without_standard_streams(|| {
            let before = open_descriptors();
            let (client, server) = pair();
            assert!(client.as_raw_fd() <= 2 && server.as_raw_fd() <= 2);
            spawn(echo(server)).detach();
            block_on(round_trip(&client, 8 * MIB));
            drop(client);
            eventually("they are closed", || open_descriptors() == before);
        });
    });
}

#[test]
fn the_child_of_a_task_that_forks_does_not_send_the_parents_bytes_again() {
    isolated(|| {
        let (stream, peer) = with_peer();
        let forking = spawn(async move {
            stream.feed("once").await.unwrap();
            // SAFETY: the child only sets an alarm, and returns to the runtime, which must end it.
            let id = unsafe { libc::fork() };
            // SAFETY: the parent waits for exactly that process.
            unsafe {
                if id == 0 {
                    libc::alarm(2);
                } else {
                    libc::waitpid(id, ptr::null_mut(), 0);
                }
            }
            stream
        });
        drop(forking.wait());
        Transcript::of_peer(&peer).assert_whole(b"once");
    });
}
