//! Accepting connections.

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::path::Path;
use std::rc::Rc;
use std::{fmt, io};

use super::abandon::{Abandon, keep};
use super::dispatcher::{start, step};
use super::handler::Handler;
use super::{Handle, Socket, next_tick};
use crate::error::closed;
use crate::net::{AnyListener, TcpListener, ToSocketAddrs, UnixListener};

/// Listens as [`TcpListener::bind`] does, and gives each connection to `on_connection`. It is
/// listening when it returns, and so blocks while a name is looked up.
///
/// # Errors
///
/// As [`TcpListener::bind`].
#[track_caller]
pub fn listen(
    address: impl ToSocketAddrs,
    on_connection: impl FnMut(Socket) + 'static,
) -> io::Result<Server> {
    Ok(Server::from(TcpListener::bind(address).wait()?).serving(on_connection))
}

/// Like [`listen`], on a Unix socket at `path`.
///
/// # Errors
///
/// As [`UnixListener::bind`].
#[track_caller]
pub fn listen_unix(
    path: impl AsRef<Path>,
    on_connection: impl FnMut(Socket) + 'static,
) -> io::Result<Server> {
    Ok(Server::from(UnixListener::bind(path).wait()?).serving(on_connection))
}

/// A listening socket with Node's events. Clones are the same server; dropping them does not close
/// it.
///
/// One that is made `from` a listener destroys its connections until it has
/// [`on_connection`](Self::on_connection).
#[derive(Clone)]
pub struct Server(Rc<Shared>);

#[derive(Default)]
struct Shared {
    /// `None` once it is closed.
    listener: RefCell<Option<AnyListener>>,
    acceptor: Cell<Option<Handle>>,
    connections: Cell<usize>,
    on_connection: Handler<Server, Socket>,
    on_error: Handler<Server, io::Error>,
    on_close: Handler<Server>,
}

impl Server {
    #[track_caller]
    fn new(listener: AnyListener) -> Self {
        let server = Self(Rc::default());
        server.0.listener.replace(Some(listener.clone()));
        let theirs = keep(&server);
        server.0.acceptor.set(Some(start(async move { theirs.accept_all(listener).await })));
        server
    }

    fn serving(self, mut on_connection: impl FnMut(Socket) + 'static) -> Self {
        self.on_connection(move |_, socket| on_connection(socket));
        self
    }

    async fn accept_all(&self, listener: AnyListener) {
        loop {
            match listener.accept().await.map(Socket::new) {
                Ok(socket) => step(|| self.admit(socket)).await,
                Err(error) => {
                    let server = self.clone();
                    next_tick(move || server.0.on_error.emit_error(&server, error));
                    return self.close();
                }
            }
        }
    }

    fn admit(&self, socket: Socket) {
        self.0.connections.update(|count| count + 1);
        let server = keep(self);
        socket.on_leave(move || {
            server.0.connections.update(|count| count - 1);
            server.finish_closing();
        });
        self.0.on_connection.emit(self, socket).inspect(Socket::destroy);
    }

    /// Calls `handler` with each connection, in place of the closure that [`listen`] was given.
    pub fn on_connection(&self, handler: impl FnMut(&Self, Socket) + 'static) -> &Self {
        self.0.on_connection.set(handler);
        self
    }

    /// Calls `handler` if the listener fails, which closes it. No client can cause that, nor can
    /// running out of descriptors. Without a handler, it ends [`run`](super::run).
    pub fn on_error(&self, handler: impl FnOnce(&Self, io::Error) + 'static) -> &Self {
        self.0.on_error.set_once(handler);
        self
    }

    /// Calls `handler` once the server has been closed, and all its connections too.
    pub fn on_close(&self, handler: impl FnOnce(&Self) + 'static) -> &Self {
        self.0.on_close.set_once(|server, ()| handler(server));
        self
    }

    /// Stops listening, and frees the address before it returns. Its connections go on.
    pub fn close(&self) {
        let Some(listener) = self.0.listener.take() else { return };
        listener.close();
        self.0.acceptor.take().inspect(Handle::clear);
        self.0.on_connection.retire();
        self.finish_closing();
    }

    fn finish_closing(&self) {
        if !self.is_listening() && self.connections() == 0 {
            let server = keep(self);
            next_tick(move || {
                server.0.on_error.retire();
                server.0.on_close.emit_last(&server, ());
            });
        }
    }

    /// Whether it has yet to be closed.
    pub fn is_listening(&self) -> bool {
        self.0.listener.borrow().is_some()
    }

    /// How many of its connections have not been destroyed.
    pub fn connections(&self) -> usize {
        self.0.connections.get()
    }

    /// The address that it listens on, with the real port.
    ///
    /// # Errors
    ///
    /// If it is closed, or is not TCP.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.listener.borrow().as_ref().ok_or_else(|| closed("server"))?.local_addr()
    }

    /// Lets [`run`](super::run) return while it is listening.
    pub fn unref(&self) -> &Self {
        self.0.acceptor.get().as_ref().map(Handle::unref);
        self
    }

    /// Undoes [`unref`](Self::unref).
    pub fn reref(&self) -> &Self {
        self.0.acceptor.get().as_ref().map(Handle::reref);
        self
    }
}

impl Abandon for Server {
    fn abandon(&self) {
        self.0.listener.take();
        self.0.on_connection.retire();
        self.0.on_error.retire();
        self.0.on_close.retire();
    }
}

impl From<TcpListener> for Server {
    #[track_caller]
    fn from(listener: TcpListener) -> Self {
        Self::new(AnyListener::Tcp(listener))
    }
}

impl From<UnixListener> for Server {
    #[track_caller]
    fn from(listener: UnixListener) -> Self {
        Self::new(AnyListener::Unix(listener))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("listener", &self.0.listener)
            .field("connections", &self.connections())
            .finish()
    }
}
