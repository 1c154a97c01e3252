//! The name of one callback that is still to come.

use std::marker::PhantomData;

use super::dispatcher;
use super::schedule::{Entry, Schedule};

/// A timer, an immediate, a tick, a [`when`](super::when) or an [`each`](super::each).
///
/// It is only a name: dropping it stops nothing, and once its work is over, its methods do nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    pub(super) index: usize,
    pub(super) id: u64,
    /// It means something only on its own thread.
    thread: PhantomData<*const ()>,
}

impl Handle {
    pub(super) const NONE: Self = Self::new(0, 0);

    pub(super) const fn new(index: usize, id: u64) -> Self {
        Self { index, id, thread: PhantomData }
    }

    /// Sees that it is not called again, and frees its closure, and its future or stream.
    pub fn clear(&self) {
        let _work = update(|schedule| schedule.remove(*self));
    }

    /// Starts a timer's period again from now, and says whether there was a timer. There is none
    /// once a timeout's callback has begun, since that can be called only once.
    pub fn refresh(&self) -> bool {
        update(|schedule| schedule.arm(*self)) == Some(true)
    }

    /// Lets [`run`](super::run) return though this is still to come. It is called if anything else
    /// keeps `run` going.
    pub fn unref(&self) -> Self {
        self.set_ref(false)
    }

    /// Undoes [`unref`](Self::unref). Node calls it `ref`.
    pub fn reref(&self) -> Self {
        self.set_ref(true)
    }

    pub(super) fn set_ref(&self, is_ref: bool) -> Self {
        update(|schedule| schedule.change(*self, |entry| entry.is_ref = is_ref));
        *self
    }

    /// Whether it is still to come, and has not been [`unref`](Self::unref)'d.
    pub fn has_ref(&self) -> bool {
        self.ask(|entry| entry.is_ref)
    }

    /// Whether it is still to come, or will come again.
    pub fn is_active(&self) -> bool {
        self.ask(|_| true)
    }

    /// Stops polling the stream or future of an `each` or a `when`, which then does not keep `run`
    /// going. It does nothing to a timer.
    pub fn pause(&self) {
        let running = dispatcher::current();
        update(|schedule| {
            if schedule.can_pause(*self, running) {
                schedule.change(*self, |entry| entry.is_paused = true);
            }
        });
    }

    /// Undoes [`pause`](Self::pause).
    pub fn resume(&self) {
        if self.ask(|entry| entry.is_paused) {
            update(|schedule| {
                schedule.change(*self, |entry| entry.is_paused = false);
                schedule.agenda.list(self.index);
            });
        }
    }

    fn ask(&self, question: impl FnOnce(&mut Entry) -> bool) -> bool {
        dispatcher::with(|dispatcher| {
            dispatcher.schedule.borrow_mut().get(*self).is_some_and(question)
        }) == Some(true)
    }
}

fn update<T>(change: impl FnOnce(&mut Schedule) -> T) -> Option<T> {
    dispatcher::with(|dispatcher| {
        dispatcher.wake();
        change(&mut dispatcher.schedule.borrow_mut())
    })
}
