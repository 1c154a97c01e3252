//! A task as the scheduler sees it, and the flag behind `is_cancelled`.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Waker;

use super::budget;
use super::local::Home;
use crate::fork;
use crate::lock::lock;

/// The right to poll a task once.
pub(crate) type Job = async_task::Runnable<Meta>;

/// The highest priority that shares the workers.
pub(crate) const MAX_LEVEL: u8 = 8;

/// The addresses of the live [`Meta`]s whose task was cancelled. A running task cannot be reached
/// through its `Job`, which running consumes, so it is looked up by address.
static CANCELLED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

thread_local! {
    /// The address of the `Meta` of the task that this thread is polling, or 0.
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

/// What a task carries for its whole life.
#[derive(Debug, Default)]
pub(crate) struct Meta {
    pub(crate) level: u8,
    /// The thread without whose help the task cannot finish.
    pub(crate) home: Option<Home>,
    cancelled: AtomicBool,
}

impl Meta {
    pub(crate) fn new(level: u8, home: Option<Home>) -> Self {
        Self { level, home, cancelled: AtomicBool::new(false) }
    }

    pub(crate) fn mark_cancelled(&self) {
        if !fork::is_child() && !self.cancelled.swap(true, Relaxed) {
            lock(&CANCELLED).insert(self.address());
        }
    }

    fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }
}

impl Drop for Meta {
    #[inline]
    fn drop(&mut self) {
        if *self.cancelled.get_mut() && !fork::is_child() {
            lock(&CANCELLED).remove(&self.address());
        }
    }
}

/// Polls a user's task once. It unwinds only in a child that the task forked, which must not go on
/// to run its copies of the parent's other work.
#[inline]
pub(crate) fn run(job: Job) {
    let outer = CURRENT.replace(job.metadata().address());
    budget::refill();
    job.run();
    CURRENT.set(outer);
    fork::assert_parent();
}

/// Whether `waker` is that of the task being polled, and so known not to panic.
#[inline]
pub(crate) fn is_current(waker: &Waker) -> bool {
    // A task's waker points to its header, and its `Meta` comes right after that.
    (1..=4 * size_of::<usize>()).contains(&CURRENT.get().wrapping_sub(waker.data().addr()))
}

/// Whether the task or blocking job that is calling has been cancelled.
///
/// Cancelling cannot interrupt code between two `await`s, so long computations and
/// [`spawn_blocking`](crate::spawn_blocking) jobs ask now and then. Outside a task it is `false`.
///
/// ```
/// let job = uvtask::spawn_blocking(|| {
///     while !uvtask::is_cancelled() {
///         std::thread::sleep(std::time::Duration::from_millis(1));
///     }
/// });
/// job.cancel().wait();
/// ```
pub fn is_cancelled() -> bool {
    !fork::is_child() && lock(&CANCELLED).contains(&CURRENT.get())
}
