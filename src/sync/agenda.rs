//! Which of a task's many futures are worth a poll, so that it need not poll them all.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use super::monitor::Monitor;

/// It lists each index once, oldest first. What an index stood for may have gone since.
#[derive(Clone)]
pub(crate) struct Agenda(Arc<Monitor<State>>);

#[derive(Default)]
struct State {
    order: VecDeque<usize>,
    is_listed: Vec<bool>,
    waker: Option<Waker>,
}

impl State {
    fn list(&mut self, index: usize) {
        if self.is_listed.len() <= index {
            self.is_listed.resize(index + 1, false);
        }
        if !mem::replace(&mut self.is_listed[index], true) {
            self.order.push_back(index);
        }
    }
}

impl Agenda {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Monitor::new(State::default())))
    }

    /// A waker that lists `index`, and wakes the task.
    pub(crate) fn bell(&self, index: usize) -> Waker {
        Arc::new(Bell { agenda: Arc::downgrade(&self.0), index }).into()
    }

    /// Lists `index`, for the task itself, and so wakes nobody.
    pub(crate) fn list(&self, index: usize) {
        self.0.with(|state, _| state.list(index));
    }

    /// Does what the bell of `index` would.
    #[cfg(feature = "capi")]
    pub(crate) fn ring(&self, index: usize) {
        ring(&self.0, index);
    }

    pub(crate) fn len(&self) -> usize {
        self.0.read(|state| state.order.len())
    }

    /// Has the next bell wake `waker`, and says how many are listed already.
    pub(crate) fn listen(&self, waker: &Waker) -> usize {
        self.0.with(|state, later| {
            if !state.waker.as_ref().is_some_and(|known| known.will_wake(waker)) {
                later.discard(state.waker.replace(waker.clone()));
            }
            state.order.len()
        })
    }

    pub(crate) fn next(&self) -> Option<usize> {
        self.0.with(|state, _| {
            state.order.pop_front().inspect(|&index| state.is_listed[index] = false)
        })
    }
}

struct Bell {
    agenda: Weak<Monitor<State>>,
    index: usize,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.agenda.upgrade().inspect(|agenda| ring(agenda, self.index));
    }
}

fn ring(agenda: &Monitor<State>, index: usize) {
    agenda.with(|state, later| {
        state.list(index);
        state.waker.take().into_iter().for_each(|waker| later.wake(waker));
    });
}
