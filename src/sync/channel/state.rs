//! What a channel does under its lock.
//!
//! A value moves only in a poll that then returns `Ready`, so a wait that is dropped has had no
//! effect. Calling a sender reserves room for it, and calling a receiver tells it to look; if
//! either is dropped, the next is called.
//!
//! A rendezvous has as much room as it has waiting receivers. There is one shortcut: a sender that
//! is not in a select leaves its value in the line, so that a receiver need not wait for its poll.

use std::collections::VecDeque;
use std::mem;
use std::task::{Poll, Waker};

use super::{SendError, TrySendError};
use crate::runtime::choice;
use crate::sync::line::{Line, Ticket};
use crate::sync::monitor::Later;
use crate::waiters::{Place, Waiters};

/// An empty channel keeps a buffer of up to this many bytes.
const KEPT_BYTES: usize = 64 << 10;

pub(super) struct State<T> {
    values: VecDeque<T>,
    pub(super) capacity: usize,
    /// Room that is promised to called senders and to permits. Meaningless once closed.
    reserved: usize,
    pub(super) is_closed: bool,
    senders: Line<Offer<T>>,
    receivers: Line<()>,
    /// Receivers polled as streams. Nothing says when one stops caring, so all are woken at once.
    pub(super) streams: Waiters,
    pub(super) awaiting_close: Waiters,
    pub(super) sender_count: usize,
    pub(super) receiver_count: usize,
}

/// What a waiting sender has left in the line.
pub(super) enum Offer<T> {
    Nothing,
    Value(T),
    Taken,
}

/// How a sender's wait ended.
enum Turn {
    Room,
    Taken,
    Closed,
}

impl<T> State<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            values: VecDeque::new(),
            capacity,
            reserved: 0,
            is_closed: false,
            senders: Line::new(),
            receivers: Line::new(),
            streams: Waiters::new(),
            awaiting_close: Waiters::new(),
            sender_count: 1,
            receiver_count: 1,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    pub(super) fn close(&mut self, later: &mut Later) -> bool {
        self.senders.call_all(later);
        self.receivers.call_all(later);
        later.wake_all(&mut self.streams);
        later.wake_all(&mut self.awaiting_close);
        !mem::replace(&mut self.is_closed, true)
    }

    pub(super) fn take_all(&mut self) -> VecDeque<T> {
        mem::take(&mut self.values)
    }

    /// Never while a sender waits: [`admit`](Self::admit) follows whatever makes room.
    #[inline]
    fn has_room(&self) -> bool {
        let limit = match self.capacity {
            0 => self.receivers.len() + self.streams.len(),
            capacity => capacity,
        };
        self.values.len() + self.reserved < limit
    }

    #[inline]
    fn admit(&mut self, later: &mut Later) {
        while self.senders.has_uncalled() && self.has_room() {
            self.reserved += 1;
            self.senders.call(later);
        }
    }

    #[inline]
    fn push(&mut self, value: T, later: &mut Later) {
        self.values.push_back(value);
        self.call_receiver(later);
    }

    #[inline]
    fn call_receiver(&mut self, later: &mut Later) {
        if !self.receivers.call(later) {
            later.wake_all(&mut self.streams);
        }
    }
}

/// Sending.
impl<T> State<T> {
    #[inline]
    pub(super) fn try_send(&mut self, value: T, later: &mut Later) -> Result<(), TrySendError<T>> {
        if self.is_closed {
            return Err(TrySendError::Closed(value));
        }
        if !self.has_room() {
            return Err(TrySendError::Full(value));
        }
        self.push(value, later);
        Ok(())
    }

    #[inline]
    pub(super) fn poll_send(
        &mut self,
        value: &mut Option<T>,
        ticket: &mut Option<Ticket>,
        waker: &Waker,
        later: &mut Later,
    ) -> Poll<Result<(), SendError<T>>> {
        self.poll_turn(value, ticket, waker, later).map(|turn| {
            match (turn, value.take()) {
                (Turn::Room, Some(value)) => self.push(value, later),
                (Turn::Closed, Some(value)) => return Err(SendError(value)),
                _ => {}
            }
            Ok(())
        })
    }

    pub(super) fn poll_reserve(
        &mut self,
        ticket: &mut Option<Ticket>,
        waker: &Waker,
        later: &mut Later,
    ) -> Poll<Result<(), SendError<()>>> {
        self.poll_turn(&mut None, ticket, waker, later).map(|turn| match turn {
            Turn::Closed => Err(SendError(())),
            Turn::Room | Turn::Taken => {
                self.reserved += 1;
                Ok(())
            }
        })
    }

