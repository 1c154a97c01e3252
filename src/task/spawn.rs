//! The ways to start a task.

use crossbeam_channel::Sender;

use super::guarded::{Companion, Guarded};
use super::{Priority, Task};
use crate::fork;
use crate::hook::{self, Unhandled};
use crate::runtime::job::{self, Job, Meta};
use crate::runtime::local::{Membership, Queue};
use crate::runtime::roll::Enrolment;
use crate::runtime::{self, blocking, cell, inline, thread, worker};

/// Calls `$start` with `$future`, boxed if it is large: each move on the way to its cell may copy
/// it on the stack.
macro_rules! boxing_if_large {
    ($future:ident: $F:ty, $start:ident $(, $argument:expr)?) => {
        if const { size_of::<$F>() > 4096 } {
            $start($($argument,)? Box::pin($future))
        } else {
            $start($($argument,)? $future)
        }
    };
}

/// Starts `future` on the workers. Dropping the task detaches it: it runs on.
///
/// # Panics
///
/// In a child forked after the runtime's first use, or if the runtime has no thread and cannot
/// start one.
///
/// ```
/// let task = uvtask::spawn(async { 1 + 1 });
/// assert_eq!(task.wait(), 2);
/// ```
#[inline]
#[track_caller]
pub fn spawn<F>(future: F) -> Task<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    boxing_if_large!(future: F, on_workers, Meta::default())
}

/// Like [`spawn`], at `priority`.
///
/// If a [dedicated](Priority::DEDICATED) thread cannot be started, the error hook hears, and the
/// task runs on the workers at [`Priority::MAX`].
///
/// # Panics
///
/// In a child forked after the runtime's first use, or if the runtime has no thread and cannot
/// start one.
#[track_caller]
pub fn spawn_with<F>(priority: Priority, future: F) -> Task<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    boxing_if_large!(future: F, at_priority, priority)
}

#[track_caller]
fn at_priority<F>(priority: Priority, future: F) -> Task<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let meta = Meta { level: priority.min(Priority::MAX).0, home: None };
    if priority != Priority::DEDICATED {
        return on_workers(meta, future);
    }
    runtime::start_for_task();
    let (sender, jobs) = crossbeam_channel::unbounded();
    if let Err(error) =
        thread::start("dedicated", move || jobs.iter().map_while(|job| job).for_each(job::run))
    {
        hook::report(Unhandled::Runtime(error));
        return on_workers(meta, future);
    }
    let future = Guarded::new(future, (Enrolment::new(), EndsThread(sender.clone())));
    let schedule = move |job| {
        if !fork::is_child() {
            let _ = sender.send(Some(job));
        }
    };
    let (job, task) = cell::new(meta, future, schedule.clone());
    schedule(job);
    Task::spawned(task)
}

/// Ends a dedicated thread with its future, not with the handle, which may be kept for long.
struct EndsThread(Sender<Option<Job>>);

impl Companion for EndsThread {}

impl Drop for EndsThread {
    fn drop(&mut self) {
        let _ = self.0.send(None);
    }
}

/// Queues a future that need not be `Send` on the calling thread. It runs while that thread is in
/// [`block_on`](crate::block_on). Dropping the task detaches it.
///
/// When the thread ends, its unfinished local tasks are dropped, and whoever awaits one panics.
///
/// # Panics
///
/// On one of uvtask's own threads, which would never run it, unless that thread is in `block_on`;
/// the task then lasts until that call returns. Also in a child forked after the runtime's first
/// use.
///
/// ```
/// let count = std::rc::Rc::new(std::cell::Cell::new(0));
/// let task = uvtask::spawn_local({
///     let count = count.clone();
///     async move { count.set(1) }
/// });
/// uvtask::block_on(task);
/// assert_eq!(count.get(), 1);
/// ```
#[track_caller]
pub fn spawn_local<F>(future: F) -> Task<F::Output>
where
    F: Future<Output: 'static> + 'static,
{
    boxing_if_large!(future: F, on_this_thread)
}

#[track_caller]
fn on_this_thread<F: Future<Output: 'static> + 'static>(future: F) -> Task<F::Output> {
    runtime::start();
    let queue = Queue::current();
    let membership = queue.admit();
    let (key, enrolment) = (membership.key, Enrolment::new());
    let home = std::sync::Arc::clone(&queue);
    let meta = Meta { level: 0, home: Some(membership.home.clone()) };
    let future = Guarded::new(future, (enrolment, membership));
    let (job, task) = cell::new_local(meta, future, move |job| home.push(job));
    queue.begin(key, job);
    Task::spawned(task)
}

impl Companion for Membership {
    fn dismisses(&self) -> bool {
        self.is_dismissed()
    }
}

/// Runs `work` on the blocking pool, where it may block without holding up any task.
///
/// The pool grows to [a cap](crate::Config::max_blocking_threads) and then queues jobs in order.
/// Dropping the task detaches it. Cancelling it skips a job that has not started, when its turn
/// comes; one that has can ask [`is_cancelled`](crate::is_cancelled). A job does not hold up exit.
///
/// If the pool has no thread and cannot start one, the error hook hears, and a worker runs the job.
///
/// # Panics
///
/// In a child forked after the runtime's first use, or if the runtime has no thread and cannot
/// start one.
///
/// ```
/// let task = uvtask::spawn_blocking(|| std::fs::metadata("/").is_ok());
/// assert!(task.wait());
/// ```
#[track_caller]
pub fn spawn_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Task<T> {
    runtime::start_for_task();
    let future = Guarded::new(async move { work() }, (Enrolment::new(), ()));
    // The future never waits, so it is queued only here.
    let (job, task) = cell::new(Meta::default(), future, worker::schedule);
    if let Err((job, error)) = blocking::JOBS.run(job, job::run) {
        hook::report(Unhandled::Runtime(error));
        worker::schedule(job);
    }
    Task::spawned(task)
}

#[inline]
#[track_caller]
pub(super) fn on_workers<F>(meta: Meta, future: F) -> Task<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    runtime::start_for_task();
    let enrolment = Enrolment::new();
    let (job, task) = cell::new(meta, Guarded::new(future, (enrolment, ())), worker::schedule);
    worker::schedule_new(job);
    Task::spawned(task)
}

/// Polls one of the crate's own futures here and now, and later on whichever thread wakes it.
pub(crate) fn spawn_inline<F>(future: F) -> Task<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    inline_with(Meta::default(), future)
}

pub(super) fn inline_with<F>(meta: Meta, future: F) -> Task<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let (job, task) = cell::new(meta, Guarded::new(future, ()), inline::schedule);
    inline::schedule(job);
    Task::spawned(task)
}
