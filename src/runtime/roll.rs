//! Counts the unfinished tasks and, when tracking is on, keeps a record of each.

use std::panic::Location;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::config::settings;
use crate::fork;
use crate::lock::lock;
use crate::registry::Registry;

/// Each thread counts for itself, which spares a spawn two atomic operations.
static TALLIES: Registry<Tally> = Registry::new();

/// What threads that have ended counted.
static LEFT_OVER: AtomicIsize = AtomicIsize::new(0);

pub(crate) static RECORDS: Registry<Record> = Registry::new();

thread_local! {
    static OWN: Arc<Tally> = TALLIES.add(|key| Tally { count: AtomicIsize::new(0), key });
}

/// Tasks begun less tasks ended, on one thread.
struct Tally {
    count: AtomicIsize,
    key: usize,
}

impl Drop for Tally {
    fn drop(&mut self) {
        TALLIES.remove(self.key);
        LEFT_OVER.fetch_add(*self.count.get_mut(), Relaxed);
    }
}

#[inline]
fn count(change: isize) {
    let count_here = |own: &Arc<Tally>| own.count.store(own.count.load(Relaxed) + change, Relaxed);
    if !fork::is_child() && OWN.try_with(count_here).is_err() {
        LEFT_OVER.fetch_add(change, Relaxed);
    }
}

/// It is exact only while no task begins or ends.
pub(crate) fn unfinished_tasks() -> usize {
    let counted: isize = TALLIES.each().map(|tally| tally.count.load(Relaxed)).sum();
    (counted + LEFT_OVER.load(Relaxed)).try_into().unwrap_or(0)
}

pub(crate) struct Record {
    pub(crate) site: &'static Location<'static>,
    pub(crate) spawned: Instant,
    pub(crate) activity: Mutex<Activity>,
    key: usize,
}

pub(crate) struct Activity {
    pub(crate) polls: u64,
    /// The thread that is polling it now.
    pub(crate) thread: Option<Thread>,
    /// When the last poll began or ended.
    pub(crate) since: Instant,
}

impl Record {
    #[cold]
    fn note(&self, is_polling: bool) {
        if !fork::is_child() {
            let mut activity = lock(&self.activity);
            activity.polls += u64::from(is_polling);
            (activity.thread, activity.since) = (is_polling.then(thread::current), Instant::now());
        }
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        RECORDS.remove(self.key);
    }
}

/// Held by a user's task until its future is dropped.
pub(crate) struct Enrolment(Option<Arc<Record>>);

impl Enrolment {
    #[inline]
    #[track_caller]
    pub(crate) fn new() -> Self {
        count(1);
        let site = Location::caller();
        Self(settings().tracks_tasks.then(|| {
            let spawned = Instant::now();
            let activity = Mutex::new(Activity { polls: 0, thread: None, since: spawned });
            RECORDS.add(|key| Record { site, spawned, activity, key })
        }))
    }

    /// Notes that a poll begins or has ended.
    #[inline]
    pub(crate) fn note(&self, is_polling: bool) {
        if let Some(record) = &self.0 {
            record.note(is_polling);
        }
    }
}

impl Drop for Enrolment {
    #[inline]
    fn drop(&mut self) {
        count(-1);
    }
}
