//! What the holder of the loop's lock may touch, and the work that it puts off until it lets go.

use std::cell::{Cell, RefCell};
use std::mem;
use std::os::fd::OwnedFd;
use std::task::Waker;

use libuv_sys2::uv_loop_t;

use crate::{hook, waiters};

thread_local! {
    /// An emptied list, kept so that a turn allocates nothing.
    static SPARE: Cell<Vec<Step>> = const { Cell::new(Vec::new()) };
}

enum Step {
    Wake(Waker),
    Run(Box<dyn FnOnce() + Send>),
}

/// The state behind the loop's lock. A reference to it proves that this thread holds the lock.
pub(crate) struct Held {
    pub(super) raw: *mut uv_loop_t,
    /// `/dev/null`, which stands in for a descriptor that is closed while its number is in use.
    pub(super) placeholder: OwnedFd,
    /// While this is not zero, `uv_run` can raise `SIGPIPE`.
    pub(super) writes_in_flight: Cell<usize>,
    steps: RefCell<Vec<Step>>,
}

impl Held {
    pub(super) fn new(raw: *mut uv_loop_t, placeholder: OwnedFd) -> Self {
        Self { raw, placeholder, writes_in_flight: Cell::new(0), steps: RefCell::default() }
    }

    /// Wakes `waker` once the lock is released.
    #[inline]
    pub(crate) fn wake_later(&self, waker: Waker) {
        self.steps.borrow_mut().push(Step::Wake(waker));
    }

    /// Runs `code`, and drops what it owns, once the lock is released.
    pub(super) fn run_later(&self, code: impl FnOnce() + Send + 'static) {
        self.steps.borrow_mut().push(Step::Run(Box::new(code)));
    }

    pub(super) fn has_deferred(&self) -> bool {
        !self.steps.borrow().is_empty()
    }

    pub(super) fn move_deferred(&self, into: &mut Deferred) {
        let mut steps = self.steps.borrow_mut();
        if steps.is_empty() {
            return;
        }
        if into.0.is_empty() {
            into.0 = mem::replace(&mut steps, SPARE.try_with(Cell::take).unwrap_or_default());
        } else {
            into.0.append(&mut steps);
        }
    }
}

/// Wake-ups and destructors that were put off under the lock.
#[derive(Default)]
#[must_use = "waiters hang unless this is run"]
pub(crate) struct Deferred(Vec<Step>);

impl Deferred {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Call it with no lock held.
    pub(crate) fn run(mut self) {
        if self.is_empty() {
            return;
        }
        for step in self.0.drain(..) {
            match step {
                Step::Wake(waker) => waiters::wake(waker),
                Step::Run(code) => hook::contain(code),
            }
        }
        let _ = SPARE.try_with(|spare| spare.set(self.0));
    }
}
