//! The resolve-once cell behind every request and every [`Promise`](crate::Promise).
//!
//! Values and wakers are dropped, and wakers woken, only after the cell's lock is released.

use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::atomic::{AtomicUsize, Ordering};
use crate::lock::BriefLock;

enum State<T> {
    Waiting(Option<Waker>),
    Ready(T),
    Taken,
    /// The receiver went away without the value.
    Ignored {
        resolved: bool,
    },
}

struct Cell<T> {
    state: BriefLock<State<T>>,
    /// For a [`Promise`](crate::Promise): how many of its clones may still resolve it.
    owners: AtomicUsize,
    /// Gets a value that nobody takes.
    discard: fn(T),
}

/// The half that gives the value.
pub(crate) struct Resolver<T>(Arc<Cell<T>>);

/// The half that waits for it. It lets go of the cell once it has the value.
pub(crate) struct Pending<T>(Option<Arc<Cell<T>>>);

pub(crate) fn pair<T>() -> (Resolver<T>, Pending<T>) {
    pair_discarding(drop)
}

pub(crate) fn pair_discarding<T>(discard: fn(T)) -> (Resolver<T>, Pending<T>) {
    let cell =
        Arc::new(Cell { state: BriefLock::new(State::Waiting(None)), owners: 1.into(), discard });
    (Resolver(Arc::clone(&cell)), Pending(Some(cell)))
}

impl<T> Resolver<T> {
    /// Stores the first value, and gives later ones back.
    pub(crate) fn try_resolve(&self, value: T) -> Result<(), T> {
        let mut state = self.0.state.lock();
        match &mut *state {
            State::Waiting(waker) => {
                let waker = waker.take();
                *state = State::Ready(value);
                drop(state);
                if let Some(waker) = waker {
                    crate::waiters::wake(waker);
                }
                Ok(())
            }
            State::Ignored { resolved } if !*resolved => {
                *resolved = true;
                drop(state);
                (self.0.discard)(value);
                Ok(())
            }
            _ => Err(value),
        }
    }

    pub(crate) fn resolve(&self, value: T) {
        let _late = self.try_resolve(value);
    }

    pub(crate) fn is_resolved(&self) -> bool {
        !matches!(*self.0.state.lock(), State::Waiting(_) | State::Ignored { resolved: false })
    }

    pub(crate) fn add_owner(&self) {
        self.0.owners.fetch_add(1, Ordering::Relaxed);
    }

    /// Says whether that was the last.
    pub(crate) fn remove_owner(&self) -> bool {
        self.0.owners.fetch_sub(1, Ordering::AcqRel) == 1
    }

    /// Whether the receiver was dropped without taking a value.
    pub(crate) fn is_ignored(&self) -> bool {
        matches!(*self.0.state.lock(), State::Ignored { .. })
    }
}

impl<T> Pending<T> {
    pub(crate) fn is_resolved(&self) -> bool {
        self.0.as_ref().is_none_or(|cell| !matches!(*cell.state.lock(), State::Waiting(_)))
    }
}

impl<T> Future for Pending<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let mut state = self.0.as_ref().expect("a Task was polled after it finished").state.lock();
        if let State::Waiting(waker) = &mut *state {
            if !waker.as_ref().is_some_and(|old| old.will_wake(cx.waker())) {
                let _replaced = waker.replace(cx.waker().clone());
                drop(state);
            }
            return Poll::Pending;
        }
        let State::Ready(value) = mem::replace(&mut *state, State::Taken) else {
            unreachable!("only this half takes or ignores the value")
        };
        drop(state);
        self.0 = None;
        Poll::Ready(value)
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        let Some(cell) = &self.0 else { return };
        let mut state = cell.state.lock();
        let resolved = matches!(*state, State::Ready(_));
        let contents = mem::replace(&mut *state, State::Ignored { resolved });
        drop(state);
        if let State::Ready(value) = contents {
            (cell.discard)(value);
        }
    }
}

impl<T> Clone for Resolver<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}
