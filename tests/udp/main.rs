//! UDP sockets. All traffic stays on loopback, or in a network namespace of the test's own.

#[path = "../support/mod.rs"]
mod support;

mod batch;
mod errors;
mod exchange;
mod lifetime;
mod multicast;
#[cfg(target_os = "linux")]
mod namespace;
mod options;
mod peers;
#[cfg(target_os = "linux")]
mod queue;
#[cfg(target_os = "linux")]
mod routes;

use std::fmt::Debug;
use std::io;
use std::net::SocketAddr;

use uvtask::net::UdpSocket;

fn bind(address: &str) -> (UdpSocket, SocketAddr) {
    let socket = UdpSocket::bind(address).wait().unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

fn local() -> (UdpSocket, SocketAddr) {
    bind("127.0.0.1:0")
}

fn next_from(socket: &UdpSocket) -> (Vec<u8>, SocketAddr) {
    let mut buffer = vec![0; 65_536];
    let (length, sender) = uvtask::block_on(socket.recv_from(&mut buffer)).unwrap();
    (buffer[..length].to_vec(), sender)
}

fn next(socket: &UdpSocket) -> Vec<u8> {
    next_from(socket).0
}

#[track_caller]
fn assert_empty(socket: &UdpSocket) {
    assert_eq!(socket.try_recv_from(&mut [0; 2000]).unwrap(), None);
}

#[track_caller]
fn errno(result: io::Result<impl Debug>) -> i32 {
    let error = result.unwrap_err();
    error.raw_os_error().unwrap_or_else(|| panic!("not the system's error: {error:?}"))
}

#[track_caller]
fn kind(result: io::Result<impl Debug>) -> io::ErrorKind {
    result.unwrap_err().kind()
}

#[track_caller]
fn assert_closed(result: io::Result<impl Debug>) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::NotConnected, "{error:?}");
    assert!(error.to_string().contains("closed"), "{error:?}");
}
