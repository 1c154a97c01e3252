//! Adopting, closing and dropping. A test that rebinds a port is isolated, because another test's
//! child process would hold a copy of the socket for a moment.

use std::io::ErrorKind;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use uvtask::net::{Batch, UdpSocket};
use uvtask::{block_on, spawn};

use crate::support::{eventually, isolated, watched};
use crate::{assert_closed, assert_empty, kind, local, next};

#[test]
fn closing_ends_the_waiters_and_frees_the_port_at_once() {
    isolated(|| {
        let (socket, at) = local();
        let (a, b, c) = (socket.clone(), socket.clone(), socket.clone());
        let waiters = [
            spawn(async move { a.recv(&mut [0; 8]).await }),
            spawn(async move { b.peek(&mut [0; 8]).await }),
            spawn(async move { c.recv_batch(&mut Batch::new(2, 8)).await }),
        ];
        eventually("all wait", || {
            uvtask::dump().handles.iter().any(|handle| handle.waiting_readers == 3)
        });
        socket.close();
        std::net::UdpSocket::bind(at).unwrap();
        waiters.into_iter().for_each(|waiter| assert_closed(waiter.wait()));
    });
}

#[test]
fn every_call_fails_after_close() {
    watched(|| {
        let ((socket, _), (_peer, to)) = (local(), local());
        let fd = socket.as_raw_fd();
        socket.clone().close();
        socket.close();
        assert_closed(socket.send("x").wait());
        assert_closed(socket.send_to("x", to).wait());
        assert_closed(socket.send_to("x", ("localhost", to.port())).wait());
        assert_closed(socket.send_batch(&["a", "b"]).wait());
        assert_closed(socket.send_batch_to(&[("a", to), ("bc", to)]).wait());
        assert_closed(socket.connect(to).wait());
        assert_closed(socket.disconnect());
        assert_closed(socket.try_recv_from(&mut [0]));
        assert_closed(block_on(socket.recv(&mut [0])));
        assert_closed(socket.local_addr());
        assert_closed(socket.peer_addr());
        assert_closed(socket.set_ttl(3));
        assert_closed(socket.broadcast());
        assert_closed(socket.recv_buffer_size());
        assert_closed(socket.multicast_loop_v4());
        assert_eq!(socket.as_raw_fd(), fd);
        let file = std::fs::File::from(socket.as_fd().try_clone_to_owned().unwrap());
        assert!(std::os::unix::fs::FileTypeExt::is_char_device(
            &file.metadata().unwrap().file_type()
        ));
    });
}

#[test]
fn dropping_the_last_clone_frees_the_port() {
    isolated(|| {
        let (socket, at) = local();
        let clone = socket.clone();
        drop(socket);
        assert_eq!(kind(UdpSocket::bind(at).wait()), ErrorKind::AddrInUse);
        clone.send_to("alive", at).wait().unwrap();
        assert_eq!(next(&clone), b"alive");
        drop(clone);
        eventually("the port is free", || std::net::UdpSocket::bind(at).is_ok());
    });
}

#[test]
fn an_adopted_socket_keeps_its_options_and_does_not_block() {
    watched(|| {
        let made = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        made.set_ttl(9).unwrap();
        made.connect(made.local_addr().unwrap()).unwrap();
        let socket = UdpSocket::from_std(made).unwrap();
        assert_eq!(socket.ttl().unwrap(), 9);
        assert!(socket2::SockRef::from(&socket).nonblocking().unwrap());
        assert!(!socket2::SockRef::from(&socket).reuse_address().unwrap());
        assert_empty(&socket);
        socket.send("x").wait().unwrap();
        assert_eq!(next(&socket), b"x");
    });
}

#[test]
fn only_a_udp_socket_can_be_adopted() {
    let adopt = |fd: OwnedFd| UdpSocket::from_std(fd.into());
    let tcp = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    assert_eq!(kind(adopt(tcp.into())), ErrorKind::InvalidInput);
    let unix = std::os::unix::net::UnixDatagram::unbound().unwrap();
    assert_eq!(kind(adopt(unix.into())), ErrorKind::InvalidInput);
    assert!(adopt(tempfile::tempfile().unwrap().into()).is_err());
}
