//! A closed stream's last moments, and the socket options that bear on them.

use std::io::{ErrorKind, Write};
use std::net::Shutdown;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use futures_lite::future;
use socket2::SockRef;
use uvtask::net::{TcpSocket, TcpStream};
use uvtask::{block_on, drain, set_error_hook};

use crate::fixtures::*;
use crate::support::{WATCHDOG, eventually, isolated, ms, watched};

#[test]
fn a_dropped_stream_that_gives_up_on_its_peer_tells_the_hook() {
    isolated(|| {
        let (sender, heard) = mpsc::channel();
        set_error_hook(move |failure| drop(sender.send(failure.to_string())));
        let (_, _peer, _) = congested();
        let report = heard.recv_timeout(WATCHDOG / 2).unwrap();
        assert!(report.contains("lost its last bytes"), "{report}");
    });
}

/// The peer has sent two frames, which `look` may read in part.
fn assert_grace_after(look: fn(&TcpStream)) {
    watched(move || {
        let (stream, mut peer) = with_peer();
        peer.write_all(b"\x01a\x01b").unwrap();
        look(&stream);
        stream.send("reply").wait().unwrap();
        let start = Instant::now();
        drop(stream);
        eventually("the stream lets go", || peer.write_all(b"more").is_err());
        assert!(start.elapsed() >= Duration::from_secs(2), "{:?}", start.elapsed());
    });
}

#[test]
fn a_peer_that_is_still_writing_gets_two_seconds_to_read_the_last_reply() {
    assert_grace_after(|stream| block_on(stream.readable()).unwrap());
}

#[test]
fn a_peer_whose_frames_were_not_all_read_gets_two_seconds_too() {
    assert_grace_after(|stream| drop(block_on(stream.read_frame(9, parse_frame)).unwrap()));
}

#[test]
fn a_users_linger_does_not_block_the_loop() {
    isolated(|| {
        let (stream, peer) = with_peer();
        SockRef::from(&stream).set_send_buffer_size(MIB).unwrap();
        SockRef::from(&stream).set_linger(Some(2 * WATCHDOG)).unwrap();
        peer.shutdown(Shutdown::Write).unwrap();
        assert_eq!(block_on(stream.recv()).unwrap(), None);
        let sent = pattern(200 << 10);
        stream.send(&sent).wait().unwrap();
        thread::spawn(move || drop(stream)).join().unwrap();
        block_on(use_the_network(1));
        Transcript::of_peer(&peer).assert_whole(&sent);
    });
}

#[test]
fn a_backlog_leaves_the_sockets_options_as_they_were() {
    watched(|| {
        let (stream, peer) = with_peer();
        let (socket, option) = (SockRef::from(&stream), Some(Duration::from_secs(7)));
        socket.set_linger(option).unwrap();
        socket.set_write_timeout(option).unwrap();
        let send = stream.send(pattern(PLENTY));
        assert_peer_reads(&peer, &pattern(PLENTY));
        send.wait().unwrap();
        assert_eq!((socket.linger().unwrap(), socket.write_timeout().unwrap()), (option, option));
    });
}

#[test]
fn a_stream_connected_from_an_adopted_socket_leaves_its_duplicate_working() {
    isolated(|| {
        let (listener, address) = std_listen();
        let mut duplicate = Peer::from(refusing(ANY_PORT).0);
        let socket = TcpSocket::from_std(duplicate.try_clone().unwrap()).unwrap();
        let stream: TcpStream = socket.connect(address).wait().unwrap();
        let peer = listener.accept().unwrap().0;
        drop(stream);
        drain(WATCHDOG).unwrap();
        assert_eq!(
            duplicate.write_all(b"more").map_err(|error| error.kind()),
            Ok::<_, ErrorKind>(())
        );
        assert_peer_reads(&peer, b"more");
    });
}

#[test]
fn drain_waits_for_what_the_kernel_holds_of_an_open_stream() {
    isolated(|| {
        let (stream, peer) = with_peer();
        SockRef::from(&stream).set_send_buffer_size(MIB).unwrap();
        // More than the peer's buffer takes, and less than ours does.
        let sent = pattern(200 << 10);
        stream.send(&sent).wait().unwrap();
        assert_eq!(drain(ms(100)), Err(uvtask::TimedOut));
        assert_peer_reads(&peer, &sent);
        assert_eq!(drain(WATCHDOG), Ok(()));
    });
}

#[test]
fn drain_waits_for_bytes_behind_a_write_all_that_is_not_being_polled() {
    isolated(|| {
        let (stream, peer) = with_peer();
        Transcript::in_background(peer);
        // Two threads write until one finds the other in its turn, or else the kernel full.
        let found = AtomicBool::new(false);
        let write_until_held_up = || {
            let mut writes = (0..100_000).take_while(|_| !found.load(SeqCst)).map(|_| {
                future::block_on(stream.feed("a")).unwrap();
                let mut write = Box::pin(stream.write_all("b"));
                let is_waiting = |_| future::block_on(future::poll_once(&mut write)).is_none();
                // More polls than the budget can refuse.
                (0..20).all(is_waiting).then_some(write)
            });
            let held_up = writes.find_map(|write| write);
            found.store(true, SeqCst);
            held_up
        };
        let _held_up = thread::scope(|scope| {
            let other = scope.spawn(write_until_held_up);
            (write_until_held_up(), other.join().unwrap())
        });
        stream.send("tail").detach();
        let drained = drain(ms(200));
        assert!(drained.is_err() || stream.queued_bytes() == 0);
    });
}
