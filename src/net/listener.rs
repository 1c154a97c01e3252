//! A TCP server socket.

use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, io};

use futures_core::Stream;
use socket2::{SockAddr, SockRef, Socket, Type};

use super::acceptor::Acceptor;
use super::ip::{adopt, bind_first, ip_address};
use super::{Incoming, TcpSocket, TcpStream, ToSocketAddrs, incoming};
use crate::error::invalid_input;
use crate::io::{Sharing, transport};
use crate::next::Next;
use crate::task::Task;

/// A TCP socket that accepts connections. Clones share it, and dropping the last one frees the port
/// at once.
#[derive(Clone)]
pub struct TcpListener(Arc<Acceptor>, Next<Option<io::Result<TcpStream>>>);

impl TcpListener {
    pub(super) fn new(socket: Socket, is_exposed: bool) -> io::Result<Self> {
        Ok(Self(Arc::new(Acceptor::new(socket, "tcp listener", is_exposed)?), Next::new()))
    }

    /// Starts listening on the first of `address`'s addresses that can be bound. Port 0 picks a
    /// free one. It has [`TcpSocket`]'s defaults and the largest backlog that the system allows.
    /// Dropping the task abandons it.
    ///
    /// # Errors
    ///
    /// [`AddrInUse`](io::ErrorKind::AddrInUse) if the port is taken; any other refusal by the
    /// system; or as [`lookup_host`](super::lookup_host).
    pub fn bind(address: impl ToSocketAddrs) -> Task<io::Result<Self>> {
        bind_first(address, Self::bind_now)
    }

    fn bind_now(address: SocketAddr) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.bind(address)?;
        socket.into_listener(u32::MAX, false)
    }

    /// Takes over a listener made elsewhere, makes it non-blocking, and turns `nodelay` on for its
    /// connections.
    ///
    /// # Errors
    ///
    /// If it is not a listening TCP socket.
    pub fn from_std(listener: std::net::TcpListener) -> io::Result<Self> {
        let socket = adopt(listener.into(), Type::STREAM)?;
        if !crate::sys::socket::is_listener(&socket) {
            return Err(invalid_input("the socket is not listening"));
        }
        socket.set_tcp_nodelay(true)?;
        Self::new(socket, true)
    }

    /// Waits for a connection, and gives it with its peer's address. Several tasks may accept at
    /// once.
    ///
    /// No client can make this fail. It skips connections that died while they waited. When
    /// descriptors run out it tells the [error hook](crate::set_error_hook), leaves the clients in
    /// the backlog, and takes them once it can.
    ///
    /// # Errors
    ///
    /// If the listener is closed.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no connection.
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        into_stream(self.0.accept().await?)
    }

    /// Gives a connection if one is waiting.
    ///
    /// # Errors
    ///
    /// If the listener is closed, or descriptors have run out.
    pub fn try_accept(&self) -> io::Result<Option<(TcpStream, SocketAddr)>> {
        self.0.try_accept()?.map(into_stream).transpose()
    }

    /// The connections as a [`Stream`](futures_core::Stream), which holds a clone of the listener.
    /// It ends when the listener is closed, and after an error.
    pub fn incoming(&self) -> Incoming {
        Incoming::new(self.clone())
    }

    /// The address that it listens on, with the real port.
    ///
    /// # Errors
    ///
    /// If the listener is closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        ip_address(SockRef::from(&self.0.gate.open_fd()?).local_addr()?)
    }

    /// Stops listening, for all clones, and frees the port before it returns. Waiting and later
    /// accepts fail. Connections that were accepted live on.
    pub fn close(&self) {
        self.0.gate.close();
    }
}

fn into_stream((socket, peer): (Socket, SockAddr)) -> io::Result<(TcpStream, SocketAddr)> {
    Ok((TcpStream::new(transport(socket.into())?, Sharing::Exclusive), ip_address(peer)?))
}

/// Its connections, until it is closed. Unlike [`incoming`](Self::incoming), it goes on after an
/// error.
impl Stream for TcpListener {
    type Item = io::Result<TcpStream>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let accept = |this: Self| async move { incoming::item(this.accept().await) };
        Next::poll(self, cx, |this| &mut this.1, accept)
    }
}

/// The number stays valid until the last clone is dropped, but after [`TcpListener::close`] it
/// stands for `/dev/null`.
impl AsFd for TcpListener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.expose()
    }
}

impl AsRawFd for TcpListener {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl fmt::Debug for TcpListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TcpListener").field("local", &self.local_addr().ok()).finish()
    }
}
