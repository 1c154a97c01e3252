//! The resolve-once cell behind every request and every [`Promise`](crate::Promise).
//!
//! Values and wakers are dropped, and wakers woken, only after the cell's lock is released.

use std::mem;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use crate::lock::lock;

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
    state: Mutex<State<T>>,
    /// Gets a value that nobody takes.
    discard: fn(T),
}

/// The half that gives the value.
pub(crate) struct Resolver<T>(Arc<Cell<T>>);

/// The half that waits for it.
pub(crate) struct Pending<T>(Arc<Cell<T>>);

pub(crate) fn pair<T>() -> (Resolver<T>, Pending<T>) {
    pair_discarding(drop)
}

pub(crate) fn pair_discarding<T>(discard: fn(T)) -> (Resolver<T>, Pending<T>) {
    let cell = Arc::new(Cell { state: Mutex::new(State::Waiting(None)), discard });
    (Resolver(Arc::clone(&cell)), Pending(cell))
}

impl<T> Resolver<T> {
    /// Stores the first value, and gives later ones back.
    pub(crate) fn try_resolve(&self, value: T) -> Result<(), T> {
        let mut state = lock(&self.0.state);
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
        !matches!(*lock(&self.0.state), State::Waiting(_) | State::Ignored { resolved: false })
    }

    /// Whether the receiver was dropped without taking a value.
    pub(crate) fn is_ignored(&self) -> bool {
        matches!(*lock(&self.0.state), State::Ignored { .. })
    }
}

impl<T> Pending<T> {
    pub(crate) fn is_resolved(&self) -> bool {
        !matches!(*lock(&self.0.state), State::Waiting(_))
    }
}

impl<T> Future for Pending<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let mut state = lock(&self.0.state);
        if let State::Waiting(waker) = &mut *state {
            if !waker.as_ref().is_some_and(|old| old.will_wake(cx.waker())) {
                let _replaced = waker.replace(cx.waker().clone());
                drop(state);
            }
            return Poll::Pending;
        }
        match mem::replace(&mut *state, State::Taken) {
            State::Ready(value) => Poll::Ready(value),
            _ => panic!("a Task was polled after it finished"),
        }
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        if !matches!(*state, State::Taken) {
            let resolved = matches!(*state, State::Ready(_));
            let contents = mem::replace(&mut *state, State::Ignored { resolved });
            drop(state);
            if let State::Ready(value) = contents {
                (self.0.discard)(value);
            }
        }
    }
}

impl<T> Clone for Resolver<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}
