//! Whom a socket talks to: its peer, others, nobody, and those who share its port.

use std::io::ErrorKind;
use std::net::{Shutdown, SocketAddr};

use futures_lite::future::poll_once;
use socket2::{Domain, SockRef, Socket, Type};
use uvtask::net::{Batch, UdpOptions, UdpSocket};
use uvtask::{block_on, callback, spawn};

use crate::support::{eventually, isolated, watched};
use crate::{assert_closed, assert_empty, bind, errno, kind, local, next, next_from};

const LOOPBACKS: [&str; 2] = ["127.0.0.1:0", "[::1]:0"];

/// Connected to itself, a socket keeps its port from other tests, and refuses everyone else.
fn refusing(any: &str) -> (UdpSocket, SocketAddr) {
    let (socket, at) = bind(any);
    socket.connect(at).wait().unwrap();
    (socket, at)
}

fn unbound() -> UdpSocket {
    UdpSocket::from_std(Socket::new(Domain::IPV4, Type::DGRAM, None).unwrap().into()).unwrap()
}

#[test]
fn a_connected_socket_may_send_elsewhere_and_keeps_its_peer() {
    watched(|| {
        for any in LOOPBACKS {
            let ((socket, _), (peer, to), (other, elsewhere)) = (bind(any), bind(any), bind(any));
            socket.connect(to).wait().unwrap();
            socket.send_to("aside", elsewhere).wait().unwrap();
            socket.send_batch_to(&[("a", elsewhere), ("b", elsewhere)]).wait().unwrap();
            socket.send("peer").wait().unwrap();
            assert_eq!([(); 3].map(|()| next(&other)), [&b"aside"[..], b"a", b"b"]);
            assert_eq!(next(&peer), b"peer");
        }
    });
}

#[test]
fn a_connect_to_the_wildcard_address_reaches_loopback() {
    watched(|| {
        for (any, wildcard) in LOOPBACKS.into_iter().zip(["0.0.0.0", "::"]) {
            let ((socket, _), (peer, to)) = (bind(any), bind(any));
            socket.connect((wildcard, to.port())).wait().unwrap();
            assert_eq!(socket.peer_addr().unwrap(), to);
            socket.send("here").wait().unwrap();
            assert_eq!(next(&peer), b"here");
        }
    });
}

#[test]
fn a_socket_with_no_peer_hears_of_no_refusal() {
    watched(|| {
        for any in LOOPBACKS {
            let ((socket, at), (_holder, shut)) = (bind(any), refusing(any));
            let clone = socket.clone();
            let waiting = spawn(async move { clone.recv(&mut [0; 8]).await });
            (0..1000).for_each(|_| assert_eq!(socket.send_to("x", shut).wait().unwrap(), 1));
            socket.send_to("real", at).wait().unwrap();
            assert_eq!(waiting.wait().unwrap(), 4);
        }
    });
}

#[test]
fn a_refusal_reaches_one_receive_in_either_family_and_may_be_left_unread() {
    watched(|| {
        for any in LOOPBACKS {
            let ((socket, _), (_holder, shut)) = (bind(any), refusing(any));
            socket.connect(shut).wait().unwrap();
            socket.send("x").wait().unwrap();
            assert_eq!(kind(block_on(socket.recv(&mut [0]))), ErrorKind::ConnectionRefused);
            assert_empty(&socket);

            let mut batch = Batch::new(2, 8);
            let mut waiting = Box::pin(socket.recv_batch(&mut batch));
            assert!(block_on(poll_once(&mut waiting)).is_none());
            socket.send("x").wait().unwrap();
            socket.close();
            assert_closed(block_on(waiting));
        }
    });
}

#[test]
fn an_unbound_socket_takes_options_and_gets_its_port_from_its_first_send() {
    watched(|| {
        let (socket, (peer, to)) = (unbound(), local());
        socket.set_ttl(7).unwrap();
        socket.set_broadcast(true).unwrap();
        socket.set_multicast_ttl_v4(7).unwrap();
        let mut buffer = [0; 8];
        let mut waiting = Box::pin(socket.recv(&mut buffer));
        assert!(block_on(poll_once(&mut waiting)).is_none());
        socket.send_to("first", to).wait().unwrap();
        let (from, local) = (next_from(&peer).1, socket.local_addr().unwrap());
        assert!(local.ip().is_unspecified() && local.port() == from.port());
        peer.send_to("reply", from).wait().unwrap();
        assert_eq!(block_on(waiting).unwrap(), 5);
    });
}

