//! Groups. That a datagram was not delivered is shown by a later one arriving first.

use std::io::ErrorKind;
use std::net::Ipv4Addr;

use uvtask::net::{UdpOptions, UdpSocket};

use crate::support::watched;
use crate::{bind, kind, local, next};

const LOOPBACK: Ipv4Addr = Ipv4Addr::LOCALHOST;

fn sender_v4(address: &str) -> UdpSocket {
    let (socket, _) = bind(address);
    socket.set_multicast_interface_v4(LOOPBACK).unwrap();
    socket
}

/// Whether `member` gets what `sender` sends to `group`, before what it then sends to `control`.
fn hears(member: &UdpSocket, sender: &UdpSocket, group: impl ToString, control: &str) -> bool {
    let port = member.local_addr().unwrap().port();
    sender.send_to("group", (group.to_string(), port)).wait().unwrap();
    sender.send_to("control", (control, port)).wait().unwrap();
    let is_heard = next(member) == b"group";
    if is_heard {
        assert_eq!(next(member), b"control");
    }
    is_heard
}

#[test]
fn an_ipv4_group_is_heard_between_joining_and_leaving() {
    watched(|| {
        let group = Ipv4Addr::new(239, 255, 71, 1);
        let ((member, _), sender) = (bind("0.0.0.0:0"), sender_v4("127.0.0.1:0"));
        assert!(member.join_multicast_v4(LOOPBACK, LOOPBACK).is_err());
        member.join_multicast_v4(group, LOOPBACK).unwrap();
        assert!(hears(&member, &sender, group, "127.0.0.1"));
        member.leave_multicast_v4(group, LOOPBACK).unwrap();
        assert!(!hears(&member, &sender, group, "127.0.0.1"));
        assert!(member.leave_multicast_v4(group, LOOPBACK).is_err());
    });
}