    #[inline]
    fn poll_turn(
        &mut self,
        value: &mut Option<T>,
        ticket: &mut Option<Ticket>,
        waker: &Waker,
        later: &mut Later,
    ) -> Poll<Turn> {
        if let Some(called) = ticket.take_if(|ticket| self.senders.is_called(ticket)) {
            match self.senders.leave(called, later).0 {
                Offer::Taken => return Poll::Ready(Turn::Taken),
                Offer::Value(offered) => *value = Some(offered),
                Offer::Nothing => {}
            }
            self.reserved -= usize::from(!self.is_closed);
        } else if let Some(ticket) = ticket {
            self.senders.stay(ticket, waker, later);
            return Poll::Pending;
        } else if !self.is_closed && !self.has_room() {
            let waker = waker.clone();
            let offer = value.take_if(|_| self.capacity == 0 && !choice::is_rivalled());
            *ticket = Some(self.senders.join(waker, offer.map_or(Offer::Nothing, Offer::Value)));
            return Poll::Pending;
        }
        Poll::Ready(if self.is_closed { Turn::Closed } else { Turn::Room })
    }

    pub(super) fn stop_sending(&mut self, ticket: Ticket, later: &mut Later) -> Offer<T> {
        let (offer, was_called) = self.senders.leave(ticket, later);
        if was_called && !matches!(offer, Offer::Taken) {
            self.unreserve(later);
        }
        offer
    }

    pub(super) fn send_reserved(
        &mut self,
        value: T,
        later: &mut Later,
    ) -> Result<(), SendError<T>> {
        if self.is_closed {
            return Err(SendError(value));
        }
        self.reserved -= 1;
        self.push(value, later);
        Ok(())
    }

    pub(super) fn unreserve(&mut self, later: &mut Later) {
        self.reserved -= usize::from(!self.is_closed);
        self.admit(later);
    }
}

/// Receiving. `Some(None)` is the end of the channel.
impl<T> State<T> {
    /// A receiver that `has_waited` has made room, which a sender has been or will be called for.
    #[inline]
    fn next(&mut self, has_waited: bool, later: &mut Later) -> Option<Option<T>> {
        if let Some(value) = self.values.pop_front() {
            if self.values.is_empty() && self.is_oversized() {
                self.values = VecDeque::new();
            }
            return Some(Some(value));
        }
        if !has_waited
            && let Some(offer @ Offer::Value(_)) = self.senders.front()
            && let Offer::Value(value) = mem::replace(offer, Offer::Taken)
        {
            self.senders.call(later);
            return Some(Some(value));
        }
        self.is_closed.then_some(None)
    }

    #[inline]
    pub(super) fn try_recv(&mut self, later: &mut Later) -> Option<Option<T>> {
        let next = self.next(false, later);
        // A sender that is in a select must hand its value over itself, for a later try.
        if next.is_none() && self.reserved == 0 && self.senders.call(later) {
            self.reserved += 1;
        }
        self.admit(later);
        next
    }

    /// Takes the next value, or stands in line for one.
    #[inline]
    pub(super) fn poll_recv(
        &mut self,
        ticket: &mut Option<Ticket>,
        waker: &Waker,
        later: &mut Later,
    ) -> Poll<Option<T>> {
        // With nothing to do afterwards, the value goes straight to the caller, and is not copied.
        if !(self.values.is_empty() || self.senders.has_uncalled() || self.is_oversized()) {
            ticket.take().map(|ticket| self.receivers.leave(ticket, later));
            return Poll::Ready(self.values.pop_front());
        }
        let next = self.next(ticket.is_some(), later);
        match (&next, &*ticket) {
            (Some(_), _) => _ = ticket.take().map(|ticket| self.receivers.leave(ticket, later)),
            (None, Some(ticket)) => self.receivers.stay(ticket, waker, later),
            (None, None) => *ticket = Some(self.receivers.join(waker.clone(), ())),
        }
        self.admit(later);
        next.map_or(Poll::Pending, Poll::Ready)
    }

    #[inline]
    fn is_oversized(&self) -> bool {
        self.values.capacity().saturating_mul(size_of::<T>()) > KEPT_BYTES
    }

    pub(super) fn stop_receiving(&mut self, ticket: Ticket, later: &mut Later) {
        let ((), was_called) = self.receivers.leave(ticket, later);
        if was_called && !self.values.is_empty() {
            self.call_receiver(later);
        }
    }

    #[inline]
    pub(super) fn poll_next(
        &mut self,
        place: &mut Option<Place>,
        waker: &Waker,
        later: &mut Later,
    ) -> Poll<Option<T>> {
        let next = self.next(place.is_some(), later);
        let poll = later.wait_unless(next, &mut self.streams, place, waker);
        self.admit(later);
        poll
    }
}