#[test]
fn a_socket_that_is_shut_down_behind_its_back_gives_what_it_has_and_then_fails() {
    watched(|| {
        for how in [Shutdown::Read, Shutdown::Both] {
            let (socket, _) = refusing("127.0.0.1:0");
            socket.send("last").wait().unwrap();
            block_on(socket.peek(&mut [0; 8])).unwrap();
            SockRef::from(&socket).shutdown(how).unwrap();
            assert_eq!(next(&socket), b"last");
            let (a, b, c) = (socket.clone(), socket.clone(), socket.clone());
            let waiters = [
                spawn(async move { a.recv(&mut [0; 8]).await }),
                spawn(async move { b.peek(&mut [0; 8]).await }),
                spawn(async move { c.recv_batch(&mut Batch::new(2, 8)).await }),
            ];
            for waiter in waiters {
                assert_eq!(errno(waiter.wait()), libc::ESHUTDOWN);
            }
        }
    });
}

#[test]
fn under_callbacks_a_socket_that_is_shut_down_closes() {
    watched(|| {
        let (socket, _) = refusing("127.0.0.1:0");
        SockRef::from(&socket).shutdown(Shutdown::Read).unwrap();
        let (errors, heard) = std::sync::mpsc::channel();
        callback::Udp::from(socket.clone())
            .on_message(|_, message, _| panic!("{message:?} came from nowhere"))
            .on_error(move |_, error| errors.send(error.raw_os_error()).unwrap());
        callback::run().unwrap();
        assert_eq!(Vec::from_iter(heard.try_iter()), [Some(libc::ESHUTDOWN)]);
        assert_closed(socket.local_addr());
    });
}

#[test]
fn sockets_that_share_a_port_each_get_some_of_its_senders() {
    const SENDERS: u8 = 64;
    // No other test binds this address, so none can be given the same port to share.
    let options = UdpOptions::new().reuseaddr(true).reuseport(true);
    let first = options.bind("127.0.0.9:0").wait().unwrap();
    let at = first.local_addr().unwrap();
    let sockets = [first, options.bind(at).wait().unwrap()];
    (0..SENDERS).for_each(|number| assert_eq!(local().0.send_to([number], at).wait().unwrap(), 1));
    let mut shares = [Vec::new(), Vec::new()];
    eventually("every datagram arrives", || {
        for (socket, share) in sockets.iter().zip(&mut shares) {
            let mut buffer = [0];
            while socket.try_recv_from(&mut buffer).unwrap().is_some() {
                share.push(buffer[0]);
            }
        }
        shares[0].len() + shares[1].len() >= SENDERS.into()
    });
    assert!(shares.iter().all(|share| !share.is_empty()));
    let mut all = shares.concat();
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(0..SENDERS));
}

#[test]
fn hundreds_of_sockets_that_are_ready_at_once_can_be_closed_by_the_first_to_hear() {
    isolated(|| {
        let sockets = Vec::from_iter((0..400).map(|_| local()));
        let all = std::sync::Arc::new(sockets.clone());
        let receivers = Vec::from_iter(sockets.iter().cloned().map(|(socket, _)| {
            let all = all.clone();
            spawn(async move {
                socket.recv(&mut [0]).await?;
                all.iter().for_each(|(socket, _)| socket.close());
                std::io::Result::Ok(())
            })
        }));
        eventually("all wait", || {
            uvtask::dump().handles.iter().map(|handle| handle.waiting_readers).sum::<usize>() == 400
        });
        // The batch may outlast the closes, so each port is also held by a duplicate.
        let _ports = Vec::from_iter(
            sockets.iter().map(|(socket, _)| SockRef::from(socket).try_clone().unwrap()),
        );
        let datagrams = Vec::from_iter(sockets.iter().map(|&(_, at)| ("x", at)));
        local().0.send_batch_to(&datagrams).wait().unwrap();
        let outcomes = watched(|| Vec::from_iter(receivers.into_iter().map(|task| task.wait())));
        assert!(outcomes.iter().any(Result::is_ok));
        outcomes.into_iter().filter(Result::is_err).for_each(assert_closed);
    });
}
