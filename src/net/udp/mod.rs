//! UDP.

mod batch;
mod bind;
mod multicast;
mod options;
mod recv;
mod send;
mod sender;
mod socket;

pub use batch::Batch;
pub use bind::UdpOptions;
pub(crate) use socket::SOCKETS;
pub use socket::UdpSocket;
