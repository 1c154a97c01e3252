//! The choices that come before a UDP socket is bound.

use std::io;
use std::net::SocketAddr;

use socket2::{Domain, Socket, Type};

use super::UdpSocket;
use crate::net::ToSocketAddrs;
use crate::net::ip::bind_first;
use crate::task::Task;

/// How to bind a [`UdpSocket`]. Everything starts off.
///
/// ```
/// let socket = uvtask::net::UdpOptions::new().reuseport(true).bind("127.0.0.1:0").wait()?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use = "options do nothing until `bind` is called"]
pub struct UdpOptions {
    reuseaddr: bool,
    reuseport: bool,
    v6only: bool,
}

impl UdpOptions {
    /// The options of [`UdpSocket::bind`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets several sockets that all set this bind one address, as members of a multicast group do.
    /// Each gets every multicast datagram.
    pub fn reuseaddr(self, on: bool) -> Self {
        Self { reuseaddr: on, ..self }
    }

    /// Lets several sockets that all set this bind one address. Linux shares the senders among
    /// them.
    pub fn reuseport(self, on: bool) -> Self {
        Self { reuseport: on, ..self }
    }

    /// Makes an IPv6 socket shut out IPv4.
    pub fn v6only(self, on: bool) -> Self {
        Self { v6only: on, ..self }
    }

    /// Like [`UdpSocket::bind`], with these options.
    ///
    /// # Errors
    ///
    /// As [`UdpSocket::bind`].
    pub fn bind(self, address: impl ToSocketAddrs) -> Task<io::Result<UdpSocket>> {
        bind_first(address, move |address| self.bind_now(address))
    }

    fn bind_now(self, address: SocketAddr) -> io::Result<UdpSocket> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        socket.set_nonblocking(true)?;
        socket.set_reuse_address(self.reuseaddr)?;
        socket.set_reuse_port(self.reuseport)?;
        if address.is_ipv6() {
            socket.set_only_v6(self.v6only)?;
        }
        socket.bind(&address.into())?;
        UdpSocket::new(socket)
    }
}
