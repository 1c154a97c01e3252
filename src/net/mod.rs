//! TCP, UDP, and looking up names.

mod acceptor;
mod address;
mod connect;
mod listener;
mod lookup;
mod socket;
mod stream;
mod udp;

pub use address::{Service, ToSocketAddrs};
pub use listener::{Incoming, TcpListener};
pub use lookup::{Family, NameInfo, lookup_addr, lookup_host, lookup_host_with};
pub use socket::TcpSocket;
pub use stream::TcpStream;
pub use udp::{Batch, UdpOptions, UdpSocket};

/// What `dump` says of the listeners and UDP sockets.
pub(crate) fn describe_all() -> impl Iterator<Item = crate::HandleInfo> {
    let listeners = acceptor::LISTENERS.each().map(|listener| listener.describe());
    listeners.chain(udp::SOCKETS.each().map(|socket| socket.describe()))
}
