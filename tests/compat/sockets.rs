//! `compat()` on a connection: its two directions, its failures, and the handle beside it.

use std::io::{ErrorKind, Write};

use futures::{AsyncReadExt, AsyncWriteExt};
use uvtask::net::TcpStream;
use uvtask::prelude::*;
use uvtask::spawn;

use crate::fixtures::*;
use crate::kit::*;
use crate::support::ms;

for_each_family!(crate::support::run:
    shutdown_leaves_the_other_direction_open,
    a_reset_fails_a_waiting_read_and_later_writes,
    a_reset_fails_the_flush_of_accepted_bytes,
    closing_the_handle_fails_a_waiting_read_and_later_writes,
    a_pipe_without_a_reader_fails_writes,
    reads_take_turns_with_the_handles_own,
    writes_keep_their_order_with_the_handles_own,
    split_halves_work_in_two_tasks,
    a_dropped_read_leaves_no_waiter,
    a_peer_that_never_reads_bounds_the_queue,
);

/// Leaves accepted bytes in the queue, behind a send that the peer does not read.
async fn with_queued_bytes(family: Family) -> (TcpStream, Via, Peer) {
    let (stream, peer, _send) = congested();
    let mut io = family.of(stream.compat());
    io.write_all(b"queued").await.unwrap();
    (stream, io, peer)
}

async fn shutdown_leaves_the_other_direction_open(family: Family) {
    let (stream, mut peer) = with_peer();
    let mut io = family.of(stream.compat());
    io.write_all(b"question").await.unwrap();
    io.close().await.unwrap();
    Transcript::of_peer(&peer).assert_whole(b"question");
    peer.write_all(b"answer").unwrap();
    drop(peer);
    assert_eq!(read_all(io).await, b"answer");
}

async fn a_reset_fails_a_waiting_read_and_later_writes(family: Family) {
    let (stream, peer) = with_peer();
    let mut io = family.of(stream.compat());
    let read = parked(async move { (io.read(&mut [0]).await, io) });
    reset(peer);
    let (outcome, mut io) = read.await;
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::ConnectionReset);
    assert_broken(io.write(b"x").await);
}

async fn a_reset_fails_the_flush_of_accepted_bytes(family: Family) {
    let (_stream, mut io, peer) = with_queued_bytes(family).await;
    assert_waits(io.flush()).await;
    reset(peer);
    assert_broken(io.flush().await);
    // The bytes are still lost, so asking again must not say that they went out.
    assert_broken(io.flush().await);
    assert_broken(io.close().await);
}

async fn closing_the_handle_fails_a_waiting_read_and_later_writes(family: Family) {
    let (stream, _peer) = with_peer();
    let mut io = family.of(stream.compat());
    let read = parked(async move { (io.read(&mut [0]).await, io) });
    stream.close_reset();
    let (outcome, mut io) = read.await;
    assert_closed(outcome);
    assert_closed(io.write(b"x").await);
}

async fn a_pipe_without_a_reader_fails_writes(family: Family) {
    let (reader, writer) = uvtask::io::pipe().unwrap();
    reader.close().await.unwrap();
    // A child that another test is starting may hold the reading end for a moment.
    assert_named(family.of(writer.compat()).write_all(&pattern(PLENTY)).await, "EPIPE");
}

async fn reads_take_turns_with_the_handles_own(family: Family) {
    let (stream, mut peer) = with_peer();
    peer.write_all(b"head\nbodytail\nrest").unwrap();
    drop(peer);
    let (mut io, mut body) = (family.of(stream.compat()), [0; 4]);
    assert_eq!(stream.read_line(9).await.unwrap().unwrap(), "head");
    io.read_exact(&mut body).await.unwrap();
    assert_eq!(&body, b"body");
    assert_eq!(stream.compat().into_inner().read_line(9).await.unwrap().unwrap(), "tail");
    assert_eq!(read_all(io).await, b"rest");
}

async fn writes_keep_their_order_with_the_handles_own(family: Family) {
    let (stream, peer) = with_peer();
    let mut io = family.of(stream.compat());
    stream.feed("1").await.unwrap();
    io.write_all(b"2").await.unwrap();
    stream.try_send("3").unwrap();
    io.write_all(b"4").await.unwrap();
    stream.feed("5").await.unwrap();
    io.close().await.unwrap();
    Transcript::of_peer(&peer).assert_whole(b"12345");
}

async fn split_halves_work_in_two_tasks(family: Family) {
    let (near, far) = pair();
    near.set_send_buffer_size(64 << 10).unwrap();
    let server = spawn(echo(far));
    let (reader, mut writer) = family.of(near.compat()).split();
    let read = spawn(async { assert_reads_slowly(reader, &pattern(4 * MIB)).await });
    let write = spawn(async move {
        writer.write_all(&pattern(4 * MIB)).await?;
        writer.close().await
    });
    write.await.unwrap();
    read.await;
    server.await.unwrap();
}

async fn a_dropped_read_leaves_no_waiter(family: Family) {
    let (stream, _peer) = with_peer();
    let ends = (stream.local_addr().ok(), stream.peer_addr().ok());
    let waiting = || {
        let mut handles = uvtask::dump().handles.into_iter();
        handles.find(|handle| (handle.local, handle.peer) == ends).unwrap().waiting_readers
    };
    let mut io = family.of(stream.compat());
    for _ in 0..3 {
        assert_waits(io.read(&mut [0])).await;
    }
    assert_eq!(waiting(), 1);
    drop(io);
    assert_eq!(waiting(), 0);
}

async fn a_peer_that_never_reads_bounds_the_queue(family: Family) {
    let (stream, _peer) = with_peer();
    let (mut io, bytes) = (family.of(stream.compat()), pattern(PLENTY));
    for _ in 0..20 {
        if let Ok(count) = io.write(&bytes).timeout(ms(1)).await {
            assert!(count.unwrap() < PLENTY);
        }
        assert!(stream.queued_bytes() <= 64 << 10);
    }
    stream.close_reset();
}
