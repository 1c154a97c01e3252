//! Connecting: to one address, to several, and giving up.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Instant;

use uvtask::block_on;
use uvtask::net::{TcpListener, TcpSocket, TcpStream};
use uvtask::prelude::*;

use crate::fixtures::*;
use crate::resolver::{asked, with_mock_resolver};
use crate::support::{eventually, isolated, ms, open_descriptors, run};

#[test]
fn a_refusal_keeps_its_kind_and_its_errno() {
    run(async {
        let ((_v4, v4), (_v6, v6)) = (refusing(ANY_PORT), refusing((Ipv6Addr::LOCALHOST, 0)));
        let attempts = [
            TcpStream::connect(v4),
            TcpStream::connect(v6),
            TcpStream::connect([v6, v4]),
            TcpSocket::new_v4().unwrap().connect(v4),
        ];
        for attempt in attempts {
            assert_eq!(attempt.await.unwrap_err().raw_os_error(), Some(libc::ECONNREFUSED));
        }
    });
}

#[test]
fn a_socket_cannot_connect_to_the_other_family() {
    run(async {
        let (_socket, address) = refusing((Ipv6Addr::LOCALHOST, 0));
        assert_named(TcpSocket::new_v4().unwrap().connect(address).await, "EAFNOSUPPORT");
    });
}

#[test]
fn a_connect_starts_before_it_is_awaited() {
    run(async {
        let (listener, address) = std_listen();
        let connecting = TcpStream::connect(address);
        let (_peer, from) = listener.accept().unwrap();
        assert_eq!(connecting.await.unwrap().local_addr().unwrap(), from);
    });
}

#[test]
fn localhost_can_be_bound_and_connected_to_by_name() {
    run(async {
        let listener = TcpListener::bind("localhost:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let client = TcpStream::connect(("localhost", address.port())).await.unwrap();
        assert_eq!(client.peer_addr().unwrap(), address);
    });
}

#[test]
fn every_address_of_a_name_is_tried() {
    with_mock_resolver(|| {
        let (_listener, address) = listen();
        let _first = refusing((Ipv4Addr::new(127, 0, 0, 2), address.port()));
        let client = TcpStream::connect(format!("v2.v1.test:{}", address.port())).wait().unwrap();
        assert_eq!(client.peer_addr().unwrap(), address);
        assert_eq!(asked(), ["v2.v1.test"]);
    });
}

#[test]
fn a_refused_address_gives_up_its_head_start() {
    run(async {
        let ((_socket, refused), (_listener, address)) = (refusing(ANY_PORT), listen());
        // With a head start each, these would outlast the watchdog.
        let addresses = [vec![refused; 400], vec![address]].concat();
        assert_eq!(TcpStream::connect(addresses).await.unwrap().peer_addr().unwrap(), address);
    });
}

#[test]
fn an_address_that_never_answers_gets_a_rival_after_its_head_start() {
    isolated(|| {
        assert_no_leak(|| {
            let ((_sockets, silent), (_listener, address)) = (silent(), listen());
            let (_socket, refused) = refusing(ANY_PORT);
            let start = Instant::now();
            let client = TcpStream::connect([silent, refused, silent, address]).wait().unwrap();
            assert!(start.elapsed() >= ms(500));
            assert_eq!(client.peer_addr().unwrap(), address);
        });
    });
}

#[test]
fn the_families_take_turns() {
    run(async {
        let ((_socket, refused), (_listener, v4)) = (refusing(ANY_PORT), listen());
        let listener = TcpListener::bind("[::1]:0").await.unwrap();
        let v6 = listener.local_addr().unwrap();
        assert_eq!(TcpStream::connect([refused, v4, v6]).await.unwrap().peer_addr().unwrap(), v6);
    });
}

#[test]
fn an_abandoned_connect_or_bind_frees_its_sockets() {
    isolated(|| {
        let (_sockets, address) = silent();
        assert_no_leak(|| {
            let before = open_descriptors();
            let attempts = [
                TcpStream::connect(address),
                TcpStream::connect([address; 2]),
                TcpSocket::new_v4().unwrap().connect(address),
            ];
            eventually("all four attempts run", || open_descriptors() == before + 4);
            drop(attempts);
            drop(TcpListener::bind(ANY_PORT));
            assert_named(block_on(TcpStream::connect(address).try_timeout(ms(20))), "ETIMEDOUT");
            assert!(TcpStream::connect(address).cancel().wait().is_none());
        });
    });
}
