//! The crate's own calls on the pool for jobs, such as file calls.
//!
//! They queue among the jobs. But a job that waits may be waiting for one of them, and if all do,
//! the queue never moves. So while any job waits, a second pool takes the queued ones too.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{LazyLock, Mutex};
use std::{io, mem};

use super::{Call, JOBS, Pool};
use crate::fork;
use crate::lock::lock;

pub(crate) static RELIEF: LazyLock<Pool> = LazyLock::new(|| Pool::new("relief", 4));

static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { errands: VecDeque::new(), unoffered: 0, waiting_jobs: 0 });

thread_local! {
    pub(super) static SERVES_JOBS: Cell<bool> = const { Cell::new(false) };
}

struct Backlog {
    /// Those that found no thread. Each goes to whichever pool comes for it first.
    errands: VecDeque<Call>,
    /// How many have been added since [`RELIEF`] was last asked.
    unoffered: usize,
    waiting_jobs: usize,
}

/// Like [`Pool::run`], for a call that waits for no other.
pub(crate) fn run<T: Send + 'static>(
    input: T,
    call: impl FnOnce(T) + Send + 'static,
) -> Result<(), (T, io::Error)> {
    JOBS.enqueue(input, |input, has_thread| {
        let errand = Box::new(|| call(input));
        if has_thread {
            return errand;
        }
        change_backlog(|backlog| {
            backlog.errands.push_back(errand);
            backlog.unoffered += 1;
        });
        Box::new(run_oldest)
    })
}

/// For those that [`RELIEF`] refused, for want of a thread.
pub(super) fn offer_again() {
    change_backlog(|_| {});
}

fn run_oldest() {
    let oldest = lock(&BACKLOG).errands.pop_front();
    oldest.into_iter().for_each(|errand| errand());
}

fn change_backlog(change: impl FnOnce(&mut Backlog)) {
    let mut backlog = lock(&BACKLOG);
    change(&mut backlog);
    if backlog.waiting_jobs > 0 {
        let count = mem::take(&mut backlog.unoffered).min(backlog.errands.len());
        drop(backlog);
        let offered = (0..count).take_while(|_| RELIEF.run((), |()| run_oldest()).is_ok()).count();
        if offered < count {
            lock(&BACKLOG).unoffered += count - offered;
            super::try_again_later();
        }
    }
}

/// Lives while a job waits.
pub(crate) struct WaitingJob(());

impl WaitingJob {
    /// For any thread that is about to wait.
    #[inline]
    pub(crate) fn here() -> Option<Self> {
        SERVES_JOBS.get().then(|| {
            change_backlog(|backlog| backlog.waiting_jobs += 1);
            Self(())
        })
    }
}

impl Drop for WaitingJob {
    fn drop(&mut self) {
        if !fork::is_child() {
            lock(&BACKLOG).waiting_jobs -= 1;
        }
    }
}
