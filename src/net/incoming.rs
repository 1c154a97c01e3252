//! A listener's connections as a stream.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use futures_core::Stream;

use super::TcpStream;

/// The stream of [`TcpListener::incoming`](super::TcpListener::incoming) and
/// [`UnixListener::incoming`](super::UnixListener::incoming).
///
/// # Cancel safety
///
/// Dropping it, or a wait for its next item, loses no connection.
#[must_use = "a stream does nothing unless it is polled"]
pub struct Incoming<S = TcpStream> {
    /// `None` once the stream has ended.
    listener: Option<Pin<Box<dyn Stream<Item = io::Result<S>> + Send + Sync>>>,
}

impl<S> Incoming<S> {
    pub(super) fn new(listener: impl Stream<Item = io::Result<S>> + Send + Sync + 'static) -> Self {
        Self { listener: Some(Box::pin(listener)) }
    }
}

/// What a listener's stream makes of an `accept`: closing the listener ends it.
pub(super) fn item<S, A>(accepted: io::Result<(S, A)>) -> Option<io::Result<S>> {
    match accepted {
        Err(error) if error.kind() == io::ErrorKind::NotConnected => None,
        accepted => Some(accepted.map(|(stream, _peer)| stream)),
    }
}

impl<S> Stream for Incoming<S> {
    type Item = io::Result<S>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(listener) = &mut self.listener else { return Poll::Ready(None) };
        let item = ready!(listener.as_mut().poll_next(cx));
        if !matches!(item, Some(Ok(_))) {
            self.listener = None;
        }
        Poll::Ready(item)
    }
}

impl<S> fmt::Debug for Incoming<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Incoming").field("ended", &self.listener.is_none()).finish()
    }
}
