//! `TcpSocket`, and the options of a stream.

use std::io::ErrorKind;
use std::net::{Ipv6Addr, SocketAddr};
use std::time::Duration;

use socket2::SockRef;
use uvtask::net::{TcpSocket, TcpStream};

use crate::fixtures::*;
use crate::support::{isolated, ms, run};

fn bound(
    address: impl Into<SocketAddr>,
    prepare: impl Fn(&TcpSocket),
) -> std::io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    prepare(&socket);
    socket.bind(address).map(|()| socket)
}

#[test]
fn a_socket_starts_with_the_documented_defaults_and_each_can_be_changed() {
    let socket = TcpSocket::new_v6().unwrap();
    let raw = SockRef::from(&socket);
    let flags = || {
        [raw.tcp_nodelay(), raw.reuse_address(), raw.only_v6(), raw.reuse_port(), raw.keepalive()]
            .map(Result::unwrap)
    };
    assert_eq!(flags(), [true, true, false, false, false]);
    socket.set_nodelay(false).unwrap();
    socket.set_reuseaddr(false).unwrap();
    socket.set_v6only(true).unwrap();
    socket.set_reuseport(true).unwrap();
    socket.set_keepalive(Some(ms(1000))).unwrap();
    assert_eq!(flags(), [false, false, true, true, true]);
}

#[test]
fn buffer_sizes_reach_the_kernel_and_huge_ones_do_not_wrap_around() {
    let socket = TcpSocket::new_v4().unwrap();
    let sizes_after = |bytes| {
        socket.set_send_buffer_size(bytes).unwrap();
        socket.set_recv_buffer_size(bytes).unwrap();
        let raw = SockRef::from(&socket);
        [raw.send_buffer_size().unwrap(), raw.recv_buffer_size().unwrap()]
    };
    assert!(sizes_after(20_000).iter().all(|size| (20_000..=40_000).contains(size)));
    assert!(sizes_after(1 << 32).iter().all(|&size| size > 40_000));
}

#[test]
fn v6only_is_refused_on_an_ipv4_socket_and_on_a_bound_one() {
    TcpSocket::new_v4().unwrap().set_v6only(true).unwrap_err();
    let socket = TcpSocket::new_v6().unwrap();
    socket.bind((Ipv6Addr::LOCALHOST, 0)).unwrap();
    assert_named(socket.set_v6only(true), "EINVAL");
}

#[test]
fn an_ipv6_socket_serves_ipv4_unless_it_is_v6only() {
    run(async {
        let mapped = (ANY_PORT.0.to_ipv6_mapped(), 0);
        let listener = uvtask::net::TcpListener::bind(mapped).await.unwrap();
        let client = Peer::connect((ANY_PORT.0, listener.local_addr().unwrap().port())).unwrap();
        let (_, peer) = listener.accept().await.unwrap();
        assert_eq!(peer, (mapped.0, client.local_addr().unwrap().port()).into());

        let socket = TcpSocket::new_v6().unwrap();
        socket.set_v6only(true).unwrap();
        socket.bind(mapped).unwrap_err();
    });
}

#[test]
fn connections_inherit_their_listeners_options() {
    run(async {
        let socket = bound(ANY_PORT, |socket| {
            socket.set_nodelay(false).unwrap();
            socket.set_keepalive(Some(ms(7000))).unwrap();
        });
        let listener = socket.unwrap().listen(u32::MAX).unwrap();
        let _client = Peer::connect(listener.local_addr().unwrap()).unwrap();
        let (stream, _) = listener.accept().await.unwrap();
        assert_eq!(
            (stream.nodelay().unwrap(), stream.keepalive().unwrap()),
            (false, Some(ms(7000)))
        );
    });
}

#[test]
fn a_socket_connects_from_its_address_with_its_options() {
    run(async {
        let (listener, address) = listen();
        let socket = bound(ANY_PORT, |socket| socket.set_nodelay(false).unwrap()).unwrap();
        let local = socket.local_addr().unwrap();
        assert!(!socket.connect(address).await.unwrap().nodelay().unwrap());
        assert_eq!(listener.accept().await.unwrap().1, local);
    });
}

#[test]
fn only_sockets_that_all_set_reuseport_share_a_port() {
    isolated(|| {
        let share = |socket: &TcpSocket| socket.set_reuseport(true).unwrap();
        let first = bound(ANY_PORT, share).unwrap().listen(8).unwrap();
        let address = first.local_addr().unwrap();
        let second = bound(address, share).unwrap().listen(8).unwrap();
        assert_named(bound(address, |_| ()), "EADDRINUSE");
        drop(first);
        let client = TcpStream::connect(address).wait().unwrap();
        assert_eq!(uvtask::block_on(second.accept()).unwrap().1, client.local_addr().unwrap());
    });
}

#[test]
fn listen_fails_if_another_socket_got_there_since_the_bind() {
    let late = bound(ANY_PORT, |_| ()).unwrap();
    let _early = bound(late.local_addr().unwrap(), |_| ()).unwrap().listen(8).unwrap();
    assert_named(late.listen(8), "EADDRINUSE");
}

#[test]
fn nodelay_is_on_at_both_ends_and_can_be_switched() {
    run(async {
        for stream in <[_; 2]>::from(pair()) {
            assert!(stream.nodelay().unwrap());
            for on in [false, true] {
                stream.set_nodelay(on).unwrap();
                assert_eq!(
                    [stream.nodelay().unwrap(), SockRef::from(&stream).tcp_nodelay().unwrap()],
                    [on; 2]
                );
            }
        }
    });
}

#[test]
fn keepalive_rounds_up_to_seconds_and_refuses_what_the_kernel_cannot_do() {
    run(async {
        let (stream, _peer) = with_peer();
        assert_eq!(stream.keepalive().unwrap(), None);
        for (asked, granted) in [(1, 1000), (1000, 1000), (1001, 2000), (32_767_000, 32_767_000)] {
            stream.set_keepalive(Some(ms(asked))).unwrap();
            assert_eq!(stream.keepalive().unwrap(), Some(ms(granted)));
        }
        stream.set_keepalive(None).unwrap();
        for idle in [Duration::ZERO, ms(32_767_001), Duration::MAX] {
            assert_error(stream.set_keepalive(Some(idle)), ErrorKind::InvalidInput, "keep-alive");
        }
        assert_eq!(stream.keepalive().unwrap(), None);
    });
}
