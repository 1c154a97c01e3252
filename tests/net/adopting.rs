//! Descriptors that were made elsewhere, or that somebody else shares.

use std::io::{ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use socket2::SockRef;
use uvtask::net::{TcpListener, TcpSocket, TcpStream};
use uvtask::spawn;

use crate::fixtures::*;
use crate::support::{WATCHDOG, isolated, run};

#[test]
fn from_std_refuses_whatever_is_not_a_tcp_socket() {
    let makers: [(fn() -> OwnedFd, _); 4] = [
        (|| tempfile::tempfile().unwrap().into(), "ENOTSOCK"),
        (|| std::io::pipe().unwrap().0.into(), "ENOTSOCK"),
        (|| std::net::UdpSocket::bind(ANY_PORT).unwrap().into(), "EINVAL"),
        (|| UnixStream::pair().unwrap().0.into(), "EINVAL"),
    ];
    for (make, name) in makers {
        assert_named(TcpStream::from_std(make().into()), name);
        assert_named(TcpListener::from_std(make().into()), name);
        assert_named(TcpSocket::from_std(make().into()), name);
    }
}

#[test]
fn from_std_tells_a_listener_from_a_connection() {
    let (listener, connection) = (OwnedFd::from(std_listen().0), OwnedFd::from(std_pair().0));
    assert_error(TcpStream::from_std(listener.into()), ErrorKind::InvalidInput, "is a listener");
    assert_error(
        TcpListener::from_std(connection.into()),
        ErrorKind::InvalidInput,
        "not listening",
    );
}

#[test]
fn an_adopted_socket_that_never_connected_gives_errors() {
    run(async {
        let stream = TcpStream::from_std(refusing(ANY_PORT).0.into()).unwrap();
        assert_named(stream.recv().await, "ENOTCONN");
        assert_broken(stream.send("x").await);
    });
}

#[test]
fn an_adopted_listener_accepts_with_nodelay_on() {
    run(async {
        let (listener, address) = std_listen();
        let listener = TcpListener::from_std(listener).unwrap();
        assert!(SockRef::from(&listener).nonblocking().unwrap());
        let _client = Peer::connect(address).unwrap();
        assert!(listener.accept().await.unwrap().0.nodelay().unwrap());
    });
}

#[test]
fn an_adopted_stream_keeps_its_options_and_delivers_when_dropped() {
    run(async {
        let (ours, peer) = std_pair();
        let stream = TcpStream::from_std(ours).unwrap();
        assert!(SockRef::from(&stream).nonblocking().unwrap());
        assert!(!stream.nodelay().unwrap());
        stream.send(pattern(PLENTY)).detach();
        drop(stream);
        Transcript::of_peer(&peer).assert_whole(&pattern(PLENTY));
    });
}

#[test]
fn an_adopted_socket_keeps_its_address_when_it_connects() {
    run(async {
        let ((listener, address), (socket, local)) = (listen(), refusing(ANY_PORT));
        let _client = TcpSocket::from_std(socket.into()).unwrap().connect(address).await.unwrap();
        assert_eq!(listener.accept().await.unwrap().1, local);
    });
}

#[test]
fn closing_an_adopted_stream_leaves_its_duplicate_working() {
    isolated(|| {
        let (mut duplicate, mut peer) = std_pair();
        let stream = TcpStream::from_std(duplicate.try_clone().unwrap()).unwrap();
        let reader = parked_reader(&stream);
        stream.send(pattern(PLENTY)).detach();
        let close = stream.close();
        peer.write_all(b"input").unwrap();
        assert_peer_reads(&peer, &pattern(PLENTY));
        close.wait().unwrap();
        assert_eq!(reader.wait().end, Err(ErrorKind::NotConnected));
        drop(stream);
        uvtask::drain(WATCHDOG).unwrap();
        uvtask::block_on(use_the_network(1));

        duplicate.set_nonblocking(false).unwrap();
        assert_peer_reads(&duplicate, b"input");
        duplicate.write_all(b"output").unwrap();
        drop(duplicate);
        Transcript::of_peer(&peer).assert_whole(b"output");
    });
}

fn block_through_a_duplicate(socket: &impl AsFd) {
    SockRef::from(socket).try_clone().unwrap().set_nonblocking(false).unwrap();
}

#[test]
fn a_stream_made_blocking_by_a_duplicate_does_not_freeze_the_loop() {
    isolated(|| {
        uvtask::block_on(async {
            let (stream, mut peer) = with_peer();
            block_through_a_duplicate(&stream);
            let reader = parked_reader(&stream);
            stream.send(pattern(PLENTY)).detach();
            use_the_network(MIB).await;
            assert_peer_reads(&peer, &pattern(PLENTY));
            let writer = spawn(async move { stream.write_all(&pattern(PLENTY)).await });
            use_the_network(MIB).await;
            assert_peer_reads(&peer, &pattern(PLENTY));
            writer.await.unwrap();
            peer.write_all(b"reply").unwrap();
            drop(peer);
            reader.await.assert_whole(b"reply");
        });
    });
}

#[test]
fn a_listener_made_blocking_by_a_duplicate_does_not_block() {
    run(async {
        let (listener, address) = listen();
        block_through_a_duplicate(&listener);
        assert_waits(listener.accept()).await;
        block_through_a_duplicate(&listener);
        assert!(listener.try_accept().unwrap().is_none());
        let client = Peer::connect(address).unwrap();
        assert_eq!(listener.accept().await.unwrap().1, client.local_addr().unwrap());
    });
}
