//! The sending end.

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::parcel::Parcel;
use super::state::State;
use super::{Receiver, SendError, TrySendError};
use crate::runtime::{self, budget};
use crate::sync::line::Ticket;
use crate::sync::monitor::Monitor;

/// The sending end of a [broadcast](super). Dropping the last clone closes it.
pub struct Sender<T> {
    pub(super) channel: Arc<Monitor<State<T>>>,
}

impl<T: Clone> Sender<T> {
    /// Sends `value` to all receivers, and gives their number. With none, it drops the value and
    /// gives 0. On a [`bounded`](super::bounded) broadcast it first waits its turn for room.
    ///
    /// # Errors
    ///
    /// If the broadcast is closed, or closes meanwhile. The error holds the value.
    ///
    /// # Cancel safety
    ///
    /// Dropping it drops the value, which no receiver sees.
    #[inline]
    pub fn send(&self, value: T) -> impl Future<Output = Result<usize, SendError<T>>> {
        let mut wait = Wait { sender: self, value: Some(Parcel::new(value)), ticket: None };
        poll_fn(move |cx| wait.poll(cx))
    }

    /// Like [`send`](Self::send), if that needs no wait, as on a [`lossy`](super::lossy) broadcast.
    ///
    /// # Errors
    ///
    /// If the broadcast is full or closed. The error holds the value.
    #[inline]
    pub fn try_send(&self, value: T) -> Result<usize, TrySendError<T>> {
        let value = Parcel::new(value);
        match self.channel.with(|state, later| state.try_send(value, later)) {
            Ok(sent) => Ok(sent.receivers),
            Err(TrySendError::Full(value)) => Err(TrySendError::Full(value.open())),
            Err(closed) => Err(TrySendError::Closed(closed.into_inner().open())),
        }
    }

    /// Like [`send`](Self::send), but blocks this thread as [`Task::wait`](crate::Task::wait) does.
    ///
    /// # Errors
    ///
    /// If the broadcast is closed, or closes meanwhile. The error holds the value.
    pub fn send_blocking(&self, value: T) -> Result<usize, SendError<T>> {
        self.try_send(value).or_else(|error| error.or_wait(|value| runtime::wait(self.send(value))))
    }
}

impl<T> Sender<T> {
    /// A receiver of all that is sent from now on.
    pub fn subscribe(&self) -> Receiver<T> {
        let key = self.channel.with(|state, _| state.subscribe());
        Receiver { channel: Arc::clone(&self.channel), key, place: None }
    }

    /// How many receivers there are.
    pub fn receiver_count(&self) -> usize {
        self.channel.read(State::receiver_count)
    }

    /// Closes the broadcast for all, and says whether it was open.
    pub fn close(&self) -> bool {
        self.channel.with(State::close)
    }

    /// Whether it is closed.
    pub fn is_closed(&self) -> bool {
        self.channel.read(|state| state.is_closed)
    }
}

struct Wait<'a, T> {
    sender: &'a Sender<T>,
    value: Option<Parcel<T>>,
    ticket: Option<Ticket>,
}

impl<T: Clone> Wait<'_, T> {
    #[inline]
    fn poll(&mut self, cx: &Context<'_>) -> Poll<Result<usize, SendError<T>>> {
        let Self { sender, value, ticket } = self;
        assert!(value.is_some(), "a send was polled after it finished");
        ready!(budget::poll_spend_little(cx));
        let poll =
            sender.channel.with(|state, later| state.poll_send(value, ticket, cx.waker(), later));
        poll.map_ok(|sent| sent.receivers).map_err(|error| SendError(error.0.open()))
    }
}

impl<T> Drop for Wait<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.sender.channel.with(|state, later| state.room.give_up(ticket, later));
        }
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.channel.with(|state, _| state.sender_count += 1);
        Self { channel: Arc::clone(&self.channel) }
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.channel.with(|state, later| {
            state.sender_count -= 1;
            if state.sender_count == 0 {
                state.close(later);
            }
        });
    }
}

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender")
            .field("receivers", &self.receiver_count())
            .field("closed", &self.is_closed())
            .finish()
    }
}
