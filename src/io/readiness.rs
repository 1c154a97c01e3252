//! Whether a descriptor is worth reading, who waits for that, and whether libuv is watching it.
//!
//! libuv reports a readable descriptor in every turn. So wrongly believing it unreadable costs one
//! turn, and cannot lose a wake-up as long as somebody who waits has it watched.

use crate::runtime::choice;
use crate::uv::{Held, Interest};
use crate::waiters::Waiters;

pub(super) struct Readiness {
    pub(super) waiters: Waiters,
    pub(super) ready: bool,
    watched: bool,
}

impl Readiness {
    /// Starts out ready, so that libuv hears of the descriptor only once a call would block.
    pub(super) fn new() -> Self {
        Self { waiters: Waiters::default(), ready: true, watched: false }
    }

    /// A caller that will not wait cannot afford that turn.
    #[inline]
    pub(super) fn is_worth_trying(&self) -> bool {
        self.ready || choice::is_last_try()
    }

    /// For a waiter that has enlisted: whether it must start the watch, after unlocking.
    #[inline]
    pub(super) fn claim_watch(&mut self) -> bool {
        !std::mem::replace(&mut self.watched, true)
    }

    /// Takes in libuv's report. The watch stays on, which is free, until a report finds that
    /// nobody has acted on the one before.
    #[inline]
    pub(super) fn report(&mut self, held: &Held) -> Interest {
        let was_ready = std::mem::replace(&mut self.ready, true);
        self.waiters.take().for_each(|waker| held.wake_later(waker));
        self.watched = !was_ready;
        if self.watched { Interest::Keep } else { Interest::Stop }
    }
}
