//! The same bodies under each executor. Each test has a fresh process, so nothing is set up.

use std::future::pending;
use std::io::{ErrorKind, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{BoxFuture, join, join_all};
use tokio::runtime::Builder;
use uvtask::net::{TcpListener, TcpStream, UdpSocket, UnixListener, UnixStream, lookup_host};
use uvtask::prelude::*;
use uvtask::time::{interval, sleep, sleep_until};
use uvtask::{Config, TimedOut};

use crate::fixtures::*;
use crate::support::{WATCHDOG, isolated, ms};

#[derive(Clone, Copy)]
enum Executor {
    Uvtask,
    TokioMulti,
    TokioCurrent,
    Smol,
    Futures,
}

impl Executor {
    fn run<F: Future<Output = ()> + Send + 'static>(self, threads: usize, body: fn(Self) -> F) {
        // Without `enable_all`, tokio has no driver for I/O or time.
        let tokio = |builder: &mut Builder| {
            builder.build().unwrap().block_on(async { self.spawn(body(self)).await });
        };
        isolated(|| match self {
            Self::Uvtask => {
                Config::new().workers(threads).max_spare_threads(0).apply().unwrap();
                uvtask::block_on(self.spawn(body(self)));
            }
            Self::TokioMulti => tokio(Builder::new_multi_thread().worker_threads(threads)),
            Self::TokioCurrent => tokio(&mut Builder::new_current_thread()),
            Self::Smol => smol::block_on(self.spawn(body(self))),
            Self::Futures => futures::executor::block_on(body(self)),
        });
    }

    /// futures' `block_on` has no tasks, so callers must poll what this gives side by side.
    fn spawn(self, future: impl Future<Output = ()> + Send + 'static) -> BoxFuture<'static, ()> {
        match self {
            Self::Uvtask => uvtask::spawn(future).boxed(),
            Self::TokioMulti | Self::TokioCurrent => {
                tokio::spawn(future).map(Result::unwrap).boxed()
            }
            Self::Smol => smol::spawn(future).boxed(),
            Self::Futures => future.boxed(),
        }
    }
}

macro_rules! under_each_executor {
    (threads = $threads:literal: $($body:ident),+ $(,)?) => {$(
        mod $body {
            under_each_executor!(@ $threads, $body, uvtask Uvtask, tokio_multi_thread TokioMulti,
                tokio_current_thread TokioCurrent, smol Smol, futures Futures);
        }
    )+};
    (@ $threads:literal, $body:ident, $($name:ident $executor:ident),+) => {$(
        #[test]
        fn $name() {
            super::Executor::$executor.run($threads, super::$body);
        }
    )+};
}

under_each_executor!(threads = 2:
    many_connections_echo,
    a_bulk_transfer_waits_for_its_reader,
    a_waiting_accept_gets_a_connection_and_its_address,
    a_connect_is_refused,
    unix_sockets_echo,
    datagrams_go_both_ways,
    fed_bytes_go_out_without_a_flush,
    cancelled_reads_lose_nothing,
    sleeps_are_never_early,
    timeout_ends_only_what_is_late,
    timeout_at_ends_only_what_is_late,
    an_interval_ticks_on_whole_periods,
);
under_each_executor!(threads = 1: an_always_ready_socket_does_not_starve_a_sibling);

async fn many_connections_echo(executor: Executor) {
    let listener = TcpListener::bind(lookup_host("localhost", 0).await.unwrap()).await.unwrap();
    let address = listener.local_addr().unwrap();
    let tasks = (0..50).flat_map(|index| {
        let listener = listener.clone();
        let server = async move { echo(listener.accept().await.unwrap().0).await.unwrap() };
        let client = async move {
            let client = TcpStream::connect(address).await.unwrap();
            for length in [1, 1000 + index, if index == 0 { 8 * MIB } else { 70_000 }, 1] {
                round_trip(&client, length).await;
            }
        };
        [executor.spawn(server), executor.spawn(client)]
    });
    join_all(tasks.collect::<Vec<_>>()).await;
}

async fn a_bulk_transfer_waits_for_its_reader(_: Executor) {
    let ((stream, peer), sent) = (with_peer(), pattern(4 * MIB));
    let mut write = Box::pin(stream.write_all(&sent));
    assert!(write.as_mut().timeout(ms(20)).await.is_err());
    assert!(stream.queued_bytes() <= 64 << 10);
    let transcript = Transcript::in_background(peer);
    write.await.unwrap();
    stream.shutdown().await.unwrap();
    transcript.join().unwrap().assert_whole(&sent);
}

async fn a_waiting_accept_gets_a_connection_and_its_address(_: Executor) {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let connect = async { TcpStream::connect(listener.local_addr().unwrap()).await.unwrap() };
    let (accepted, client) = join(listener.accept(), connect).await;
    assert_eq!(accepted.unwrap().1, client.local_addr().unwrap());
}

async fn a_connect_is_refused(_: Executor) {
    let (_socket, address) = refusing(ANY_PORT);
    assert_eq!(TcpStream::connect(address).await.unwrap_err().kind(), ErrorKind::ConnectionRefused);
}

async fn unix_sockets_echo(executor: Executor) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("socket");
    let listener = UnixListener::bind(&path).await.unwrap();
    let server = executor.spawn(async move {
        let stream = listener.accept().await.unwrap().0;
        assert_eq!(uvtask::io::copy(&stream, &stream).await.unwrap(), MIB as u64);
    });
    let client = async {
        let (stream, mut back) = (UnixStream::connect(&path).await.unwrap(), vec![0; MIB]);
        let (sent, read) = join(stream.send(pattern(MIB)), stream.read_exact(&mut back)).await;
        sent.and(read).unwrap();
        assert!(back == pattern(MIB), "the bytes differ");
    };
    join(server, client).await;
}

