//! TCP, UDP, Unix sockets, and looking up names.

mod acceptor;
mod address;
mod any;
mod connect;
mod incoming;
mod ip;
mod keepalive;
mod listener;
mod lookup;
mod socket;
mod stream;
mod udp;
mod unix;

pub use address::{Service, ToSocketAddrs};
pub(crate) use any::{AnyListener, AnyStream};
pub use incoming::Incoming;
pub use listener::TcpListener;
pub use lookup::{Family, NameInfo, lookup_addr, lookup_host, lookup_host_with};
pub use socket::TcpSocket;
pub use stream::TcpStream;
pub use udp::{Batch, UdpOptions, UdpSocket};
pub use unix::{Credentials, UnixListener, UnixStream};

/// What `dump` says of the UDP sockets.
pub(crate) fn describe_all() -> impl Iterator<Item = crate::HandleInfo> {
    udp::SOCKETS.each().map(|socket| socket.describe())
}
