//! A TCP socket that is not yet listening or connected.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::time::Duration;

use socket2::{Domain, Socket, Type};

use super::ip::{adopt, ip_address};
use super::keepalive::set_keepalive;
use super::{TcpListener, TcpStream};
use crate::io::{Sharing, transport};
use crate::runtime;
use crate::task::{Task, spawn_inline};

/// A TCP socket whose options can be set before it listens or connects.
///
/// It starts with `nodelay` and `reuseaddr` on, and an IPv6 socket with `v6only` off. A listener's
/// connections inherit its options.
///
/// ```
/// let socket = uvtask::net::TcpSocket::new_v4()?;
/// socket.set_reuseport(true)?;
/// socket.bind(([127, 0, 0, 1], 0))?;
/// let listener = socket.listen(128)?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct TcpSocket(Socket, Sharing);

impl TcpSocket {
    /// An IPv4 socket.
    ///
    /// # Errors
    ///
    /// If the system refuses, as when descriptors have run out.
    pub fn new_v4() -> io::Result<Self> {
        Self::new(Domain::IPV4)?.with_server_defaults(false)
    }

    /// An IPv6 socket.
    ///
    /// # Errors
    ///
    /// If the system refuses, as when it has no IPv6.
    pub fn new_v6() -> io::Result<Self> {
        Self::new(Domain::IPV6)?.with_server_defaults(true)
    }

    /// A socket that will only connect.
    pub(super) fn for_address(address: SocketAddr) -> io::Result<Self> {
        Self::new(Domain::for_address(address))
    }

    fn new(domain: Domain) -> io::Result<Self> {
        // The loop takes its descriptors first, and fills any of 0, 1 and 2 that is closed.
        runtime::event_loop()?;
        let socket = Socket::new(domain, Type::STREAM, None)?;
        socket.set_tcp_nodelay(true)?;
        Ok(Self(socket, Sharing::Exclusive))
    }

    fn with_server_defaults(self, is_v6: bool) -> io::Result<Self> {
        self.set_reuseaddr(true)?;
        if is_v6 {
            self.set_v6only(false)?;
        }
        Ok(self)
    }

    /// Takes over a socket made elsewhere, with the options that it has.
    ///
    /// # Errors
    ///
    /// If it is not a TCP socket.
    pub fn from_std(socket: std::net::TcpStream) -> io::Result<Self> {
        Ok(Self(adopt(socket.into(), Type::STREAM)?, Sharing::Shared))
    }

    /// Whether the address may be bound while old connections on it are still timing out.
    ///
    /// # Errors
    ///
    /// If the system refuses the option.
    pub fn set_reuseaddr(&self, on: bool) -> io::Result<()> {
        self.0.set_reuse_address(on)
    }

    /// Whether several sockets that all set this may listen on one port.
    ///
    /// # Errors
    ///
    /// If the system refuses the option.
    pub fn set_reuseport(&self, on: bool) -> io::Result<()> {
        self.0.set_reuse_port(on)
    }

    /// Whether an IPv6 socket shuts out IPv4. Set it before binding.
    ///
    /// # Errors
    ///
    /// On an IPv4 socket, or one that is bound.
    pub fn set_v6only(&self, on: bool) -> io::Result<()> {
        self.0.set_only_v6(on)
    }

    /// See [`TcpStream::set_nodelay`].
    ///
    /// # Errors
    ///
    /// If the system refuses the option.
    pub fn set_nodelay(&self, on: bool) -> io::Result<()> {
        self.0.set_tcp_nodelay(on)
    }

    /// See [`TcpStream::set_keepalive`].
    ///
    /// # Errors
    ///
    /// If `idle` is zero, or more than the system allows.
    pub fn set_keepalive(&self, idle: Option<Duration>) -> io::Result<()> {
        set_keepalive(self.as_fd(), idle)
    }

    /// Asks for a kernel send buffer of `bytes`, instead of one that sizes itself.
    ///
    /// # Errors
    ///
    /// If the system refuses the option.
    pub fn set_send_buffer_size(&self, bytes: usize) -> io::Result<()> {
        self.0.set_send_buffer_size(bytes.min(i32::MAX as usize))
    }

    /// Asks for a kernel receive buffer of `bytes`, instead of one that sizes itself.
    ///
    /// # Errors
    ///
    /// If the system refuses the option.
    pub fn set_recv_buffer_size(&self, bytes: usize) -> io::Result<()> {
        self.0.set_recv_buffer_size(bytes.min(i32::MAX as usize))
    }

    /// Gives the socket its local address. Port 0 picks a free one.
    ///
    /// # Errors
    ///
    /// [`AddrInUse`](io::ErrorKind::AddrInUse) if another socket is listening there, and
    /// [`AddrNotAvailable`](io::ErrorKind::AddrNotAvailable) if it is not this machine's.
    pub fn bind(&self, address: impl Into<SocketAddr>) -> io::Result<()> {
        self.0.bind(&address.into().into())
    }

    /// The address that the socket is bound to.
    ///
    /// # Errors
    ///
    /// If the system cannot say.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        ip_address(self.0.local_addr()?)
    }

    /// Starts listening, with room for `backlog` connections that wait to be accepted. The system
    /// may cap that.
    ///
    /// # Errors
    ///
    /// [`AddrInUse`](io::ErrorKind::AddrInUse) if another socket got there since the bind.
    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        // Its descriptor has been in the user's reach, and may have duplicates.
        self.into_listener(backlog, true)
    }

    pub(super) fn into_listener(self, backlog: u32, is_exposed: bool) -> io::Result<TcpListener> {
        self.0.set_nonblocking(true)?;
        self.0.listen(backlog.try_into().unwrap_or(i32::MAX))?;
        TcpListener::new(self.0, is_exposed)
    }

    /// Starts connecting to `address`. Dropping the task abandons it and closes the socket.
    ///
    /// # Errors
    ///
    /// If the peer refuses or cannot be reached.
    pub fn connect(self, address: impl Into<SocketAddr>) -> Task<io::Result<TcpStream>> {
        if let Err(error) = runtime::event_loop() {
            return Task::ready(Err(error));
        }
        spawn_inline(self.connect_now(address.into())).cancel_on_drop()
    }

    pub(super) async fn connect_now(self, address: SocketAddr) -> io::Result<TcpStream> {
        let connected = transport(self.0.into())?.connect(address).await?;
        Ok(TcpStream::new(connected, self.1))
    }
}

impl AsFd for TcpSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsRawFd for TcpSocket {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}
