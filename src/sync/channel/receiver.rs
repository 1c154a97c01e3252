//! The receiving end.

use std::error::Error;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_core::{FusedStream, Stream};

use super::state::State;
use crate::runtime::{self, budget};
use crate::sync::line::Ticket;
use crate::sync::monitor::Monitor;
use crate::waiters::Place;

/// The receiving end of a [channel](super). Its clones share the values between them, and dropping
/// the last one closes the channel.
///
/// It is also a [`Stream`]. A value wakes one waiting [`recv`](Self::recv), but every idle stream,
/// so a large pool of workers should use `recv`.
pub struct Receiver<T> {
    pub(super) channel: Arc<Monitor<State<T>>>,
    /// Where it waits as a stream.
    pub(super) place: Option<Place>,
}

/// Why [`Receiver::try_recv`] gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryRecvError {
    /// There is none yet.
    Empty,
    /// The channel is closed, and there will be no more.
    Closed,
}

/// The iterator of [`Receiver::iter`].
#[derive(Debug)]
pub struct Iter<'a, T>(&'a Receiver<T>);

/// Like [`Iter`], but owns its receiver.
#[derive(Debug)]
pub struct IntoIter<T>(Receiver<T>);

impl<T> Receiver<T> {
    /// Waits for a value. `None` means that the channel is closed and empty.
    ///
    /// # Cancel safety
    ///
    /// Dropping it takes no value. If it had been woken for one, the next receiver is.
    #[inline]
    pub fn recv(&self) -> impl Future<Output = Option<T>> {
        let mut wait = Wait { receiver: self, ticket: None };
        poll_fn(move |cx| wait.poll(cx))
    }

    /// Takes a value if there is one now.
    ///
    /// On a rendezvous that is the value of a waiting sender. A sender that is in a `select!`, a
    /// race, a timeout or `Context::run` is only told to go ahead, and a later call gets its value.
    ///
    /// # Errors
    ///
    /// If there is none.
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.channel.with(State::try_recv).ok_or(TryRecvError::Empty)?.ok_or(TryRecvError::Closed)
    }

    /// Like [`recv`](Self::recv), but blocks this thread as [`Task::wait`](crate::Task::wait) does.
    #[inline]
    pub fn recv_blocking(&self) -> Option<T> {
        let attempt = || self.channel.with(State::try_recv);
        attempt()
            .or_else(|| runtime::try_for_a_moment(attempt))
            .unwrap_or_else(|| runtime::wait(self.recv()))
    }

    /// [Blocks](Self::recv_blocking) for each value, until the channel is closed and empty.
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }
}

struct Wait<'a, T> {
    receiver: &'a Receiver<T>,
    ticket: Option<Ticket>,
}

impl<T> Wait<'_, T> {
    #[inline]
    fn poll(&mut self, cx: &Context<'_>) -> Poll<Option<T>> {
        ready!(budget::poll_spend_little(cx));
        let Self { receiver, ticket } = self;
        receiver.channel.with(|state, later| state.poll_recv(ticket, cx.waker(), later))
    }
}

impl<T> Drop for Wait<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.receiver.channel.with(|state, later| state.stop_receiving(ticket, later));
        }
    }
}

impl<T> Stream for Receiver<T> {
    type Item = T;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        ready!(budget::poll_spend_little(cx));
        let Self { channel, place } = self.get_mut();
        channel.with(|state, later| state.poll_next(place, cx.waker(), later))
    }
}

impl<T> FusedStream for Receiver<T> {
    fn is_terminated(&self) -> bool {
        self.channel.read(|state| state.is_closed && state.len() == 0)
    }
}

impl<T> Iterator for Iter<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.recv_blocking()
    }
}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> Iterator for IntoIter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.recv_blocking()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        self.channel.with(|state, _| state.receiver_count += 1);
        Self { channel: Arc::clone(&self.channel), place: None }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        // A value may hold a promise that somebody waits for, so it cannot stay until the senders
        // go.
        let _unreceived = self.channel.with(|state, later| {
            later.discard(state.streams.remove(&mut self.place));
            state.receiver_count -= 1;
            (state.receiver_count == 0).then(|| {
                state.close(later);
                state.take_all()
            })
        });
    }
}

impl fmt::Display for TryRecvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Empty => "the channel is empty",
            Self::Closed => "the channel is closed and empty",
        })
    }
}

impl Error for TryRecvError {}
