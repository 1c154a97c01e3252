//! Those who wait for one task. Most tasks have only one, who then needs no list.

use std::sync::Arc;
use std::task::{Wake, Waker};

use crate::sync::monitor::Monitor;
use crate::waiters::{Place, Waiters};

pub(super) enum Audience {
    Nobody,
    /// It may have gone since, which costs one needless wake-up.
    One(Waker),
    Many(Arc<List>, Waker),
}

pub(super) struct List(Monitor<Waiters>);

impl Wake for List {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.with(|waiters, later| later.wake_all(waiters));
    }
}

impl Audience {
    /// Gives the waker to poll the task with, which reaches `waker` and all the others.
    #[inline]
    pub(super) fn join<'a>(&'a mut self, place: &mut Option<Place>, waker: &'a Waker) -> &'a Waker {
        match self {
            Self::Nobody if !waker.will_wake(Waker::noop()) => *self = Self::One(waker.clone()),
            Self::One(first) if !first.will_wake(waker) => {
                let mut waiters = Waiters::new();
                drop(waiters.enlist(&mut None, first));
                let list = Arc::new(List(Monitor::new(waiters)));
                *self = Self::Many(Arc::clone(&list), list.into());
            }
            _ => {}
        }
        let Self::Many(list, everybody) = self else { return waker };
        list.0.with(|waiters, later| later.discard(waiters.enlist(place, waker)));
        everybody
    }

    #[inline]
    pub(super) fn leave(&self, place: &mut Option<Place>) {
        if let Self::Many(list, _) = self {
            list.0.with(|waiters, later| later.discard(waiters.remove(place)));
        }
    }

    /// For the one who has just seen the task end.
    #[inline]
    pub(super) fn tell_the_rest(&self, place: &mut Option<Place>) {
        if let Self::Many(..) = self {
            self.leave(place);
            self.wake();
        }
    }

    pub(super) fn wake(&self) {
        if let Self::One(waker) | Self::Many(_, waker) = self {
            waker.wake_by_ref();
        }
    }
}