#[test]
fn members_that_share_a_port_each_get_every_datagram() {
    watched(|| {
        let (group, options) = (Ipv4Addr::new(239, 255, 71, 2), UdpOptions::new().reuseaddr(true));
        let first = options.bind("239.255.71.2:0").wait().unwrap();
        let at = first.local_addr().unwrap();
        let members = [first, options.bind(at).wait().unwrap()];
        members.iter().for_each(|member| member.join_multicast_v4(group, LOOPBACK).unwrap());
        sender_v4("127.0.0.1:0").send_batch_to(&[("a", at), ("b", at)]).wait().unwrap();
        members.iter().for_each(|member| assert_eq!([next(member), next(member)], [b"a", b"b"]));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn an_ipv4_group_can_be_joined_for_one_source() {
    watched(|| {
        let (group, source) = (Ipv4Addr::new(232, 1, 71, 3), Ipv4Addr::new(127, 0, 0, 2));
        let (member, _) = bind("0.0.0.0:0");
        let (wanted, other) = (sender_v4("127.0.0.2:0"), sender_v4("127.0.0.3:0"));
        member.join_source_multicast_v4(source, group, LOOPBACK).unwrap();
        assert!(hears(&member, &wanted, group, "127.0.0.1"));
        assert!(!hears(&member, &other, group, "127.0.0.1"));
        member.leave_source_multicast_v4(source, group, LOOPBACK).unwrap();
        assert!(!hears(&member, &wanted, group, "127.0.0.1"));
        assert!(member.leave_source_multicast_v4(source, group, LOOPBACK).is_err());
    });
}

#[test]
fn multicast_options_have_defaults_and_ranges() {
    let ((four, _), (six, _)) = (local(), bind("[::1]:0"));
    let loops = || [four.multicast_loop_v4().unwrap(), six.multicast_loop_v6().unwrap()];
    let ttls = || [four.multicast_ttl_v4().unwrap(), six.multicast_ttl_v6().unwrap()];
    assert_eq!((loops(), ttls()), ([true; 2], [1; 2]));
    four.set_multicast_loop_v4(false).unwrap();
    six.set_multicast_loop_v6(false).unwrap();
    for hops in [0, 255] {
        four.set_multicast_ttl_v4(hops).unwrap();
        six.set_multicast_ttl_v6(hops).unwrap();
        assert_eq!((loops(), ttls()), ([false; 2], [hops; 2]));
    }
    assert_eq!(kind(four.set_multicast_ttl_v4(256)), ErrorKind::InvalidInput);
    assert_eq!(kind(six.set_multicast_ttl_v6(u32::MAX)), ErrorKind::InvalidInput);
    assert!(four.set_multicast_interface_v4(Ipv4Addr::new(192, 0, 2, 77)).is_err());
    assert!(six.set_multicast_interface_v6(999_999).is_err());
}

#[cfg(target_os = "linux")]
mod over_a_veth_pair {
    use std::net::Ipv6Addr;

    use super::*;
    use crate::namespace::{in_namespace, ip};
    use crate::support::eventually;

    const ALL_NODES: &str = "ff02::1";
    const NEAR: u32 = 10;
    const FAR: u32 = 11;

    /// Two senders on the near end, whose datagrams only the far end hears.
    fn senders() -> [UdpSocket; 2] {
        ip("address add fd00::1/64 dev near nodad");
        ip("address add fd00::2/64 dev near nodad");
        eventually("both ends have a multicast route", || {
            ip("-6 route show table local").matches("ff00::/8").count() == 2
        });
        eventually("the addresses are ready", || {
            !ip("-6 address show scope global").contains("tentative")
        });
        ["[fd00::1]:0", "[fd00::2]:0"].map(|address| {
            let (socket, _) = bind(address);
            socket.set_multicast_interface_v6(NEAR).unwrap();
            socket.set_multicast_loop_v6(false).unwrap();
            socket
        })
    }

    #[test]
    fn an_ipv6_group_is_heard_between_joining_and_leaving() {
        in_namespace(|| {
            let ([sender, _], (member, _)) = (senders(), bind("[::]:0"));
            let group: Ipv6Addr = "ff12::71".parse().unwrap();
            assert!(member.join_multicast_v6(Ipv6Addr::LOCALHOST, FAR).is_err());
            member.join_multicast_v6(group, FAR).unwrap();
            assert!(hears(&member, &sender, group, ALL_NODES));
            member.leave_multicast_v6(group, FAR).unwrap();
            assert!(!hears(&member, &sender, group, ALL_NODES));
            assert!(member.leave_multicast_v6(group, FAR).is_err());
            member.join_multicast_v6(group, NEAR).unwrap();
            assert!(!hears(&member, &sender, group, ALL_NODES));
            sender.set_multicast_loop_v6(true).unwrap();
            assert!(hears(&member, &sender, group, ALL_NODES));
        });
    }

    #[test]
    fn an_ipv6_group_can_be_joined_for_one_source() {
        in_namespace(|| {
            let ([wanted, other], (member, _)) = (senders(), bind("[::]:0"));
            let [source, group]: [Ipv6Addr; 2] =
                ["fd00::1", "ff32::8000:71"].map(|text| text.parse().unwrap());
            member.join_source_multicast_v6(source, group, FAR).unwrap();
            assert!(hears(&member, &wanted, group, ALL_NODES));
            assert!(!hears(&member, &other, group, ALL_NODES));
            member.leave_source_multicast_v6(source, group, FAR).unwrap();
            assert!(!hears(&member, &wanted, group, ALL_NODES));
            assert!(member.leave_source_multicast_v6(source, group, FAR).is_err());
        });
    }

    #[test]
    fn ipv4_multicast_comes_back_only_with_the_loop_on() {
        in_namespace(|| {
            let (group, near) = (Ipv4Addr::new(239, 255, 71, 4), Ipv4Addr::new(192, 0, 2, 1));
            let ((member, _), (sender, _)) = (bind("0.0.0.0:0"), bind("0.0.0.0:0"));
            sender.set_multicast_interface_v4(near).unwrap();
            member.join_multicast_v4(group, near).unwrap();
            assert!(hears(&member, &sender, group, "127.0.0.1"));
            sender.set_multicast_loop_v4(false).unwrap();
            assert!(!hears(&member, &sender, group, "127.0.0.1"));
        });
    }
}
