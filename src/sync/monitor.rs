//! The state of one primitive behind its lock, with wakers kept from running under that lock.

use std::future::poll_fn;
use std::mem::ManuallyDrop;
use std::task::{Poll, Waker};

use crate::lock::BriefLock;
use crate::waiters::{Place, Waiters, Wakers};

pub(crate) struct Monitor<S>(BriefLock<S>);

/// What is done once the lock has been released.
#[derive(Default)]
pub(crate) struct Later {
    woken: Wakers,
    stale: Option<Waker>,
}

impl Later {
    #[inline]
    pub(crate) fn wake(&mut self, waker: Waker) {
        self.woken.push(waker);
    }

    #[inline]
    pub(crate) fn wake_all(&mut self, waiters: &mut Waiters) {
        if !waiters.is_empty() {
            waiters.take().for_each(|waker| self.wake(waker));
        }
    }

    /// Drops the caller's own earlier waker, of which there is at most one.
    #[inline]
    pub(crate) fn discard(&mut self, waker: Option<Waker>) {
        if waker.is_some() {
            debug_assert!(self.stale.is_none());
            self.stale = waker;
        }
    }

    /// Leaves it empty, and owning nothing.
    #[inline(always)]
    pub(crate) fn run(&mut self) {
        if !self.woken.is_unused() {
            std::mem::take(&mut self.woken).wake();
        }
        self.stale = None;
    }

    /// Keeps `place` among `waiters` for as long as there is no `outcome`.
    #[inline]
    pub(crate) fn wait_unless<T>(
        &mut self,
        outcome: Option<T>,
        waiters: &mut Waiters,
        place: &mut Option<Place>,
        waker: &Waker,
    ) -> Poll<T> {
        self.discard(match outcome {
            Some(_) => waiters.remove(place),
            None => waiters.enlist(place, waker),
        });
        outcome.map_or(Poll::Pending, Poll::Ready)
    }
}

/// An empty `Later` owns nothing, so the usual case needs no destructor.
struct RunsLater(ManuallyDrop<Later>);

impl Drop for RunsLater {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.run();
    }
}

impl<S> Monitor<S> {
    pub(crate) const fn new(state: S) -> Self {
        Self(BriefLock::new(state))
    }

    /// Runs `change` under the lock. It must not drop a user's value, but return it.
    #[inline]
    pub(crate) fn with<R>(&self, change: impl FnOnce(&mut S, &mut Later) -> R) -> R {
        // A guard, so that the outcome is written once, straight to where the caller wants it.
        let mut later = RunsLater(ManuallyDrop::default());
        self.with_later(&mut later.0, change)
    }

    /// Like [`with`](Self::with), for a caller that wakes for several monitors at once.
    #[inline]
    pub(crate) fn with_later<R>(
        &self,
        later: &mut Later,
        change: impl FnOnce(&mut S, &mut Later) -> R,
    ) -> R {
        let mut state = self.0.lock();
        change(&mut state, later)
    }

    #[inline]
    pub(crate) fn read<R>(&self, look: impl FnOnce(&S) -> R) -> R {
        look(&self.0.lock())
    }

    /// Waits among `waiters`, who are all woken together, until `check` gives something.
    #[inline]
    pub(crate) fn until<T>(
        &self,
        waiters: fn(&mut S) -> &mut Waiters,
        mut check: impl FnMut(&mut S, &mut Later) -> Option<T>,
    ) -> impl Future<Output = T> {
        let mut stay = Stay { monitor: self, waiters, place: None };
        poll_fn(move |cx| {
            let Stay { monitor, waiters, place } = stay.whole();
            monitor.with(|state, later| {
                let outcome = check(state, later);
                later.wait_unless(outcome, waiters(state), place, cx.waker())
            })
        })
    }
}

struct Stay<'a, S> {
    monitor: &'a Monitor<S>,
    waiters: fn(&mut S) -> &mut Waiters,
    place: Option<Place>,
}

impl<S> Stay<'_, S> {
    /// Makes a closure capture all of it, destructor included.
    fn whole(&mut self) -> &mut Self {
        self
    }
}

impl<S> Drop for Stay<'_, S> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_some() {
            let Self { monitor, waiters, place } = self;
            monitor.with(|state, later| later.discard(waiters(state).remove(place)));
        }
    }
}
