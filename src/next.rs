//! Makes a `Stream` of a handle that has a wait for its next item.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The wait in progress, as a field of the handle. Each clone of the handle has its own.
pub(crate) struct Next<T>(Option<Pin<Box<dyn Future<Output = T> + Send + Sync>>>);

impl<T> Next<T> {
    pub(crate) const fn new() -> Self {
        Self(None)
    }

    /// Polls the wait in `handle`'s `field`, after starting one on a clone if there is none.
    pub(crate) fn poll<H: Clone + Unpin, F: Future<Output = T> + Send + Sync + 'static>(
        handle: Pin<&mut H>,
        cx: &mut Context<'_>,
        field: fn(&mut H) -> &mut Self,
        start: impl FnOnce(H) -> F,
    ) -> Poll<T> {
        let handle = handle.get_mut();
        let wait = field(handle).0.take().unwrap_or_else(|| Box::pin(start(handle.clone())));
        let item = ready!(field(handle).0.insert(wait).as_mut().poll(cx));
        field(handle).0 = None;
        Poll::Ready(item)
    }
}

impl<T> Clone for Next<T> {
    fn clone(&self) -> Self {
        Self::new()
    }
}

// The wait is one of the crate's own, which keep their state in the handle.
impl<T> UnwindSafe for Next<T> {}
impl<T> RefUnwindSafe for Next<T> {}
