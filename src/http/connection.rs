//! The client's connections: TCP, with or without TLS, in the shape that hyper-util wants.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper::Uri;
use hyper::http::uri::Scheme;
use hyper::rt::{self, ReadBufCursor};
use hyper_util::client::legacy::connect::{self, Connected};
use tokio::io::{AsyncBufRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::ServerName;

use super::error;
use super::origins::Origins;
use crate::compat::Compat;
use crate::net::TcpStream;
use crate::time::{Sleep, TimeoutExt, sleep};

/// The pool goes on with a connect whose request has found another connection, and so has no
/// deadline.
const CONNECT_LIMIT: Duration = Duration::from_secs(60);

/// How long a failed write is kept from hyper, which would drop a response that came just before,
/// such as a 413. If there is none, the read fails at once.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Makes one origin's connections.
#[derive(Clone)]
pub(super) struct Connector(Arc<Shared>);

struct Shared {
    tls: TlsConnector,
    origins: Weak<Origins>,
    /// Each connection holds a clone.
    census: Arc<()>,
}

/// What a request can learn of its connection.
#[derive(Clone)]
pub(super) struct Link(pub(super) Arc<LinkState>);

pub(super) struct LinkState {
    pub(super) stream: Weak<TcpStream>,
    /// Whether a response has come over it.
    pub(super) has_served: AtomicBool,
}

pub(super) struct Connection {
    wire: Wire,
    stream: Arc<TcpStream>,
    /// The first failure of a write, and when to report it.
    failure: Option<(io::Error, Sleep)>,
    _counted: Arc<()>,
}

enum Wire {
    Plain(Compat<TcpStream>),
    Tls(Box<TlsStream<Compat<TcpStream>>>),
}

impl Connector {
    pub(super) fn new(tls: Arc<ClientConfig>, origins: Weak<Origins>) -> Self {
        Self(Arc::new(Shared { tls: tls.into(), origins, census: Arc::default() }))
    }

    /// How many of its connections are open.
    pub(super) fn open(&self) -> usize {
        Arc::strong_count(&self.0.census) - 1
    }

    async fn connect(self, origin: Uri) -> io::Result<Connection> {
        self.0.origins.upgrade().inspect(|origins| origins.make_room());
        let is_secure = origin.scheme() == Some(&Scheme::HTTPS);
        let host = origin.host().unwrap_or_default();
        let port = origin.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
        let stream = TcpStream::connect((host, port)).await?;
        let wire = if is_secure {
            let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
                .map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
            Wire::Tls(Box::new(
                self.0.tls.connect(name, stream.compat()).await.map_err(error::of_handshake)?,
            ))
        } else {
            Wire::Plain(stream.compat())
        };
        let _counted = Arc::clone(&self.0.census);
        Ok(Connection { wire, stream: Arc::new(stream), failure: None, _counted })
    }
}

impl tower_service::Service<Uri> for Connector {
    type Response = Connection;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Connection>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, origin: Uri) -> Self::Future {
        Box::pin(self.clone().connect(origin).try_timeout(CONNECT_LIMIT))
    }
}

impl connect::Connection for Connection {
    fn connected(&self) -> Connected {
        let link = LinkState { stream: Arc::downgrade(&self.stream), has_served: false.into() };
        let connected = Connected::new().extra(Link(Arc::new(link)));
        match &self.wire {
            Wire::Tls(tls) if tls.get_ref().1.alpn_protocol() == Some(b"h2") => {
                connected.negotiated_h2()
            }
            _ => connected,
        }
    }
}

/// Its requests have ended or been aborted, so lingering would only keep an aborted download going.
impl Drop for Connection {
    fn drop(&mut self) {
        self.stream.abandon();
    }
}

impl rt::Read for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        let mut tls = match &mut self.wire {
            Wire::Plain(plain) => return Pin::new(plain).poll_read(cx, buffer),
            Wire::Tls(tls) => Pin::new(&mut **tls),
        };
        let text = ready!(tls.as_mut().poll_fill_buf(cx))?;
        let count = text.len().min(buffer.remaining());
        buffer.put_slice(&text[..count]);
        tls.consume(count);
        Poll::Ready(Ok(()))
    }
}

impl Connection {
    fn write<T>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        step: impl FnOnce(Pin<&mut (dyn AsyncWrite + Unpin)>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let Self { wire, failure, .. } = self.get_mut();
        let (error, delay) = match failure {
            Some(failure) => failure,
            None => {
                let wire: &mut (dyn AsyncWrite + Unpin) = match wire {
                    Wire::Plain(plain) => plain,
                    Wire::Tls(tls) => tls,
                };
                match ready!(step(Pin::new(wire), cx)) {
                    Ok(outcome) => return Poll::Ready(Ok(outcome)),
                    Err(error) => failure.insert((error, sleep(LAST_WORDS))),
                }
            }
        };
        delay.poll_deadline(cx).map(|()| Err(error::flatten(error)))
    }
}

impl rt::Write for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.write(cx, |wire, cx| wire.poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.write(cx, |wire, cx| wire.poll_write_vectored(cx, parts))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.write(cx, |wire, cx| wire.poll_flush(cx))
    }

    /// Says goodbye if there is room to. The connection is dropped next.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let _ = self.write(cx, |wire, cx| wire.poll_shutdown(cx));
        Poll::Ready(Ok(()))
    }
}

impl Link {
    pub(super) fn of(connected: &Connected) -> Option<Self> {
        let mut extras = hyper::http::Extensions::new();
        connected.get_extras(&mut extras);
        extras.remove()
    }
}
