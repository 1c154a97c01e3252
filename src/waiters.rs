//! The futures that wait on one handle.
//!
//! A change wakes all of them, so one that is dropped after its wake-up cannot swallow it.
//! Wakers are foreign code: every method hands them back, to be woken or dropped once the
//! caller has released its lock.

use std::mem;
use std::num::NonZeroU32;
use std::task::{Context, Poll, Waker};

use slab::Slab;

use crate::atomic::Mutex;
use crate::lock::lock;
use crate::{fork, hook};

#[derive(Default)]
pub(crate) struct Waiters {
    wakers: Wakers,
    /// How many times the list has been emptied, which voids older places.
    round: u64,
}

/// A future's place in a [`Waiters`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    round: u64,
    /// 1 is `first`; 2 and up are in `others`.
    slot: NonZeroU32,
}

/// Wakers taken out of a [`Waiters`]. One waiter, the usual case, costs no allocation.
#[derive(Default)]
#[must_use = "the waiters hang unless they are woken"]
pub(crate) struct Wakers {
    first: Option<Waker>,
    others: Option<Box<Slab<Waker>>>,
}

impl Waiters {
    pub(crate) const fn new() -> Self {
        Self { wakers: Wakers { first: None, others: None }, round: 0 }
    }

    /// Enlists `waker` at `place`, and returns the waker that it replaces.
    #[inline]
    #[must_use = "drop the old waker after unlocking"]
    pub(crate) fn enlist(&mut self, place: &mut Option<Place>, waker: &Waker) -> Option<Waker> {
        let replaced = self.remove(place);
        let slot = if self.wakers.first.is_none() {
            self.wakers.first = Some(waker.clone());
            1
        } else {
            self.wakers.others.get_or_insert_default().insert(waker.clone()) + 2
        };
        let slot = u32::try_from(slot).ok().and_then(NonZeroU32::new);
        *place = slot.map(|slot| Place { round: self.round, slot });
        replaced
    }

    /// Vacates `place`. Returns `None` if its waker has been woken since it was enlisted.
    #[inline]
    #[must_use = "drop the waker after unlocking"]
    pub(crate) fn remove(&mut self, place: &mut Option<Place>) -> Option<Waker> {
        let place = place.take().filter(|place| place.round == self.round)?;
        match place.slot.get() as usize {
            1 => self.wakers.first.take(),
            slot => self.wakers.others.as_mut()?.try_remove(slot - 2),
        }
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Wakers {
        self.round += 1;
        mem::take(&mut self.wakers)
    }

    pub(crate) fn len(&self) -> usize {
        let Wakers { first, others } = &self.wakers;
        usize::from(first.is_some()) + others.as_ref().map_or(0, |others| others.len())
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.wakers.is_empty()
    }
}

impl Wakers {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_none() && self.others.as_ref().is_none_or(|others| others.is_empty())
    }

    /// Whether it is empty, and owns no memory either.
    #[inline]
    pub(crate) fn is_unused(&self) -> bool {
        self.first.is_none() && self.others.is_none()
    }

    #[inline]
    pub(crate) fn push(&mut self, waker: Waker) {
        match self.first {
            None => self.first = Some(waker),
            Some(_) => _ = self.others.get_or_insert_default().insert(waker),
        }
    }

    #[inline]
    pub(crate) fn for_each(self, mut each: impl FnMut(Waker)) {
        if let Some(first) = self.first {
            each(first);
        }
        if let Some(others) = self.others {
            each_of(others, each);
        }
    }

    #[inline]
    pub(crate) fn wake(self) {
        self.for_each(wake);
    }
}

#[inline(never)]
#[expect(clippy::boxed_local, reason = "freeing the box belongs off the inlined path too")]
fn each_of(mut wakers: Box<Slab<Waker>>, each: impl FnMut(Waker)) {
    wakers.drain().for_each(each);
}

/// Wakes `waker`. If it panics the hook hears, and the caller goes on to its other waiters.
#[inline]
pub(crate) fn wake(waker: Waker) {
    hook::contain(|| waker.wake());
}

/// State behind a lock that futures wait on.
pub(crate) trait Watched {
    fn waiters(&mut self) -> &mut Waiters;
}

/// One future's wait on a [`Watched`] state. Dropping it leaves the list.
pub(crate) struct Watch<'a, S: Watched> {
    state: &'a Mutex<S>,
    place: Option<Place>,
}

impl<'a, S: Watched> Watch<'a, S> {
    pub(crate) fn new(state: &'a Mutex<S>) -> Self {
        Self { state, place: None }
    }

    #[inline(never)]
    fn leave(&mut self) {
        if !fork::is_child() {
            let _waker = lock(self.state).waiters().remove(&mut self.place);
        }
    }

    /// Runs `check` under the lock and, if it gives nothing, enlists before unlocking.
    pub(crate) fn poll<T>(
        &mut self,
        cx: &Context<'_>,
        check: impl FnOnce(&mut S) -> Option<T>,
    ) -> Poll<T> {
        fork::assert_parent();
        let mut state = lock(self.state);
        let outcome = check(&mut state);
        let _replaced = match outcome {
            Some(_) => state.waiters().remove(&mut self.place),
            None => state.waiters().enlist(&mut self.place, cx.waker()),
        };
        drop(state);
        outcome.map_or(Poll::Pending, Poll::Ready)
    }
}

impl<S: Watched> Drop for Watch<'_, S> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_some() {
            self.leave();
        }
    }
}

/// Waits until `check` gives something.
pub(crate) fn until<'a, S: Watched, T>(
    state: &'a Mutex<S>,
    mut check: impl FnMut(&mut S) -> Option<T> + 'a,
) -> impl Future<Output = T> + 'a {
    let mut watch = Watch::new(state);
    std::future::poll_fn(move |cx| watch.poll(cx, &mut check))
}
