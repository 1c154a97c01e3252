//! What a broadcast does under its lock.

use std::collections::VecDeque;
use std::mem;
use std::task::{Poll, Waker};

use slab::Slab;

use super::parcel::Parcel;
use super::{RecvError, SendError, TrySendError};
use crate::sync::line::Ticket;
use crate::sync::monitor::Later;
use crate::sync::permits::Permits;
use crate::waiters::Waiters;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WhenFull {
    Wait,
    Overwrite,
}

pub(super) struct State<T> {
    /// Only the first can run out of readers, since each receiver reads in order.
    slots: VecDeque<Slot<T>>,
    /// The number of the first slot, counting all that were ever sent.
    first: u64,
    /// The number of the value that each receiver reads next.
    cursors: Slab<u64>,
    capacity: usize,
    when_full: WhenFull,
    /// A permit for each free slot.
    pub(super) room: Permits,
    pub(super) readers: Waiters,
    pub(super) is_closed: bool,
    pub(super) sender_count: usize,
}

struct Slot<T> {
    value: Parcel<T>,
    unread_by: usize,
}

/// A send that was accepted.
pub(super) struct Sent<T> {
    pub(super) receivers: usize,
    /// To be dropped after unlocking: the value if nobody listens, or one that it overwrote.
    _displaced: Option<Parcel<T>>,
}

impl<T> State<T> {
    pub(super) fn new(capacity: usize, when_full: WhenFull) -> Self {
        Self {
            slots: VecDeque::new(),
            first: 0,
            cursors: Slab::new(),
            capacity,
            when_full,
            room: Permits::new(if when_full == WhenFull::Wait { capacity } else { usize::MAX }),
            readers: Waiters::new(),
            is_closed: false,
            sender_count: 1,
        }
    }

    pub(super) fn close(&mut self, later: &mut Later) -> bool {
        // Every waiting sender gets its turn, and finds it closed.
        self.room.add(usize::MAX, later);
        later.wake_all(&mut self.readers);
        !mem::replace(&mut self.is_closed, true)
    }

    pub(super) fn receiver_count(&self) -> usize {
        self.cursors.len()
    }

    #[inline]
    pub(super) fn try_send(
        &mut self,
        value: Parcel<T>,
        later: &mut Later,
    ) -> Result<Sent<T>, TrySendError<Parcel<T>>> {
        match self.is_closed {
            true => Err(TrySendError::Closed(value)),
            false if self.room.try_take(1) => Ok(self.push(value, later)),
            false => Err(TrySendError::Full(value)),
        }
    }

    #[inline]
    pub(super) fn poll_send(
        &mut self,
        value: &mut Option<Parcel<T>>,
        ticket: &mut Option<Ticket>,
        waker: &Waker,
        later: &mut Later,
    ) -> Poll<Result<Sent<T>, SendError<Parcel<T>>>> {
        self.room.poll_take(1, ticket, waker, later).map(|()| {
            let value = value.take().expect("a send was polled after it finished");
            if self.is_closed { Err(SendError(value)) } else { Ok(self.push(value, later)) }
        })
    }

    /// The caller has taken a permit.
    #[inline]
    fn push(&mut self, value: Parcel<T>, later: &mut Later) -> Sent<T> {
        let receivers = self.cursors.len();
        if receivers == 0 {
            self.room.add(1, later);
            return Sent { receivers, _displaced: Some(value) };
        }
        let overwrites = self.when_full == WhenFull::Overwrite && self.slots.len() == self.capacity;
        let _displaced = if overwrites { self.pop(later) } else { None };
        self.slots.push_back(Slot { value, unread_by: receivers });
        later.wake_all(&mut self.readers);
        Sent { receivers, _displaced }
    }

    #[inline]
    fn pop(&mut self, later: &mut Later) -> Option<Parcel<T>> {
        let slot = self.slots.pop_front()?;
        self.first += 1;
        self.room.add(1, later);
        Some(slot.value)
    }

    #[inline]
    pub(super) fn next(
        &mut self,
        key: usize,
        later: &mut Later,
    ) -> Option<Result<Parcel<T>, RecvError>>
    where
        T: Clone,
    {
        let cursor = &mut self.cursors[key];
        let Some(index) = cursor.checked_sub(self.first) else {
            return Some(Err(RecvError::Lagged(self.first - mem::replace(cursor, self.first))));
        };
        let Some(slot) = self.slots.get_mut(index as usize) else {
            return self.is_closed.then_some(Err(RecvError::Closed));
        };
        *cursor += 1;
        slot.unread_by -= 1;
        if slot.unread_by > 0 { Some(Ok(slot.value.clone())) } else { self.pop(later).map(Ok) }
    }

    /// The index of the first slot that `key` has yet to read.
    fn start_of_unread(&self, key: usize) -> usize {
        self.cursors[key].saturating_sub(self.first) as usize
    }

    pub(super) fn unread(&self, key: usize) -> usize {
        self.slots.len() - self.start_of_unread(key)
    }

    pub(super) fn subscribe(&mut self) -> usize {
        self.cursors.insert(self.first + self.slots.len() as u64)
    }

    pub(super) fn subscribe_beside(&mut self, key: usize) -> usize {
        let start = self.start_of_unread(key);
        self.slots.range_mut(start..).for_each(|slot| slot.unread_by += 1);
        self.cursors.insert(self.cursors[key])
    }

    /// Gives the values that only `key` had yet to read.
    pub(super) fn unsubscribe(&mut self, key: usize, later: &mut Later) -> Vec<Parcel<T>> {
        let start = self.start_of_unread(key);
        self.slots.range_mut(start..).for_each(|slot| slot.unread_by -= 1);
        self.cursors.remove(key);
        let mut unwanted = Vec::new();
        while self.slots.front().is_some_and(|slot| slot.unread_by == 0) {
            unwanted.extend(self.pop(later));
        }
        unwanted
    }
}
