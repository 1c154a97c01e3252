//! A listener's connections as a stream.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use futures_core::Stream;

use super::TcpStream;

type Accepting<S> = Pin<Box<dyn Future<Output = io::Result<S>> + Send + Sync>>;

/// The stream of [`TcpListener::incoming`](super::TcpListener::incoming) and
/// [`UnixListener::incoming`](super::UnixListener::incoming).
///
/// # Cancel safety
///
/// Dropping it, or a wait for its next item, loses no connection.
#[must_use = "a stream does nothing unless it is polled"]
pub struct Incoming<S = TcpStream> {
    /// It holds the listener, until the stream has ended.
    accept: Option<Box<dyn Fn() -> Accepting<S> + Send + Sync>>,
    next: Option<Accepting<S>>,
}

impl<S> Incoming<S> {
    pub(super) fn new<L, F>(listener: L, accept: fn(L) -> F) -> Self
    where
        L: Clone + Send + Sync + 'static,
        F: Future<Output = io::Result<S>> + Send + Sync + 'static,
    {
        Self { accept: Some(Box::new(move || Box::pin(accept(listener.clone())))), next: None }
    }
}

impl<S> Stream for Incoming<S> {
    type Item = io::Result<S>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { accept: Some(accept), next } = &mut *self else { return Poll::Ready(None) };
        let accepted = ready!(next.get_or_insert_with(accept).as_mut().poll(cx));
        self.next = None;
        if accepted.is_err() {
            self.accept = None;
        }
        let was_closed =
            accepted.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotConnected);
        Poll::Ready((!was_closed).then_some(accepted))
    }
}

impl<S> fmt::Debug for Incoming<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Incoming").field("ended", &self.accept.is_none()).finish()
    }
}
