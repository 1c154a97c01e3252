//! TCP, and looking up names.

mod acceptor;
mod address;
mod connect;
mod listener;
mod lookup;
mod socket;
mod stream;

pub use address::{Service, ToSocketAddrs};
pub use listener::{Incoming, TcpListener};
pub use lookup::{Family, NameInfo, lookup_addr, lookup_host, lookup_host_with};
pub use socket::TcpSocket;
pub use stream::TcpStream;