async fn datagrams_go_both_ways(_: Executor) {
    let one = UdpSocket::bind(ANY_PORT).await.unwrap();
    let other = UdpSocket::bind(ANY_PORT).await.unwrap();
    for (index, (from, to)) in [(&one, &other), (&other, &one)].repeat(5).into_iter().enumerate() {
        let (message, mut buffer) = (pattern(index + 1), [0; 16]);
        let send = async { from.send_to(&message, to.local_addr().unwrap()).await.unwrap() };
        let (count, sender) = join(to.recv_from(&mut buffer), send).await.0.unwrap();
        assert_eq!((&buffer[..count], sender), (&message[..], from.local_addr().unwrap()));
    }
}

async fn fed_bytes_go_out_without_a_flush(_: Executor) {
    let (near, far) = pair();
    for _ in 0..3 {
        near.feed("hel").await.unwrap();
        near.feed("lo\n").await.unwrap();
        assert_eq!(far.read_line(9).await.unwrap().unwrap(), "hello");
    }
}

async fn cancelled_reads_lose_nothing(_: Executor) {
    let (stream, mut peer) = with_peer();
    for piece in ["a", "bc", "def"] {
        peer.write_all(piece.as_bytes()).unwrap();
        assert!(stream.read_line(9).timeout(ms(2)).await.is_err());
        assert!(stream.read_exact(&mut [0; 9]).timeout(ms(2)).await.is_err());
    }
    peer.write_all(b"\n").unwrap();
    assert_eq!(stream.read_line(9).await.unwrap().unwrap(), "abcdef");
}

async fn sleeps_are_never_early(executor: Executor) {
    let sleeper = |index| async move {
        let (start, length) = (Instant::now(), ms(index) / 3);
        sleep(length).await;
        assert!(start.elapsed() >= length);
        sleep_until(start + 2 * length).await;
        assert!(start.elapsed() >= 2 * length);
    };
    join_all((0..30).map(|index| executor.spawn(sleeper(index)))).await;
}

async fn timeout_ends_only_what_is_late(_: Executor) {
    let start = Instant::now();
    assert_eq!(pending::<()>().timeout(ms(5)).await, Err(TimedOut));
    assert!(start.elapsed() >= ms(5));
    assert_eq!(sleep(ms(1)).timeout(WATCHDOG).await, Ok(()));
}

async fn timeout_at_ends_only_what_is_late(_: Executor) {
    let deadline = Instant::now() + ms(5);
    assert_eq!(pending::<()>().timeout_at(deadline).await, Err(TimedOut));
    assert!(Instant::now() >= deadline);
    assert_eq!(pending::<()>().timeout_at(deadline).await, Err(TimedOut));
    assert_eq!(async { 1 }.timeout_at(deadline).await, Ok(1));
    assert_eq!(sleep(ms(1)).timeout_at(deadline + WATCHDOG).await, Ok(()));
}

async fn an_interval_ticks_on_whole_periods(_: Executor) {
    let beat = interval(ms(2));
    let first = beat.tick().await.unwrap();
    for count in 1..5 {
        let tick = beat.tick().await.unwrap();
        assert!(first + ms(2 * count) <= tick && tick <= Instant::now());
        assert_eq!((tick - first).as_nanos() % ms(2).as_nanos(), 0);
    }
}

async fn an_always_ready_socket_does_not_starve_a_sibling(executor: Executor) {
    const READY: usize = 32 << 10;
    for is_through_compat in [false, true] {
        let (stream, mut peer) = std::os::unix::net::UnixStream::pair().unwrap();
        peer.write_all(&[0; READY]).unwrap();
        let stream = UnixStream::from_std(stream).unwrap();
        let (has_run, (start, started)) = (Arc::new(AtomicBool::new(false)), oneshot::channel());
        let flag = Arc::clone(&has_run);
        let sibling = executor.spawn(started.map(move |_| flag.store(true, SeqCst)));
        let hog = executor.spawn(async move {
            // Once it is known to be readable, only the budget can make a read wait.
            stream.readable().await.unwrap();
            start.send(()).unwrap();
            let (mut compat, mut byte) = (stream.compat(), [0]);
            for _ in 0..READY {
                let count = match is_through_compat {
                    true => futures::AsyncReadExt::read(&mut compat, &mut byte).await,
                    false => stream.read(&mut byte).await,
                };
                assert_eq!(count.unwrap(), 1);
                if has_run.load(SeqCst) {
                    return;
                }
            }
            panic!("the sibling never ran");
        });
        join(sibling, hog).await;
    }
}
