//! Sockets whose options or protocol come from elsewhere, and sends that wait for a name.

use std::io::ErrorKind;
use std::os::fd::AsRawFd;

use socket2::{Domain, Protocol, Socket, Type};
use uvtask::net::UdpSocket;
use uvtask::prelude::*;
use uvtask::{Config, block_on, error_name, metrics};

use crate::support::{isolated, ms};

#[test]
fn an_error_queue_that_the_user_switched_on_does_not_spin_the_loop() {
    isolated(|| {
        let socket = UdpSocket::bind("127.0.0.1:0").wait().unwrap();
        // A socket that is connected elsewhere holds its port, and refuses our datagram.
        let deaf = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        deaf.connect(deaf.local_addr().unwrap()).unwrap();
        let on: libc::c_int = 1;
        // SAFETY: the option is one `int`.
        unsafe {
            libc::setsockopt(
                socket.as_raw_fd(),
                libc::IPPROTO_IP,
                libc::IP_RECVERR,
                (&raw const on).cast(),
                4,
            )
        };
        socket.send_to("x", deaf.local_addr().unwrap()).wait().unwrap();
        assert_eq!(
            block_on(socket.recv(&mut [0])).unwrap_err().kind(),
            ErrorKind::ConnectionRefused
        );
        let before = metrics().loop_turns;
        assert!(block_on(socket.recv(&mut [0]).timeout(ms(300))).is_err());
        assert!(metrics().loop_turns - before < 2000, "{} turns", metrics().loop_turns - before);
    });
}

#[test]
fn from_std_refuses_a_datagram_socket_that_is_not_udp() {
    crate::support::isolated(|| {
        // SAFETY: it only gives this thread a network of its own, where ping sockets can be allowed.
        let is_private = unsafe { libc::unshare(libc::CLONE_NEWNET) } == 0;
        let allow = || std::fs::write("/proc/sys/net/ipv4/ping_group_range", "0 2147483647");
        if is_private && allow().is_ok() {
            let ping = Socket::new(Domain::IPV4, Type::DGRAM, Some(Protocol::ICMPV4)).unwrap();
            assert_eq!(
                UdpSocket::from_std(ping.into()).unwrap_err().kind(),
                ErrorKind::InvalidInput
            );
        } else {
            std::io::Write::write_all(
                &mut std::io::stderr(),
                b"skipped: cannot make a ping socket\n",
            )
            .unwrap();
        }
    });
}

#[test]
fn sends_that_wait_for_a_name_count_against_the_limit() {
    isolated(|| {
        Config::new().send_queue_limit(1).apply().unwrap();
        let socket = UdpSocket::bind("127.0.0.1:0").wait().unwrap();
        let target = ("localhost", socket.local_addr().unwrap().port());
        let sends: Vec<_> = (0..1000).map(|_| socket.send_to("x", target)).collect();
        let errors: Vec<_> = sends.into_iter().filter_map(|send| send.wait().err()).collect();
        assert!(
            (1..1000).contains(&errors.len())
                && errors.iter().all(|error| error_name(error) == "ENOBUFS")
        );
        assert_eq!(socket.send_to("x", target).wait().unwrap(), 1);
    });
}
