//! Datagrams.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::{fmt, io};

use bytes::Bytes;

use super::abandon::{Abandon, keep};
use super::dispatcher::{start, step};
use super::handler::Handler;
use super::{Handle, next_tick, when};
use crate::net::{ToSocketAddrs, UdpSocket};

/// A UDP socket with Node's events. Clones are the same socket; dropping them does not close it.
#[derive(Clone)]
pub struct Udp(Rc<Shared>);

struct Shared {
    socket: UdpSocket,
    /// `None` once it is closed.
    receiver: Cell<Option<Handle>>,
    on_message: Handler<Udp, (Bytes, SocketAddr)>,
    on_error: Handler<Udp, io::Error>,
    on_close: Handler<Udp>,
}

impl Udp {
    /// Binds as [`UdpSocket::bind`] does. It blocks while a name is looked up.
    ///
    /// # Errors
    ///
    /// As [`UdpSocket::bind`].
    #[track_caller]
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        Ok(Self::from(UdpSocket::bind(address).wait()?))
    }

    async fn receive_all(&self) {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let received = self.0.socket.recv_from(&mut buffer).await;
            step(|| match received {
                Ok((length, from)) => {
                    _ = self
                        .0
                        .on_message
                        .emit(self, (Bytes::copy_from_slice(&buffer[..length]), from))
                }
                // It was closed behind our back.
                Err(_) if self.0.socket.local_addr().is_err() => self.close(),
                Err(error) => {
                    // Every later receive would fail the same way.
                    if error.raw_os_error() == Some(libc::ESHUTDOWN) {
                        self.close();
                    }
                    self.0.on_error.emit_error(self, error);
                }
            })
            .await;
        }
    }

    /// Calls `handler` with each datagram and its sender. Without one, they are dropped.
    pub fn on_message(&self, mut handler: impl FnMut(&Self, Bytes, SocketAddr) + 'static) -> &Self {
        self.0.on_message.set(move |udp, (message, from)| handler(udp, message, from));
        self
    }

    /// Calls `handler` when a receive fails, or a send that has no callback. The socket stays open.
    /// Without a handler, that ends [`run`](super::run).
    pub fn on_error(&self, handler: impl FnMut(&Self, io::Error) + 'static) -> &Self {
        self.0.on_error.set(handler);
        self
    }

    /// Calls `handler` after [`close`](Self::close).
    pub fn on_close(&self, handler: impl FnOnce(&Self) + 'static) -> &Self {
        self.0.on_close.set_once(|udp, ()| handler(udp));
        self
    }

    /// Sends one datagram. After [`close`](Self::close) it does nothing.
    pub fn send_to(&self, data: impl AsRef<[u8]>, address: impl ToSocketAddrs) {
        let udp = self.clone();
        let report = move |sent: io::Result<usize>| match sent {
            Err(error) if udp.is_open() => udp.0.on_error.emit_error(&udp, error),
            _ => {}
        };
        match self.0.socket.send_to(data, address) {
            sending if !sending.is_finished() => _ = when(sending, report),
            sent => _ = sent.wait().map_err(|error| next_tick(move || report(Err(error)))),
        }
    }

    /// Like [`send_to`](Self::send_to), and tells `callback` the byte count or the error.
    pub fn send_to_then(
        &self,
        data: impl AsRef<[u8]>,
        address: impl ToSocketAddrs,
        callback: impl FnOnce(io::Result<usize>) + 'static,
    ) {
        when(self.0.socket.send_to(data, address), callback);
    }

    /// Closes it. Datagrams that have been sent still go out.
    pub fn close(&self) {
        let Some(receiver) = self.0.receiver.take() else { return };
        receiver.clear();
        self.0.socket.close();
        let udp = keep(self);
        next_tick(move || {
            udp.0.on_message.retire();
            udp.0.on_error.retire();
            udp.0.on_close.emit_last(&udp, ());
        });
    }

    fn is_open(&self) -> bool {
        self.0.receiver.get().is_some()
    }

    /// The address that it is bound to, with the real port.
    ///
    /// # Errors
    ///
    /// If it is closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.socket.local_addr()
    }

    /// The socket itself, for its options, multicast and batches.
    pub fn socket(&self) -> &UdpSocket {
        &self.0.socket
    }

    /// Lets [`run`](super::run) return while it is open.
    pub fn unref(&self) -> &Self {
        self.0.receiver.get().as_ref().map(Handle::unref);
        self
    }

    /// Undoes [`unref`](Self::unref).
    pub fn reref(&self) -> &Self {
        self.0.receiver.get().as_ref().map(Handle::reref);
        self
    }
}

impl Abandon for Udp {
    fn abandon(&self) {
        self.0.on_message.retire();
        self.0.on_error.retire();
        self.0.on_close.retire();
    }
}

impl From<UdpSocket> for Udp {
    #[track_caller]
    fn from(socket: UdpSocket) -> Self {
        let (receiver, on_message, on_error, on_close) = Default::default();
        let udp = Self(Rc::new(Shared { socket, receiver, on_message, on_error, on_close }));
        let theirs = keep(&udp);
        udp.0.receiver.set(Some(start(async move { theirs.receive_all().await })));
        udp
    }
}

impl fmt::Debug for Udp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Udp").field(&self.0.socket).finish()
    }
}
