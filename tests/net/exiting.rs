//! What the peer sees when the process ends, and that it does end.

use std::{env, process, thread};

use uvtask::net::{TcpStream, lookup_host};
use uvtask::time::sleep;
use uvtask::{block_on, spawn};

use crate::fixtures::*;
use crate::resolver::{asked, repeat_with_mock_resolver};
use crate::support::{WATCHDOG, child_command, eventually, is_child, succeed, watched};

/// Runs `child` in a process of its own, connected to this one. Gives its peer and its watchdog.
fn start_child(child: impl FnOnce(TcpStream)) -> (Peer, thread::JoinHandle<String>) {
    if is_child() {
        child(connect_with_small_buffer(env::var("PARENT").unwrap().parse().unwrap()));
        process::exit(0);
    }
    let (listener, address) = std_listen();
    let mut command = child_command();
    let watchdog = thread::spawn(move || succeed(command.env("PARENT", address.to_string())));
    (watched(move || listener.accept().unwrap().0), watchdog)
}

/// What a peer gets that reads nothing until the process of `child` has ended.
fn left_by(child: impl FnOnce(TcpStream)) -> Transcript {
    let (peer, watchdog) = start_child(child);
    watchdog.join().unwrap();
    watched(move || Transcript::of_peer(&peer))
}

#[test]
fn exit_with_sixteen_mebibytes_queued_resets_the_peer() {
    left_by(|stream| {
        stream.send(pattern(16 * MIB)).detach();
        process::exit(0);
    })
    .assert_cut_off(&pattern(16 * MIB));
}

#[test]
fn exit_while_a_dropped_stream_still_delivers_resets_the_peer() {
    left_by(|stream| stream.send(pattern(PLENTY)).detach()).assert_cut_off(&pattern(PLENTY));
}

#[test]
fn exit_in_the_middle_of_a_write_all_resets_the_peer() {
    left_by(|stream| parked(async move { stream.write_all(&pattern(PLENTY)).await }).detach())
        .assert_cut_off(&pattern(PLENTY));
}

async fn feed_and_exit(stream: TcpStream) {
    stream.feed("last words").await.unwrap();
    process::exit(0);
}

#[test]
fn fed_bytes_go_out_at_exit_from_block_on() {
    left_by(|stream| block_on(feed_and_exit(stream))).assert_whole(b"last words");
}

#[test]
fn fed_bytes_go_out_at_exit_from_a_task() {
    left_by(|stream| spawn(feed_and_exit(stream)).wait()).assert_whole(b"last words");
}

#[test]
fn fed_bytes_go_out_at_exit_from_a_foreign_executor() {
    left_by(|stream| smol::block_on(feed_and_exit(stream))).assert_whole(b"last words");
}

#[test]
fn exit_after_a_finished_send_or_a_drain_delivers_everything() {
    let (peer, watchdog) = start_child(|stream| {
        stream.send(pattern(PLENTY)).wait().unwrap();
        stream.send(pattern(PLENTY)).detach();
        uvtask::drain(WATCHDOG).unwrap();
        process::exit(0);
    });
    watched(move || Transcript::of_peer(&peer).assert_whole(&pattern(PLENTY).repeat(2)));
    watchdog.join().unwrap();
}

#[test]
fn main_returns_with_a_timer_a_lookup_and_a_read_pending_200_times() {
    repeat_with_mock_resolver(200, || {
        let (stream, peer) = with_peer();
        let pending =
            (parked(sleep(2 * WATCHDOG)), lookup_host("stuck.test", 80), parked_reader(&stream));
        eventually("the lookup is stuck", || !asked().is_empty());
        std::mem::forget((pending, peer));
    });
}
