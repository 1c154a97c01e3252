//! The sending end.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use super::state::State;
use super::{SendError, TrySendError};
use crate::runtime::{self, budget};
use crate::sync::line::Ticket;
use crate::sync::monitor::Monitor;

/// The sending end of a [channel](super). Dropping the last clone closes it.
pub struct Sender<T> {
    pub(super) channel: Arc<Monitor<State<T>>>,
}

/// Room for one value, from [`Sender::reserve`]. Dropping it gives the room back.
#[must_use = "dropping a permit gives its room back"]
pub struct Permit<'a, T>(&'a Sender<T>);

impl<T> Sender<T> {
    /// Waits for room, and sends `value`.
    ///
    /// # Errors
    ///
    /// If the channel is closed, or closes meanwhile. The error holds the value.
    ///
    /// # Cancel safety
    ///
    /// If it loses a [`select!`](crate::select), a race or a timeout, the value is not sent, and is
    /// dropped; use [`reserve`](Self::reserve) to keep it. Only on a rendezvous, and only if it is
    /// dropped in some other way, may a receiver have just taken the value.
    #[inline]
    pub fn send(&self, value: T) -> impl Future<Output = Result<(), SendError<T>>> {
        let mut wait = Wait { sender: self, value: Some(value), ticket: None };
        poll_fn(move |cx| wait.poll_send(cx))
    }

    /// Sends `value` if there is room now: on a rendezvous, if a receiver is waiting.
    ///
    /// # Errors
    ///
    /// If the channel is full or closed. The error holds the value.
    #[inline]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        self.channel.with(|state, later| state.try_send(value, later))
    }

    /// Like [`send`](Self::send), but blocks this thread as [`Task::wait`](crate::Task::wait) does.
    ///
    /// # Errors
    ///
    /// If the channel is closed, or closes meanwhile. The error holds the value.
    #[inline]
    pub fn send_blocking(&self, value: T) -> Result<(), SendError<T>> {
        self.try_send(value).or_else(|error| error.or_wait(|value| self.block_for_room(value)))
    }

    fn block_for_room(&self, value: T) -> Result<(), SendError<T>> {
        let mut unsent = Some(value);
        runtime::try_for_a_moment(|| {
            unsent = self.try_send(unsent.take()?).err().map(TrySendError::into_inner);
            unsent.is_none().then_some(())
        });
        unsent.map_or(Ok(()), |value| runtime::wait(self.send(value)))
    }

    /// Waits for room for one value, which can then be made and sent without a wait.
    ///
    /// # Errors
    ///
    /// If the channel is closed, or closes meanwhile.
    ///
    /// # Cancel safety
    ///
    /// Dropping it loses its turn and nothing else.
    pub fn reserve(&self) -> impl Future<Output = Result<Permit<'_, T>, SendError<()>>> {
        let mut wait = Wait { sender: self, value: None, ticket: None };
        poll_fn(move |cx| wait.poll_reserve(cx))
    }

    /// Waits until the channel is closed, as when the last receiver has gone.
    ///
    /// # Cancel safety
    ///
    /// It has no effect to lose.
    pub async fn closed(&self) {
        poll_fn(|cx| budget::poll_spend_little(cx)).await;
        let check = |state: &mut State<T>, _: &mut _| state.is_closed.then_some(());
        self.channel.until(|state| &mut state.awaiting_close, check).await;
    }
}

impl<T> Permit<'_, T> {
    /// Sends `value`.
    ///
    /// # Errors
    ///
    /// If the channel has been closed since. The error holds the value.
    pub fn send(self, value: T) -> Result<(), SendError<T>> {
        let sender = mem::ManuallyDrop::new(self).0;
        sender.channel.with(|state, later| state.send_reserved(value, later))
    }
}

impl<T> Drop for Permit<'_, T> {
    fn drop(&mut self) {
        self.0.channel.with(State::unreserve);
    }
}

impl<T> fmt::Debug for Permit<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Permit").field(self.0).finish()
    }
}

struct Wait<'a, T> {
    sender: &'a Sender<T>,
    value: Option<T>,
    ticket: Option<Ticket>,
}

impl<'a, T> Wait<'a, T> {
    #[inline]
    fn poll_send(&mut self, cx: &Context<'_>) -> Poll<Result<(), SendError<T>>> {
        let Self { sender, value, ticket } = self;
        assert!(value.is_some() || ticket.is_some(), "a send was polled after it finished");
        ready!(budget::poll_spend_little(cx));
        sender.channel.with(|state, later| state.poll_send(value, ticket, cx.waker(), later))
    }

    fn poll_reserve(&mut self, cx: &Context<'_>) -> Poll<Result<Permit<'a, T>, SendError<()>>> {
        ready!(budget::poll_spend_little(cx));
        let Self { sender, ticket, .. } = self;
        let poll =
            sender.channel.with(|state, later| state.poll_reserve(ticket, cx.waker(), later));
        poll.map_ok(|()| Permit(self.sender))
    }
}

// The value is moved, never pinned.
impl<T> Unpin for Wait<'_, T> {}

impl<T> Drop for Wait<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            let _offer = self.sender.channel.with(|state, later| state.stop_sending(ticket, later));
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
