//! A TCP connection.

use std::net::SocketAddr;
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::time::Duration;
use std::{fmt, io};

use socket2::{SockRef, TcpKeepalive, Type};

use super::ip::{adopt, ip_address};
use super::keepalive::{set_keepalive, whole_seconds};
use super::{Family, ToSocketAddrs, connect, lookup};
use crate::error::invalid_input;
use crate::io::{ByteStream, Sharing, Transport, transport};
use crate::runtime;
use crate::task::{Task, spawn_inline};

/// A TCP connection. It reads, writes and closes through the [`ByteStream`] that it dereferences
/// to.
///
/// Clones share the connection, and dropping the last one closes it without losing what was sent.
///
/// ```
/// # use uvtask::net::{TcpListener, TcpStream};
/// # uvtask::block_on(async {
/// let listener = TcpListener::bind("127.0.0.1:0").await?;
/// let client = TcpStream::connect(listener.local_addr()?).await?;
/// let (server, _peer) = listener.accept().await?;
/// client.send("hello\r\n").await?;
/// assert_eq!(server.read_line(100).await?.as_deref(), Some("hello"));
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct TcpStream(ByteStream);

impl TcpStream {
    pub(super) fn new(transport: Transport, sharing: Sharing) -> Self {
        Self(ByteStream::new(transport, sharing))
    }

    /// Starts connecting to `address`, looking its name up if need be. The stream has `nodelay` on.
    ///
    /// Every address is tried, IPv6 and IPv4 in turn; one that has not answered within 250 ms gets
    /// the next as a rival. There is no time limit but the kernel's, so add one with
    /// [`try_timeout`](crate::time::TimeoutExt::try_timeout). Dropping the task abandons the
    /// connect.
    ///
    /// # Errors
    ///
    /// As [`lookup_host`](super::lookup_host), or, if no address answers, the first telling error,
    /// such as [`ConnectionRefused`](io::ErrorKind::ConnectionRefused).
    pub fn connect(address: impl ToSocketAddrs) -> Task<io::Result<Self>> {
        if let Err(error) = runtime::event_loop() {
            return Task::ready(Err(error));
        }
        let addresses = lookup::resolve(address.target(), Family::Any);
        spawn_inline(async move { connect::race(addresses.await?).await }).cancel_on_drop()
    }

    /// Takes over a connection made elsewhere, with the options that it has, and makes it
    /// non-blocking. Since a duplicate may still be in use, closing does not half-close it.
    ///
    /// # Errors
    ///
    /// If it is not a TCP socket, or is a listener.
    pub fn from_std(stream: std::net::TcpStream) -> io::Result<Self> {
        let socket = adopt(stream.into(), Type::STREAM)?;
        if crate::sys::socket::is_listener(&socket) {
            return Err(invalid_input("the socket is a listener, not a connection"));
        }
        Ok(Self::new(transport(socket.into())?, Sharing::Shared))
    }

    /// The address of this end.
    ///
    /// # Errors
    ///
    /// If the stream is closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        ip_address(SockRef::from(&self.open_fd()?).local_addr()?)
    }

    /// The address of the other end.
    ///
    /// # Errors
    ///
    /// If the stream is closed, or the connection is over.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        ip_address(SockRef::from(&self.open_fd()?).peer_addr()?)
    }

    /// Whether small writes go out at once (`TCP_NODELAY`), which is the default, rather than wait
    /// for an acknowledgement.
    ///
    /// # Errors
    ///
    /// If the stream is closed.
    pub fn set_nodelay(&self, on: bool) -> io::Result<()> {
        SockRef::from(&self.open_fd()?).set_tcp_nodelay(on)
    }

    /// See [`set_nodelay`](Self::set_nodelay).
    ///
    /// # Errors
    ///
    /// If the stream is closed.
    pub fn nodelay(&self) -> io::Result<bool> {
        SockRef::from(&self.open_fd()?).tcp_nodelay()
    }

    /// Has the kernel probe the peer after `idle` of silence, rounded up to whole seconds, so that
    /// one which has vanished ends in an error. `None`, the default, switches that off.
    ///
    /// # Errors
    ///
    /// If `idle` is zero or over 32,767 s, or the stream is closed.
    pub fn set_keepalive(&self, idle: Option<Duration>) -> io::Result<()> {
        set_keepalive(self.open_fd()?, idle)
    }

    /// Has [keep-alive](Self::set_keepalive) give up after `count` unanswered probes, `interval`
    /// apart.
    ///
    /// # Errors
    ///
    /// As [`set_keepalive`](Self::set_keepalive), or if `count` is 0 or over 127.
    pub fn set_keepalive_probes(&self, interval: Duration, count: u32) -> io::Result<()> {
        let probes =
            TcpKeepalive::new().with_interval(whole_seconds(interval)?).with_retries(count);
        let fd = self.open_fd()?;
        let socket = SockRef::from(&fd);
        // socket2 switches keep-alive on with any of its settings.
        let was_on = socket.keepalive()?;
        socket.set_tcp_keepalive(&probes).and(socket.set_keepalive(was_on))
    }

    /// See [`set_keepalive`](Self::set_keepalive).
    ///
    /// # Errors
    ///
    /// If the stream is closed.
    pub fn keepalive(&self) -> io::Result<Option<Duration>> {
        let fd = self.open_fd()?;
        let socket = SockRef::from(&fd);
        socket.keepalive()?.then(|| socket.tcp_keepalive_time()).transpose()
    }
}

impl Deref for TcpStream {
    type Target = ByteStream;

    fn deref(&self) -> &ByteStream {
        &self.0
    }
}

impl From<TcpStream> for ByteStream {
    fn from(stream: TcpStream) -> Self {
        stream.0
    }
}

impl AsFd for TcpStream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsRawFd for TcpStream {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

impl fmt::Debug for TcpStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TcpStream")
            .field("local", &self.local_addr().ok())
            .field("peer", &self.peer_addr().ok())
            .field("fd", &self.number())
            .finish()
    }
}
