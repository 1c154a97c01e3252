//! Sends while the kernel is full: datagrams for a neighbour that never answers use up the buffer.

use std::io;
use std::net::SocketAddr;

use uvtask::net::UdpSocket;
use uvtask::{Config, Task, drain, metrics};

use crate::namespace::{in_namespace, ip};
use crate::support::{WATCHDOG, eventually, ms};
use crate::{assert_closed, assert_empty, bind, errno, local, next};

/// A socket that the kernel takes no more from, and its one queued send of 1,000 bytes.
fn jammed() -> (UdpSocket, SocketAddr, Task<io::Result<usize>>) {
    ip("ntable change name arp_cache dev near retrans 600000");
    let (socket, at) = bind("0.0.0.0:0");
    socket.set_send_buffer_size(1).unwrap();
    let mut sends = (0..100).map(|_| socket.send_to([0; 1000], "192.0.2.2:9"));
    let queued = sends.find(|send| !send.is_finished()).expect("the kernel fills up");
    (socket, at, queued)
}

fn release() {
    ip("neighbour replace 192.0.2.2 lladdr 02:00:00:00:00:02 dev near");
}

#[test]
fn queued_sends_go_out_in_call_order() {
    in_namespace(|| {
        let ((socket, _, first), (peer, to)) = (jammed(), local());
        let single = socket.send_to([0], to);
        let batch = socket.send_batch_to(&Vec::from_iter((1..100).map(|index| ([index], to))));
        let too_long = socket.send_to(vec![0; 65_508], to);
        (100..120).for_each(|index| drop(socket.send_to([index], to)));
        assert!(drain(ms(30)).is_err());
        assert!(!single.is_finished());
        assert_eq!(metrics().queued_bytes, 1000 + 120 + 65_508);
        assert_empty(&peer);
        release();
        (0..120).for_each(|index| assert_eq!(next(&peer), [index]));
        assert_eq!([first, single, batch].map(|send| send.wait().unwrap()), [1000, 1, 99]);
        assert_eq!(errno(too_long.wait()), libc::EMSGSIZE);
        drain(WATCHDOG).unwrap();
        assert_eq!(metrics().queued_bytes, 0);
    });
}

#[test]
fn a_jammed_socket_still_receives() {
    in_namespace(|| {
        let ((socket, at, first), (peer, _)) = (jammed(), local());
        let waiting = uvtask::spawn(async move { socket.recv(&mut [0; 8]).await });
        std::thread::sleep(ms(10));
        peer.send_to("in", ("127.0.0.1", at.port())).wait().unwrap();
        assert_eq!(waiting.wait().unwrap(), 2);
        assert!(!first.is_finished());
    });
}

#[test]
fn closing_fails_queued_sends_and_frees_the_port_at_once() {
    in_namespace(|| {
        let (peer, to) = local();
        for pause in [0, 0, 0, 20] {
            let (socket, at, first) = jammed();
            let second = socket.send_batch_to(&[("a", to), ("b", to)]);
            std::thread::sleep(ms(pause));
            socket.close();
            std::net::UdpSocket::bind(at).unwrap();
            assert_closed(socket.send_to("late", to).wait());
            assert_closed(first.wait());
            assert_closed(second.wait());
        }
        drain(WATCHDOG).unwrap();
        assert_empty(&peer);
    });
}

#[test]
fn a_dropped_socket_sends_its_queue_and_then_frees_the_port() {
    in_namespace(|| {
        let ((socket, at, first), (peer, to)) = (jammed(), local());
        drop((socket.send_to("last words", to), first, socket));
        assert_eq!(errno(std::net::UdpSocket::bind(at)), libc::EADDRINUSE);
        release();
        assert_eq!(next(&peer), b"last words");
        eventually("the port is free", || std::net::UdpSocket::bind(at).is_ok());
    });
}

#[test]
fn a_full_queue_refuses_sends_until_it_has_emptied() {
    in_namespace(|| {
        Config::new().send_queue_limit(10_000).apply().unwrap();
        let ((socket, _, _first), (peer, to)) = (jammed(), local());
        let sends = Vec::from_iter((0..20).map(|index| socket.send_to([index; 1000], to)));
        let accepted = sends.iter().take_while(|send| !send.is_finished()).count();
        assert!((5..=10).contains(&accepted), "{accepted}");
        release();
        for (index, send) in sends.into_iter().enumerate() {
            if index < accepted {
                assert_eq!(send.wait().unwrap(), 1000);
                assert_eq!(next(&peer), [index as u8; 1000]);
            } else {
                assert_eq!(errno(send.wait()), libc::ENOBUFS);
            }
        }
        socket.send_to("again", to).wait().unwrap();
        assert_eq!(next(&peer), b"again");
    });
}
