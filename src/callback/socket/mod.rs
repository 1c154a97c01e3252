//! [`Socket`], its events, and its end.

mod connect;
mod idle;
mod read;
mod write;

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::rc::Rc;
use std::{fmt, io};

use bytes::Bytes;
pub use connect::{connect, connect_unix};

use super::Handle;
use super::abandon::{Abandon, keep};
use super::handler::Handler;
use super::timers::{next_tick, when_closed};
use crate::error::closed;
use crate::io::ByteStream;
use crate::net::{AnyStream, TcpStream, UnixStream};

/// A byte stream with Node's events: a connection, a pipe or a standard stream.
///
/// It starts paused, and flows from [`on_data`](Self::on_data), [`pipe`](Self::pipe) or
/// [`resume`](Self::resume). It is destroyed by an error, or once both sides have ended. Clones are
/// the same socket; dropping them does not close it.
#[derive(Clone)]
pub struct Socket(Rc<Shared>);

struct Shared {
    /// `None` once it is destroyed.
    transport: RefCell<Option<Rc<AnyStream>>>,
    reading: read::Reading,
    writing: write::Writing,
    idle: idle::Idle,
    allows_half_open: Cell<bool>,
    is_ref: Cell<bool>,
    events: Events,
}

#[derive(Default)]
struct Events {
    data: Handler<Socket, Bytes>,
    end: Handler<Socket>,
    drain: Handler<Socket>,
    finish: Handler<Socket>,
    timeout: Handler<Socket>,
    error: Handler<Socket, io::Error>,
    close: Handler<Socket, bool>,
    /// For its server, as it is destroyed. This one is called at once.
    leave: Handler<Socket>,
    /// For its child process, after `close`.
    gone: Handler<Socket>,
}

impl Events {
    fn retire_all_but_the_last(&self) {
        [&self.end, &self.drain, &self.finish, &self.timeout].into_iter().for_each(Handler::retire);
        self.data.retire();
        self.error.retire();
    }
}

impl Socket {
    #[track_caller]
    pub(super) fn new(transport: AnyStream) -> Self {
        let (reads, writes) = transport.directions();
        let socket = Self(Rc::new(Shared {
            transport: RefCell::new(Some(Rc::new(transport))),
            reading: read::Reading::new(reads),
            writing: write::Writing::new(writes),
            idle: idle::Idle::default(),
            allows_half_open: Cell::new(false),
            is_ref: Cell::new(true),
            events: Events::default(),
        }));
        socket.restart_reader();
        socket
    }

    fn stream(&self) -> Option<ByteStream> {
        self.0.transport.borrow().as_ref().map(|transport| ByteStream::clone(transport))
    }

    /// Calls `handler` with the bytes as they come. Unless the socket has been paused, this starts
    /// the flow.
    pub fn on_data(&self, handler: impl FnMut(&Self, Bytes) + 'static) -> &Self {
        self.0.events.data.set(handler);
        self.flow_unless_paused();
        self
    }

    /// Calls `handler` once the peer has ended its side, and all its bytes have been handed over.
    pub fn on_end(&self, handler: impl FnOnce(&Self) + 'static) -> &Self {
        self.0.events.end.set_once(|socket, ()| handler(socket));
        self
    }

    /// Calls `handler` when all is in the kernel, after a [`write`](Self::write) has returned
    /// `false`.
    pub fn on_drain(&self, mut handler: impl FnMut(&Self) + 'static) -> &Self {
        self.0.events.drain.set(move |socket, ()| handler(socket));
        self
    }

    /// Calls `handler` once [`end`](Self::end) has sent everything and ended this side.
    pub fn on_finish(&self, handler: impl FnOnce(&Self) + 'static) -> &Self {
        self.0.events.finish.set_once(|socket, ()| handler(socket));
        self
    }

    /// Calls `handler` when the socket has been [idle](Self::set_timeout). That does not close it.
    pub fn on_timeout(&self, mut handler: impl FnMut(&Self) + 'static) -> &Self {
        self.0.events.timeout.set(move |socket, ()| handler(socket));
        self
    }

    /// Calls `handler` with the error that has destroyed the socket. Without one, that ends
    /// [`run`](super::run).
    pub fn on_error(&self, handler: impl FnOnce(&Self, io::Error) + 'static) -> &Self {
        self.0.events.error.set_once(handler);
        self
    }

    /// Calls `handler` last of all, and tells it whether there was an error.
    pub fn on_close(&self, handler: impl FnOnce(&Self, bool) + 'static) -> &Self {
        self.0.events.close.set_once(handler);
        self
    }

    pub(super) fn on_leave(&self, handler: impl FnOnce() + 'static) {
        self.0.events.leave.set_once(|_, ()| handler());
    }

    pub(super) fn on_gone(&self, handler: impl FnOnce() + 'static) {
        self.0.events.gone.set_once(|_, ()| handler());
    }

    /// Keeps this side open after the peer has ended its own, until [`end`](Self::end).
    pub fn set_allow_half_open(&self, is_allowed: bool) -> &Self {
        self.0.allows_half_open.set(is_allowed);
        self
    }

