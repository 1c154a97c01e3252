//! Wildcard addresses, sockets that are bound twice or never, and ports that are shared.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use uvtask::net::{TcpListener, TcpSocket, TcpStream};

use crate::fixtures::*;
use crate::support::{eventually, run};

const LOOPBACKS: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

fn socket_for(ip: IpAddr) -> TcpSocket {
    if ip.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }.unwrap()
}

fn wildcard_for(ip: IpAddr) -> IpAddr {
    if ip.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() }
}

#[test]
fn a_connect_to_the_wildcard_address_reaches_loopback() {
    run(async {
        for ip in LOOPBACKS {
            let listener = TcpListener::bind((ip, 0)).await.unwrap();
            let address = listener.local_addr().unwrap();
            let client = TcpStream::connect((wildcard_for(ip), address.port())).await.unwrap();
            assert_eq!(client.peer_addr().unwrap(), address);
        }
    });
}

#[test]
fn a_wildcard_listener_keeps_its_address_and_its_connections_have_real_ones() {
    run(async {
        for ip in LOOPBACKS {
            let listener = TcpListener::bind((wildcard_for(ip), 0)).await.unwrap();
            let real = SocketAddr::new(ip, listener.local_addr().unwrap().port());
            let _client = TcpStream::connect(real).await.unwrap();
            assert_eq!(listener.accept().await.unwrap().0.local_addr().unwrap(), real);
            assert_eq!(listener.local_addr().unwrap().ip(), wildcard_for(ip));
        }
    });
}

#[test]
fn a_socket_that_was_never_bound_listens_on_a_free_port() {
    run(async {
        for ip in LOOPBACKS {
            let socket = socket_for(ip);
            assert_eq!(socket.local_addr().unwrap(), (wildcard_for(ip), 0).into());
            let listener = socket.listen(1).unwrap();
            let client = Peer::connect((ip, listener.local_addr().unwrap().port())).unwrap();
            assert_eq!(listener.accept().await.unwrap().1, client.local_addr().unwrap());
        }
    });
}

#[test]
fn a_socket_survives_refused_binds_and_takes_only_one_address() {
    run(async {
        for (ip, other) in LOOPBACKS.into_iter().zip(LOOPBACKS.into_iter().rev()) {
            let holder = TcpListener::bind((ip, 0)).await.unwrap();
            let (taken, socket) = (holder.local_addr().unwrap(), socket_for(ip));
            assert_named(socket.bind(taken), "EADDRINUSE");
            let wrong_family = if ip.is_ipv4() { "EAFNOSUPPORT" } else { "EINVAL" };
            assert_named(socket.bind((other, 0)), wrong_family);
            socket.bind((ip, 0)).unwrap();
            let local = socket.local_addr().unwrap();
            assert_named(socket.bind((ip, 0)), "EINVAL");
            let _client = socket.connect(taken).await.unwrap();
            assert_eq!(holder.accept().await.unwrap().1, local);
        }
    });
}

#[test]
fn a_socket_from_elsewhere_listens_whether_it_was_bound_or_listening() {
    run(async {
        for was_listening in [false, true] {
            let (socket, address) = refusing(ANY_PORT);
            let early = was_listening.then(|| {
                socket.listen(1).unwrap();
                Peer::connect(address).unwrap()
            });
            let listener = TcpSocket::from_std(socket.into()).unwrap().listen(8).unwrap();
            let client = early.unwrap_or_else(|| Peer::connect(address).unwrap());
            assert_eq!(listener.accept().await.unwrap().1, client.local_addr().unwrap());
        }
    });
}

#[test]
fn listeners_that_share_a_port_each_get_some_of_its_clients() {
    const CLIENTS: usize = 64;
    let share = |address: SocketAddr| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseport(true).unwrap();
        socket.bind(address).unwrap();
        socket.listen(128).unwrap()
    };
    // No other test binds this address, so none can be given the same port to share.
    let first = share(([127, 0, 0, 9], 0).into());
    let address = first.local_addr().unwrap();
    let listeners = [first, share(address)];
    let clients = [(); CLIENTS].map(|()| Peer::connect(address).unwrap());
    let mut shares = [HashSet::new(), HashSet::new()];
    eventually("every client is accepted", || {
        for (listener, share) in listeners.iter().zip(&mut shares) {
            share.extend(std::iter::from_fn(|| Some(listener.try_accept().unwrap()?.1)));
        }
        shares[0].len() + shares[1].len() == CLIENTS
    });
    assert!(shares.iter().all(|share| !share.is_empty()));
    let all = HashSet::from(clients.map(|client| client.local_addr().unwrap()));
    assert_eq!(&shares[0] | &shares[1], all);
}
