//! Choices before and after binding.

use std::io::ErrorKind;

use uvtask::net::{UdpOptions, UdpSocket};

use crate::support::watched;
use crate::{bind, kind, local, next};

#[test]
fn a_port_is_shared_only_by_sockets_that_all_ask() {
    watched(|| {
        let (_holder, taken) = local();
        assert_eq!(kind(UdpSocket::bind(taken).wait()), ErrorKind::AddrInUse);
        for options in [UdpOptions::new().reuseaddr(true), UdpOptions::new().reuseport(true)] {
            assert_eq!(kind(options.bind(taken).wait()), ErrorKind::AddrInUse);
            let first = options.bind("127.0.0.1:0").wait().unwrap();
            let at = first.local_addr().unwrap();
            assert_eq!(options.bind(at).wait().unwrap().local_addr().unwrap(), at);
            assert_eq!(kind(UdpSocket::bind(at).wait()), ErrorKind::AddrInUse);
        }
    });
}

#[test]
fn v6only_shuts_out_ipv4() {
    watched(|| {
        let (four, to) = local();
        let only = UdpOptions::new().v6only(true).bind("[::]:0").wait().unwrap();
        assert!(only.send_to("x", to).wait().is_err());
        let (both, at) = bind("[::]:0");
        four.send_to("mapped", ("127.0.0.1", at.port())).wait().unwrap();
        assert_eq!(next(&both), b"mapped");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn bind_takes_the_first_address_that_the_machine_has() {
    crate::namespace::in_namespace(|| {
        let addresses: [std::net::SocketAddr; 2] =
            ["192.0.2.77:0", "127.0.0.1:0"].map(|text| text.parse().unwrap());
        assert_eq!(kind(UdpSocket::bind(addresses[0]).wait()), ErrorKind::AddrNotAvailable);
        assert!(
            UdpSocket::bind(addresses).wait().unwrap().local_addr().unwrap().ip().is_loopback()
        );
    });
}

#[cfg(target_os = "linux")]
#[test]
fn broadcast_must_be_turned_on() {
    watched(|| {
        let ((a, _), (b, to)) = (local(), bind("127.255.255.255:0"));
        assert!(!a.broadcast().unwrap());
        assert_eq!(kind(a.send_to("early", to).wait()), ErrorKind::PermissionDenied);
        a.set_broadcast(true).unwrap();
        assert!(a.broadcast().unwrap());
        a.send_to("all", to).wait().unwrap();
        assert_eq!(next(&b), b"all");
    });
}

#[test]
fn the_ttl_is_from_1_to_255() {
    for (socket, _) in [local(), bind("[::1]:0")] {
        for hops in [1, 255] {
            socket.set_ttl(hops).unwrap();
            assert_eq!(socket.ttl().unwrap(), hops);
        }
        for hops in [0, 256, u32::MAX] {
            assert_eq!(kind(socket.set_ttl(hops)), ErrorKind::InvalidInput);
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn buffer_sizes_are_doubled_and_capped() {
    let (socket, _) = local();
    let sizes = || (socket.send_buffer_size().unwrap(), socket.recv_buffer_size().unwrap());
    socket.set_send_buffer_size(10_000).unwrap();
    socket.set_recv_buffer_size(20_000).unwrap();
    assert_eq!(sizes(), (20_000, 40_000));
    socket.set_send_buffer_size(usize::MAX).unwrap();
    socket.set_recv_buffer_size(1 << 32).unwrap();
    assert!(sizes().0 > 20_000 && sizes().1 > 40_000);
}
