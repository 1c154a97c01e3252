//! Each thread's queue of tasks that are not `Send`.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::thread::ThreadId;

use slab::Slab;

use super::job::{self, Job};
use super::parker::Parker;
use super::thread;
use crate::fork;
use crate::lock::lock;

thread_local! {
    static LOCAL: Local = Local(Arc::default());
    /// How many calls of `block_on` this thread is in.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// How many of its local tasks are in the middle of a poll.
    static POLLING: Cell<usize> = const { Cell::new(0) };
    static IS_CANCELLING: Cell<bool> = const { Cell::new(false) };
}

/// The thread that must run a local task, until that task has finished. Tasks that follow from it
/// share it.
#[derive(Clone, Debug)]
pub(crate) struct Home(Arc<Mutex<Option<ThreadId>>>);

impl Home {
    /// Whether the task needs the calling thread.
    pub(crate) fn is_here(&self) -> bool {
        *lock(&self.0) == Some(std::thread::current().id())
    }
}

/// How many local tasks the caller is inside. They cannot finish before it returns.
pub(crate) fn enclosing_tasks() -> usize {
    POLLING.get()
}

/// Whether the calling thread can be expected to run what is queued on it.
fn is_hosted() -> bool {
    !thread::is_ours() || is_in_block_on()
}

pub(crate) fn is_in_block_on() -> bool {
    DEPTH.get() > 0
}

#[derive(Default)]
pub(crate) struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// The innermost `block_on` on the queue's thread.
    host: Option<Arc<Parker>>,
    /// A waker for each unfinished task. Only their thread may drop them, so it must be able to
    /// call them all in before it ends.
    unfinished: Slab<Option<Waker>>,
    /// Woken when the next of those finishes.
    watcher: Option<Waker>,
}

impl Queue {
    /// The calling thread's queue.
    ///
    /// # Panics
    ///
    /// If nothing would ever run it.
    #[track_caller]
    pub(crate) fn current() -> Arc<Self> {
        assert!(
            is_hosted(),
            "spawn_local or a callback was queued on one of uvtask's own threads, which would never \
             run it; use spawn, or queue it inside block_on"
        );
        let queue = LOCAL.try_with(|local| Arc::clone(&local.0));
        queue.expect("spawn_local was called on a thread that is ending")
    }

    /// Whether the calling thread is ending, or leaving for good, and so will run no new task.
    pub(crate) fn is_ending() -> bool {
        IS_CANCELLING.get() || LOCAL.try_with(|_| ()).is_err()
    }

    pub(crate) fn push(&self, job: Job) {
        if fork::is_child() {
            return;
        }
        let mut state = lock(&self.0);
        state.jobs.push_back(job);
        if let Some(host) = &state.host {
            host.notify();
        }
    }

    /// Counts a new task as unfinished until the result is dropped.
    pub(crate) fn admit(self: &Arc<Self>) -> Membership {
        let home = Home(Arc::new(Mutex::new(Some(std::thread::current().id()))));
        Membership { queue: Arc::clone(self), key: lock(&self.0).unfinished.insert(None), home }
    }

    /// Queues the first poll of the task that was admitted as `key`.
    pub(crate) fn begin(&self, key: usize, job: Job) {
        lock(&self.0).unfinished[key] = Some(job.waker());
        self.push(job);
    }

    /// How many tasks are unfinished. `watcher` is woken when the next one finishes.
    pub(crate) fn count_unfinished(&self, watcher: Option<&Waker>) -> usize {
        let mut state = lock(&self.0);
        let _replaced = watcher.and_then(|watcher| state.watcher.replace(watcher.clone()));
        let count = state.unfinished.len();
        drop(state);
        count
    }

    fn pop(&self) -> Option<Job> {
        lock(&self.0).jobs.pop_front()
    }

    /// Ends every unfinished task, and drops its future.
    fn cancel_all(&self) {
        // A destructor that calls `block_on` leads here again, and must not wait for its own task.
        if IS_CANCELLING.replace(true) {
            return;
        }
        while !fork::is_child() && !lock(&self.0).unfinished.is_empty() {
            let wakers: Vec<_> =
                lock(&self.0).unfinished.iter_mut().filter_map(|(_, waker)| waker.take()).collect();
            wakers.into_iter().for_each(Waker::wake);
            while let Some(job) = self.pop() {
                job.run();
            }
            // A task that another thread is waking right now arrives in a moment.
            std::thread::yield_now();
        }
        IS_CANCELLING.set(false);
    }
}

/// Held by a local task's future.
pub(crate) struct Membership {
    queue: Arc<Queue>,
    pub(crate) key: usize,
    pub(crate) home: Home,
}

impl Membership {
    /// Whether the task must end now, unfinished, because its thread is leaving.
    pub(crate) fn is_dismissed(&self) -> bool {
        IS_CANCELLING.get()
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        *lock(&self.home.0) = None;
        let mut state = lock(&self.queue.0);
        let (_waker, watcher) = (state.unfinished.remove(self.key), state.watcher.take());
        drop(state);
        watcher.into_iter().for_each(Waker::wake);
    }
}

struct Local(Arc<Queue>);

impl Drop for Local {
    fn drop(&mut self) {
        // Inside `block_on` this is a call of `exit`, perhaps by one of the tasks.
        if DEPTH.get() == 0 {
            self.0.cancel_all();
        }
    }
}

/// One call of `block_on`, which runs this thread's local tasks while it lasts.
pub(super) struct Host {
    /// `None` on a thread that is ending.
    queue: Option<Arc<Queue>>,
    outer: Option<Arc<Parker>>,
}

impl Host {
    pub(super) fn enter(parker: &Arc<Parker>) -> Self {
        DEPTH.set(DEPTH.get() + 1);
        let queue = LOCAL.try_with(|local| Arc::clone(&local.0)).ok();
        let outer =
            queue.as_ref().and_then(|queue| lock(&queue.0).host.replace(Arc::clone(parker)));
        Self { queue, outer }
    }

    /// Polls the tasks that are queued now. Those that they wake get the next round.
    pub(super) fn run_queued(&self) {
        if let Some(queue) = &self.queue {
            let count = lock(&queue.0).jobs.len();
            POLLING.set(POLLING.get() + 1);
            (0..count).map_while(|_| queue.pop()).for_each(job::run);
            POLLING.set(POLLING.get() - 1);
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        let Some(queue) = self.queue.as_ref().filter(|_| !fork::is_child()) else { return };
        let mut state = lock(&queue.0);
        state.host = self.outer.take();
        if let Some(outer) = &state.host {
            // It was not told of the jobs that came meanwhile.
            outer.notify();
        } else if thread::is_ours() {
            drop(state);
            queue.cancel_all();
        }
    }
}
