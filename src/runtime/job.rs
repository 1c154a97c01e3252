//! A task as the scheduler sees it.

pub(crate) use super::cell::Job;
use super::local::Home;
use super::{budget, cell};
use crate::fork;

/// The highest priority that shares the workers.
pub(crate) const MAX_LEVEL: u8 = 8;

/// What a task carries for its whole life.
#[derive(Clone, Debug, Default)]
pub(crate) struct Meta {
    pub(crate) level: u8,
    /// The thread without whose help the task cannot finish.
    pub(crate) home: Option<Home>,
}

/// Polls a user's task once. It unwinds only in a child that the task forked, which must not go on
/// to run its copies of the parent's other work.
#[inline]
pub(crate) fn run(job: Job) {
    run_and_keep(job).into_iter().for_each(Job::schedule);
}

/// Like [`run`], but leaves it to the caller to schedule a task that has yielded.
#[inline]
pub(super) fn run_and_keep(job: Job) -> Option<Job> {
    budget::refill();
    let yielded = job.run_and_keep();
    fork::assert_parent();
    yielded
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
    cell::is_current_cancelled()
}
