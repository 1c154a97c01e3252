//! Sockets need no set-up under any executor, and share their thread fairly.
//! `tests/compat/executors.rs` runs each kind of socket under each executor.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use uvtask::net::{TcpListener, TcpStream, lookup_host};
use uvtask::time::sleep;
use uvtask::{Config, block_on, spawn};

use crate::fixtures::*;
use crate::support::{eventually, isolated, ms};

/// Uses sockets and the resolver, and spawns nothing.
async fn converse() {
    let host = lookup_host("localhost", 0).await.unwrap();
    let listener = TcpListener::bind(host).await.unwrap();
    let server = async { echo(listener.accept().await.unwrap().0).await.unwrap() };
    let client = async {
        let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        for length in [1, 1000, 8 * MIB, 1] {
            round_trip(&client, length).await;
        }
    };
    futures_lite::future::zip(server, client).await;
}

#[test]
fn plain_threads_may_all_make_the_first_call_at_once() {
    isolated(|| {
        thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| block_on(converse()));
                scope.spawn(|| futures_lite::future::block_on(converse()));
            }
        });
    });
}

#[test]
fn a_waiting_read_may_move_to_another_executor() {
    isolated(|| {
        let (stream, mut peer) = with_peer();
        let mut read = Box::pin(async move { stream.read_line(9).await });
        smol::block_on(assert_waits(&mut read));
        let read = parked(read);
        peer.write_all(b"hello\n").unwrap();
        assert_eq!(read.wait().unwrap().unwrap(), "hello");
    });
}

#[test]
fn a_sleeping_runtime_notices_a_first_read_and_a_close_from_another_thread() {
    isolated(|| {
        let (stream, mut peer) = with_peer();
        thread::sleep(ms(200));
        let mut read = Box::pin(stream.recv());
        smol::block_on(assert_waits(&mut read));
        peer.write_all(b"hello").unwrap();
        assert_eq!(smol::block_on(read).unwrap().unwrap(), "hello");
        thread::sleep(ms(200));
        stream.close_reset();
        Transcript::of_peer(&peer).assert_cut_off(b"");
    });
}

#[test]
fn the_only_worker_may_wait_for_sockets_inside_a_task() {
    isolated(|| {
        Config::new().workers(1).apply().unwrap();
        spawn(async { block_on(use_the_network(PLENTY)) }).wait();
    });
}

#[test]
fn an_echo_carries_on_while_a_task_woken_by_a_socket_blocks_the_only_worker() {
    isolated(|| {
        Config::new().workers(1).apply().unwrap();
        let (stream, mut peer) = with_peer();
        let (release, released) = std::sync::mpsc::channel();
        let blocker = parked(async move {
            stream.send(stream.recv().await.unwrap().unwrap()).await.unwrap();
            released.recv().unwrap()
        });
        peer.write_all(b"wake").unwrap();
        assert_peer_reads(&peer, b"wake");
        smol::block_on(use_the_network(1000));
        release.send(()).unwrap();
        blocker.wait()
    });
}

/// Repeats `step` for ever on the only thread that runs tasks, against a peer that floods and
/// drains, while another task there uses sockets and a timer.
fn assert_does_not_starve<F>(step: fn(TcpStream) -> F)
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    isolated(|| {
        Config::new().workers(1).max_spare_threads(0).apply().unwrap();
        let (stream, mut source) = with_peer();
        let mut sink = source.try_clone().unwrap();
        thread::spawn(move || while source.write_all(&[b'\n'; 1 << 16]).is_ok() {});
        thread::spawn(move || io::copy(&mut sink, &mut io::sink()));
        let steps = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&steps);
        let hog = spawn(async move {
            while step(stream.clone()).await.is_ok() {
                counter.fetch_add(1, Relaxed);
            }
        });
        eventually("the hog runs", || steps.load(Relaxed) > 1000);
        let neighbour = spawn(async {
            use_the_network(100).await;
            sleep(ms(1)).await;
        });
        eventually("the neighbour finishes", || neighbour.is_finished());
        neighbour.wait();
        assert!(!hog.is_finished());
    });
}

#[test]
fn a_read_that_is_always_ready_does_not_starve_a_neighbour() {
    assert_does_not_starve(|stream| async move { stream.read(&mut [0]).await.map(drop) });
}

#[test]
fn a_read_line_that_is_always_ready_does_not_starve_a_neighbour() {
    assert_does_not_starve(|stream| async move { stream.read_line(9).await.map(drop) });
}

#[test]
fn a_send_that_is_always_ready_does_not_starve_a_neighbour() {
    assert_does_not_starve(|stream| stream.send("x"));
}

#[test]
fn a_write_all_that_is_always_ready_does_not_starve_a_neighbour() {
    assert_does_not_starve(|stream| async move { stream.write_all("x").await });
}

#[test]
fn a_feed_that_is_always_ready_does_not_starve_a_neighbour() {
    assert_does_not_starve(|stream| async move { stream.feed("x").await });
}
