//! Waiters who are called one at a time, oldest first.
//!
//! One who has been called keeps its ticket until it leaves. So it can tell, also when it is being
//! dropped, that it holds something that it must use or pass on.

use std::task::Waker;

use slab::Slab;

use super::monitor::Later;

const NOBODY: usize = usize::MAX;

/// An empty line keeps room for this many.
const KEPT_ROOM: usize = 256;

/// Each waiter carries a `P`.
pub(super) struct Line<P> {
    waiters: Slab<Waiter<P>>,
    front: usize,
    back: usize,
}

struct Waiter<P> {
    load: P,
    /// `None` once it has been called, which also unlinks it.
    waker: Option<Waker>,
    ahead: usize,
    behind: usize,
}

#[derive(Debug)]
pub(super) struct Ticket(usize);

impl<P> Line<P> {
    pub(super) const fn new() -> Self {
        Self { waiters: Slab::new(), front: NOBODY, back: NOBODY }
    }

    /// How many hold a ticket, called or not.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.waiters.len()
    }

    /// Whether anybody has yet to be called.
    #[inline]
    pub(super) fn has_uncalled(&self) -> bool {
        self.front != NOBODY
    }

    #[inline]
    pub(super) fn front(&mut self) -> Option<&mut P> {
        self.waiters.get_mut(self.front).map(|waiter| &mut waiter.load)
    }

    #[inline]
    pub(super) fn join(&mut self, waker: Waker, load: P) -> Ticket {
        let waiter = Waiter { load, waker: Some(waker), ahead: self.back, behind: NOBODY };
        let key = self.waiters.insert(waiter);
        self.connect(self.back, key);
        self.back = key;
        Ticket(key)
    }

    #[inline]
    pub(super) fn is_called(&self, ticket: &Ticket) -> bool {
        self.waiters[ticket.0].waker.is_none()
    }

    /// Goes on waiting with `waker`. One who was called in vain returns to the front.
    #[inline]
    pub(super) fn stay(&mut self, ticket: &Ticket, waker: &Waker, later: &mut Later) {
        let held = &mut self.waiters[ticket.0].waker;
        if held.as_ref().is_some_and(|held| held.will_wake(waker)) {
            return;
        }
        match held.replace(waker.clone()) {
            None => {
                self.connect(ticket.0, self.front);
                self.connect(NOBODY, ticket.0);
            }
            replaced => later.discard(replaced),
        }
    }

    /// Calls the one at the front, and says whether there was one.
    #[inline]
    pub(super) fn call(&mut self, later: &mut Later) -> bool {
        let Some(waiter) = self.waiters.get_mut(self.front) else { return false };
        let (waker, behind) = (waiter.waker.take(), waiter.behind);
        self.connect(NOBODY, behind);
        waker.map(|waker| later.wake(waker)).is_some()
    }

    pub(super) fn call_all(&mut self, later: &mut Later) {
        while self.call(later) {}
    }

    /// Gives the load back, and says whether its waiter had been called.
    #[inline]
    pub(super) fn leave(&mut self, ticket: Ticket, later: &mut Later) -> (P, bool) {
        let Waiter { load, waker, ahead, behind } = self.waiters.remove(ticket.0);
        let was_called = waker.is_none();
        if !was_called {
            self.connect(ahead, behind);
            later.discard(waker);
        }
        if self.waiters.capacity() > KEPT_ROOM && self.waiters.is_empty() {
            self.waiters = Slab::new();
        }
        (load, was_called)
    }

    #[inline]
    fn connect(&mut self, ahead: usize, behind: usize) {
        match self.waiters.get_mut(ahead) {
            Some(waiter) => waiter.behind = behind,
            None => self.front = behind,
        }
        match self.waiters.get_mut(behind) {
            Some(waiter) => waiter.ahead = ahead,
            None => self.back = ahead,
        }
    }
}
