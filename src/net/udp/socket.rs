//! [`UdpSocket`], the handle, and the state that its clones share.

use std::net::SocketAddr;
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;
use std::{fmt, io};

use socket2::{SockRef, Socket, Type};

use super::UdpOptions;
use super::sender::Sender;
use crate::error::invalid_input;
use crate::io::gate::Gate;
use crate::net::ip::{adopt, ip_address};
use crate::net::{Family, ToSocketAddrs, lookup};
use crate::registry::{HandleInfo, Registry};
use crate::task::{Task, spawn_inline};
use crate::{sys, uv};

pub(crate) static SOCKETS: Registry<Parts> = Registry::new();

/// A UDP socket. Clones share it, any number of tasks may send and receive at once, and dropping
/// the last clone frees the port once every send is in the kernel.
///
/// ```
/// # use uvtask::net::UdpSocket;
/// # uvtask::block_on(async {
/// let socket = UdpSocket::bind("127.0.0.1:0").await?;
/// socket.send_to("to myself", socket.local_addr()?).await?;
/// let mut buffer = [0; 100];
/// let (length, _sender) = socket.recv_from(&mut buffer).await?;
/// assert_eq!(&buffer[..length], b"to myself");
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct UdpSocket(pub(super) Arc<Core>);

/// Owned by the handles and by unfinished sends. Dropping it frees the port.
pub(super) struct Core {
    parts: Arc<Parts>,
    key: usize,
}

pub(crate) struct Parts {
    pub(super) gate: Gate<uv::Udp>,
    pub(super) sender: Sender,
    pub(super) is_v6: bool,
}

impl Parts {
    pub(crate) fn describe(&self) -> HandleInfo {
        let (queued_bytes, waiting_writers) = self.sender.backlog();
        HandleInfo { queued_bytes, waiting_writers, ..self.gate.describe() }
    }

    /// The first of `addresses` in the socket's family. An IPv6 socket may reach IPv4 too.
    pub(super) fn choose(&self, addresses: &[SocketAddr]) -> io::Result<SocketAddr> {
        let own = addresses.iter().find(|address| address.is_ipv6() == self.is_v6);
        let chosen = own.or(addresses.first().filter(|_| self.is_v6));
        chosen.copied().ok_or_else(wrong_family)
    }
}

pub(super) fn wrong_family() -> io::Error {
    invalid_input("an IPv4 socket cannot reach an IPv6 address")
}

impl Drop for Core {
    fn drop(&mut self) {
        SOCKETS.remove(self.key);
        self.gate.close();
    }
}

impl Deref for Core {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl UdpSocket {
    pub(super) fn new(mut socket: Socket) -> io::Result<Self> {
        if socket.as_raw_fd() <= libc::STDERR_FILENO {
            // libuv cannot take such a number, and a duplicate never gets one.
            socket = socket.try_clone()?;
        }
        let is_v6 = socket.local_addr()?.is_ipv6();
        let gate = Gate::new(socket.into(), "udp socket")?;
        let (parts, key) = SOCKETS.add_part(Parts { gate, sender: Sender::default(), is_v6 });
        Ok(Self(Arc::new(Core { parts, key })))
    }

    /// Starts binding to the first of `address`'s addresses that this machine has. Port 0 picks a
    /// free one. [`UdpOptions`] has the choices that come before binding. Dropping the task
    /// abandons it.
    ///
    /// # Errors
    ///
    /// [`AddrInUse`](io::ErrorKind::AddrInUse) if the port is taken; any other refusal by the
    /// system; or as [`lookup_host`](crate::net::lookup_host).
    pub fn bind(address: impl ToSocketAddrs) -> Task<io::Result<Self>> {
        UdpOptions::new().bind(address)
    }

    /// Takes over a socket made elsewhere, with the options that it has, and makes it non-blocking.
    ///
    /// # Errors
    ///
    /// If it is not a UDP socket.
    pub fn from_std(socket: std::net::UdpSocket) -> io::Result<Self> {
        Self::new(adopt(socket.into(), Type::DGRAM)?)
    }

    /// Starts making `address` the peer: the target of [`send`](Self::send), and the only sender
    /// that is heard. Its ICMP errors then fail the next send or receive, once each. It may be
    /// called again. Dropping the task abandons it.
    ///
    /// # Errors
    ///
    /// If the address is of no use to this socket, or as [`lookup_host`](crate::net::lookup_host).
    pub fn connect(&self, address: impl ToSocketAddrs) -> Task<io::Result<()>> {
        if let Err(error) = self.0.gate.open_fd() {
            return Task::ready(Err(error));
        }
        let (core, addresses) =
            (Arc::clone(&self.0), lookup::resolve(address.target(), Family::Any));
        spawn_inline(async move {
            let peer = core.choose(&addresses.await?)?;
            let fd = core.gate.open_fd()?;
            sys::retry(|| SockRef::from(&fd).connect(&peer.into()))
        })
        .cancel_on_drop()
    }

    /// Undoes [`connect`](Self::connect). The socket keeps its port. Linux makes it bind again to
    /// one that was picked for it, so let no other thread send during the call.
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn disconnect(&self) -> io::Result<()> {
        sys::datagram::disconnect(self.0.gate.open_fd()?)
    }

    /// The address that it is bound to, with the real port.
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        ip_address(self.ask(Socket::local_addr)?)
    }

    /// The address that it is connected to.
    ///
    /// # Errors
    ///
    /// [`NotConnected`](io::ErrorKind::NotConnected) if there is none, or the socket is closed.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        ip_address(self.ask(Socket::peer_addr)?)
    }

    /// Closes the socket for all its clones, and frees the port before it returns. Waiting
    /// receives, sends that are not yet in the kernel, and later calls fail.
    pub fn close(&self) {
        self.0.gate.close();
        self.0.sender.close();
    }

    /// Makes a query, or sets an option.
    pub(super) fn ask<T>(&self, call: impl FnOnce(&Socket) -> io::Result<T>) -> io::Result<T> {
        call(&SockRef::from(&self.0.gate.open_fd()?))
    }
}

/// The number stays valid until the last clone is dropped, but after [`UdpSocket::close`] it stands
/// for `/dev/null`.
impl AsFd for UdpSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.gate.fd()
    }
}

impl AsRawFd for UdpSocket {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl fmt::Debug for UdpSocket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UdpSocket")
            .field("local", &self.local_addr().ok())
            .field("peer", &self.peer_addr().ok())
            .finish()
    }
}