    /// Lets [`run`](super::run) return while this waits for input. Unfinished writes still hold it
    /// up.
    pub fn unref(&self) -> &Self {
        self.0.is_ref.set(false);
        self.update_ref();
        self
    }

    /// Undoes [`unref`](Self::unref).
    pub fn reref(&self) -> &Self {
        self.0.is_ref.set(true);
        self.update_ref();
        self
    }

    /// Closes it as [`ByteStream::close`] does, so bytes that are in the kernel are still
    /// delivered; call [`drain`](crate::drain) before exit to be sure of that. If others are queued
    /// they are lost, and a TCP peer sees a reset.
    pub fn destroy(&self) {
        self.destroy_as(None, false);
    }

    /// Like [`destroy`](Self::destroy), with an `error` event first.
    pub fn destroy_with(&self, error: io::Error) {
        self.destroy_as(Some(error), false);
    }

    /// Closes it now, and resets a TCP connection.
    pub fn reset_and_destroy(&self) {
        self.destroy_as(None, true);
    }

    /// Whether it has been destroyed.
    pub fn is_destroyed(&self) -> bool {
        self.0.transport.borrow().is_none()
    }

    fn destroy_as(&self, error: Option<io::Error>, resets: bool) {
        let Some(transport) = self.detach(error) else { return };
        match &transport {
            // The rest of the program goes on using those.
            stream if stream.is_standard() => {}
            stream if resets || stream.queued_bytes() > 0 => stream.close_reset(),
            stream => stream.close().detach(),
        }
    }

    /// Stops all events but the last, and gives up the stream.
    fn detach(&self, error: Option<io::Error>) -> Option<Rc<AnyStream>> {
        let transport = self.0.transport.take()?;
        self.stop_reading();
        self.stop_writing(error.as_ref());
        self.set_timeout(std::time::Duration::ZERO);
        let (socket, had_error) = (keep(self), error.is_some());
        if let Some(error) = error {
            let socket = self.clone();
            next_tick(move || socket.0.events.error.emit_error(&socket, error));
        }
        when_closed(move || {
            socket.0.events.retire_all_but_the_last();
            // It follows even if that handler panics.
            let theirs = socket.clone();
            next_tick(move || theirs.0.events.gone.emit_last(&theirs, ()));
            socket.0.events.close.emit_last(&socket, had_error);
        });
        self.0.events.leave.emit_last(self, ());
        Some(transport)
    }

    /// Destroys it if both sides have ended.
    fn settle(&self) {
        if self.0.reading.has_ended() && self.0.writing.has_finished() {
            self.destroy();
        }
    }

    /// Takes the stream back, to go on with futures. No byte is lost either way, and writes and an
    /// `end` that were made go out. The socket counts as destroyed: it emits `close`, and its
    /// server no longer waits for it.
    ///
    /// # Errors
    ///
    /// If it has been destroyed.
    pub fn into_stream(self) -> io::Result<ByteStream> {
        self.leave_writes_to_stream();
        self.detach(None).map(|stream| ByteStream::clone(&stream)).ok_or_else(|| closed("socket"))
    }

    /// The TCP stream, if it is one and has not been destroyed, for its options.
    pub fn as_tcp(&self) -> Option<TcpStream> {
        self.tcp().ok()
    }

    /// The Unix stream, if it is one and has not been destroyed, for its peer and to pass handles.
    pub fn as_unix(&self) -> Option<UnixStream> {
        self.0.transport.borrow().as_ref()?.unix().ok().cloned()
    }

    /// The address of this end.
    ///
    /// # Errors
    ///
    /// If it is not a TCP socket, or has been destroyed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp()?.local_addr()
    }

    /// The address of the other end.
    ///
    /// # Errors
    ///
    /// As [`local_addr`](Self::local_addr), or if the connection is over.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.tcp()?.peer_addr()
    }

    fn tcp(&self) -> io::Result<TcpStream> {
        self.0.transport.borrow().as_ref().ok_or_else(|| closed("socket"))?.tcp().cloned()
    }
}

impl Abandon for Socket {
    fn abandon(&self) {
        let Shared { transport, reading, writing, events, .. } = &*self.0;
        transport.take();
        reading.abandon();
        writing.abandon();
        events.retire_all_but_the_last();
        events.close.retire();
        events.leave.retire();
        events.gone.retire();
    }
}

macro_rules! from_streams {
    ($($stream:ident as $variant:ident),*) => {$(
        impl From<$stream> for Socket {
            #[track_caller]
            fn from(stream: $stream) -> Self {
                Self::new(AnyStream::$variant(stream))
            }
        }
    )*};
}

from_streams!(TcpStream as Tcp, UnixStream as Unix, ByteStream as Other);

/// Clones are equal.
impl PartialEq for Socket {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Socket {}

impl std::hash::Hash for Socket {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        Rc::as_ptr(&self.0).hash(hasher);
    }
}

impl fmt::Debug for Socket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Socket")
            .field("stream", &self.stream())
            .field("paused", &self.is_paused())
            .finish()
    }
}

/// Clears what `slot` names, and has it name `new`.
fn replace(slot: &Cell<Option<Handle>>, new: Option<Handle>) {
    slot.replace(new).inspect(Handle::clear);
}
