//! The queues that all workers share: one for each raised priority, and one for default tasks
//! that come from other threads.

use std::collections::VecDeque;
use std::iter;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex};

use crossbeam_deque::{Injector, Steal, Worker};

use super::job::{Job, MAX_LEVEL};
use crate::lock::lock;

static DEFAULT: LazyLock<Injector<Job>> = LazyLock::new(Injector::new);

/// Levels 1 and up.
static RAISED: Mutex<[VecDeque<Job>; MAX_LEVEL as usize]> =
    Mutex::new([const { VecDeque::new() }; MAX_LEVEL as usize]);

/// Bit `n` is set while `RAISED[n]` is not empty. Changed only under that lock.
static RAISED_OCCUPIED: AtomicU8 = AtomicU8::new(0);

pub(super) fn push(job: Job) {
    match job.meta().level.min(MAX_LEVEL).checked_sub(1) {
        None => DEFAULT.push(job),
        Some(index) => {
            let mut raised = lock(&RAISED);
            raised[usize::from(index)].push_back(job);
            RAISED_OCCUPIED.fetch_or(1 << index, SeqCst);
        }
    }
}

/// The oldest job of the highest raised priority.
#[inline]
pub(super) fn pop_raised() -> Option<Job> {
    if RAISED_OCCUPIED.load(SeqCst) == 0 {
        return None;
    }
    let mut raised = lock(&RAISED);
    let index = RAISED_OCCUPIED.load(SeqCst).checked_ilog2()?;
    let level = &mut raised[index as usize];
    if level.len() == 1 {
        RAISED_OCCUPIED.fetch_and(!(1 << index), SeqCst);
    }
    level.pop_front()
}

pub(super) fn pop_default() -> Option<Job> {
    settle(|| DEFAULT.steal())
}

/// Moves some default jobs to the back of `own`.
#[inline]
pub(super) fn take_batch(own: &Worker<Job>) {
    if !DEFAULT.is_empty() {
        settle(|| DEFAULT.steal_batch(own));
    }
}

pub(super) fn is_empty() -> bool {
    RAISED_OCCUPIED.load(SeqCst) == 0 && DEFAULT.is_empty()
}

pub(super) fn len() -> usize {
    DEFAULT.len() + lock(&RAISED).iter().map(VecDeque::len).sum::<usize>()
}

/// Repeats a steal that lost a race.
pub(super) fn settle<T>(steal: impl FnMut() -> Steal<T>) -> Option<T> {
    iter::repeat_with(steal).find(|attempt| !attempt.is_retry())?.success()
}
