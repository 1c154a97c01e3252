//! Addresses that need a real link, or have no route. TCP is here too, for the private network.

use std::net::{Ipv4Addr, SocketAddr};

use uvtask::block_on;
use uvtask::net::{TcpListener, TcpStream};

use crate::namespace::{in_namespace, ip};
use crate::support::eventually;
use crate::{bind, errno, next, next_from};

/// Gives `near` the address fe80::1, and `far` fe80::2.
fn add_link_local_addresses() {
    ip("address add fe80::1/64 dev near nodad");
    ip("address add fe80::2/64 dev far nodad");
    eventually("the addresses are ready", || {
        let routes = ip("-6 route show table local");
        ["local fe80::1 ", "local fe80::2 "].iter().all(|route| routes.contains(route))
            && routes.matches("ff00::/8").count() == 2
    });
}

fn at(host: &str, port: u16) -> SocketAddr {
    format!("[{host}]:{port}").parse().unwrap()
}

#[test]
fn a_link_local_sender_comes_with_the_zone_that_an_answer_needs() {
    in_namespace(|| {
        add_link_local_addresses();
        let ((near, from), (far, to)) = (bind("[fe80::1%near]:0"), bind("[fe80::2%far]:0"));
        assert_eq!(from, at("fe80::1%10", from.port()));
        near.send_to("ask", ("fe80::2%near", to.port())).wait().unwrap();
        let sender = next_from(&far).1;
        assert_eq!(sender, at("fe80::1%11", from.port()));
        far.send_batch_to(&[("a", sender), ("b", sender)]).wait().unwrap();
        assert_eq!([next(&near), next(&near)], [b"a", b"b"]);
    });
}

#[test]
fn a_link_local_connection_reports_its_zone_and_guesses_one_that_is_left_out() {
    in_namespace(|| {
        add_link_local_addresses();
        let listener = TcpListener::bind("[fe80::2%far]:0").wait().unwrap();
        let port = listener.local_addr().unwrap().port();
        let client = TcpStream::connect(("fe80::2%near", port)).wait().unwrap();
        assert_eq!(client.peer_addr().unwrap(), at("fe80::2%10", port));
        let (server, _) = block_on(listener.accept()).unwrap();
        assert_eq!(server.local_addr().unwrap(), at("fe80::2%11", port));
        let guessed = TcpStream::connect(("fe80::2", port)).wait().unwrap().peer_addr().unwrap();
        assert!([at("fe80::2%10", port), at("fe80::2%11", port)].contains(&guessed), "{guessed}");
    });
}

#[test]
fn an_address_with_no_route_fails_each_time_and_harms_nothing() {
    in_namespace(|| {
        let ((socket, own), nowhere) =
            (bind("0.0.0.0:0"), SocketAddr::from(([198, 51, 100, 1], 9)));
        for _ in 0..1000 {
            assert_eq!(errno(socket.send_to("x", nowhere).wait()), libc::ENETUNREACH);
        }
        assert_eq!(errno(socket.connect(nowhere).wait()), libc::ENETUNREACH);
        assert_eq!(errno(TcpStream::connect(nowhere).wait()), libc::ENETUNREACH);
        socket.send_to("alive", ("127.0.0.1", own.port())).wait().unwrap();
        assert_eq!(next(&socket), b"alive");
    });
}

#[test]
fn the_system_may_choose_a_groups_interface_and_a_member_may_narrow_to_one_source() {
    in_namespace(|| {
        let (group, any) = (Ipv4Addr::new(239, 255, 71, 5), Ipv4Addr::UNSPECIFIED);
        let ((member, to), (sender, _)) = (bind("0.0.0.0:0"), bind("0.0.0.0:0"));
        assert_eq!(errno(member.join_multicast_v4(group, any)), libc::ENODEV);
        ip("route add 224.0.0.0/4 dev near");
        sender.set_multicast_interface_v4(any).unwrap();
        sender.set_multicast_ttl_v4(32).unwrap();
        member.join_multicast_v4(group, any).unwrap();
        sender.send_to("all", (group, to.port())).wait().unwrap();
        let source = Ipv4Addr::new(192, 0, 2, 1);
        assert_eq!(next_from(&member).1.ip(), source);
        member.leave_multicast_v4(group, any).unwrap();
        member.join_source_multicast_v4(source, group, any).unwrap();
        sender.send_to("one", (group, to.port())).wait().unwrap();
        assert_eq!(next(&member), b"one");
    });
}

#[test]
fn an_ipv6_socket_takes_interface_zero_and_broadcast_and_gives_both_back() {
    in_namespace(|| {
        let (socket, own) = bind("[::]:0");
        socket.set_multicast_interface_v6(10).unwrap();
        socket.set_multicast_interface_v6(0).unwrap();
        assert_eq!(socket2::SockRef::from(&socket).multicast_if_v6().unwrap(), 0);
        for on in [true, true, false, false] {
            socket.set_broadcast(on).unwrap();
            assert_eq!(socket.broadcast().unwrap(), on);
        }
        socket.send_to("unicast", ("::1", own.port())).wait().unwrap();
        assert_eq!(next(&socket), b"unicast");
    });
}
