//! The receiving end.

use std::error::Error;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_core::Stream;

use super::parcel::Parcel;
use super::state::State;
use crate::runtime::{self, budget};
use crate::sync::monitor::Monitor;
use crate::waiters::Place;

/// One subscription to a [broadcast](super), which ends when it is dropped.
///
/// A clone is another subscription, which starts where this one has got to. As a [`Stream`] it
/// gives what [`recv`](Self::recv) does, and ends in place of [`RecvError::Closed`].
pub struct Receiver<T> {
    pub(super) channel: Arc<Monitor<State<T>>>,
    pub(super) key: usize,
    /// Where it waits as a stream.
    pub(super) place: Option<Place>,
}

/// Why [`Receiver::recv`] gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecvError {
    /// The broadcast is closed, and this receiver has had everything.
    Closed,
    /// It missed this many values of a [`lossy`](super::lossy) broadcast. The next call goes on
    /// with the oldest that is left.
    Lagged(u64),
}

/// Why [`Receiver::try_recv`] gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryRecvError {
    /// There is none yet.
    Empty,
    /// As [`RecvError::Closed`].
    Closed,
    /// As [`RecvError::Lagged`].
    Lagged(u64),
}

impl<T: Clone> Receiver<T> {
    /// Waits for the next value.
    ///
    /// # Errors
    ///
    /// If there will be no more, or if this receiver has missed some.
    ///
    /// # Cancel safety
    ///
    /// Dropping it takes no value.
    #[inline]
    pub fn recv(&self) -> impl Future<Output = Result<T, RecvError>> {
        let mut wait = Wait { receiver: self, place: None };
        poll_fn(move |cx| wait.poll(cx))
    }

    /// Takes the next value if there is one now.
    ///
    /// # Errors
    ///
    /// If there is none, or if this receiver has missed some.
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        match self.next_now() {
            Some(Ok(value)) => Ok(value),
            Some(Err(RecvError::Closed)) => Err(TryRecvError::Closed),
            Some(Err(RecvError::Lagged(missed))) => Err(TryRecvError::Lagged(missed)),
            None => Err(TryRecvError::Empty),
        }
    }

    /// Like [`recv`](Self::recv), but blocks this thread as [`Task::wait`](crate::Task::wait) does.
    ///
    /// # Errors
    ///
    /// If there will be no more, or if this receiver has missed some.
    pub fn recv_blocking(&self) -> Result<T, RecvError> {
        self.next_now().unwrap_or_else(|| runtime::wait(self.recv()))
    }

    #[inline]
    fn next_now(&self) -> Option<Result<T, RecvError>> {
        let next = self.channel.with(|state, later| state.next(self.key, later))?;
        Some(next.map(Parcel::open))
    }
}

impl<T> Receiver<T> {
    /// How many values it can receive without a wait.
    pub fn len(&self) -> usize {
        self.channel.read(|state| state.unread(self.key))
    }

    /// Whether it has had every value so far.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the broadcast is closed. There may still be values to receive.
    pub fn is_closed(&self) -> bool {
        self.channel.read(|state| state.is_closed)
    }
}

#[inline]
fn poll_recv<T: Clone>(
    channel: &Monitor<State<T>>,
    key: usize,
    place: &mut Option<Place>,
    cx: &Context<'_>,
) -> Poll<Result<T, RecvError>> {
    ready!(budget::poll_spend_little(cx));
    // Returning it through the lock in a `Poll` costs a copy that stalls the processor.
    let mut next = None;
    channel.with(|state, later| {
        next = state.next(key, later);
        later.wait_unless(next.as_ref(), &mut state.readers, place, cx.waker()).is_ready()
    });
    next.map_or(Poll::Pending, |next| Poll::Ready(next.map(Parcel::open)))
}

struct Wait<'a, T> {
    receiver: &'a Receiver<T>,
    place: Option<Place>,
}

impl<T: Clone> Wait<'_, T> {
    #[inline]
    fn poll(&mut self, cx: &Context<'_>) -> Poll<Result<T, RecvError>> {
        poll_recv(&self.receiver.channel, self.receiver.key, &mut self.place, cx)
    }
}

impl<T> Drop for Wait<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_some() {
            let Self { receiver, place } = self;
            receiver.channel.with(|state, later| later.discard(state.readers.remove(place)));
        }
    }
}

impl<T: Clone> Stream for Receiver<T> {
    type Item = Result<T, RecvError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { channel, key, place } = self.get_mut();
        let next = ready!(poll_recv(channel, *key, place, cx));
        Poll::Ready(Some(next).filter(|next| !matches!(next, Err(RecvError::Closed))))
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        let key = self.channel.with(|state, _| state.subscribe_beside(self.key));
        Self { channel: Arc::clone(&self.channel), key, place: None }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let _unwanted = self.channel.with(|state, later| {
            later.discard(state.readers.remove(&mut self.place));
            state.unsubscribe(self.key, later)
        });
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver")
            .field("len", &self.len())
            .field("closed", &self.is_closed())
            .finish()
    }
}

impl fmt::Display for RecvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed => f.write_str("the broadcast is closed"),
            Self::Lagged(missed) => write!(f, "the receiver fell behind, and missed {missed}"),
        }
    }
}

impl fmt::Display for TryRecvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Empty => f.write_str("the broadcast has nothing new"),
            Self::Closed => RecvError::Closed.fmt(f),
            Self::Lagged(missed) => RecvError::Lagged(missed).fmt(f),
        }
    }
}

impl Error for RecvError {}

impl Error for TryRecvError {}
