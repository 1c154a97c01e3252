//! The loop's lock. Only a turn waits for it: everyone else leaves a job for its holder.

use std::mem;

use super::{Deferred, Held};
use crate::atomic::Ordering::SeqCst;
use crate::atomic::{AtomicBool, Mutex, TriedGuard, TriedMutex, fence};
use crate::lock::lock;

type Job = Box<dyn FnOnce(&Held) + Send>;

pub(super) struct LoopLock {
    lock: TriedMutex<()>,
    /// Only under `lock`, but for its constant parts.
    pub(super) held: Held,
    /// Jobs from threads that found the lock taken.
    jobs: Mutex<Vec<Job>>,
    has_jobs: AtomicBool,
    /// Whether the holder may be asleep in its turn, and so must be told of a job.
    may_sleep: AtomicBool,
}

impl LoopLock {
    pub(super) fn new(held: Held) -> Self {
        Self {
            lock: TriedMutex::new(()),
            held,
            jobs: Mutex::new(Vec::new()),
            has_jobs: AtomicBool::new(false),
            may_sleep: AtomicBool::new(false),
        }
    }

    /// Runs `job` here and now if the lock is free, and otherwise soon, on its holder.
    /// `interrupt` must end the present turn's sleep, or else the next one's.
    #[inline]
    pub(super) fn submit(
        &self,
        job: impl FnOnce(&Held) + Send + 'static,
        interrupt: impl FnOnce(),
    ) {
        if let Ok(guard) = self.lock.try_lock() {
            self.run_jobs();
            job(&self.held);
            return self.unlock(guard).run();
        }
        let mut jobs = lock(&self.jobs);
        jobs.push(Box::new(job));
        self.has_jobs.store(true, SeqCst);
        drop(jobs);
        // Pairs with the fence in `unlock`: the holder sees the job, or we see the lock free.
        fence(SeqCst);
        if self.may_sleep.load(SeqCst) {
            interrupt();
        } else if let Ok(guard) = self.lock.try_lock() {
            self.unlock(guard).run();
        }
    }

    /// Runs `poll` under the lock, and tells it whether to sleep.
    ///
    /// Only one thread at a time may call this, or one could take another's interrupt.
    #[inline]
    pub(super) fn turn(&self, wants_sleep: bool, poll: impl FnOnce(&Held, bool)) -> Deferred {
        let guard = lock(&self.lock);
        if wants_sleep {
            // Set before looking for jobs: a later one then comes with an interrupt.
            self.may_sleep.store(true, SeqCst);
        }
        self.run_jobs();
        poll(&self.held, wants_sleep & !self.held.has_deferred());
        if wants_sleep {
            self.may_sleep.store(false, SeqCst);
        }
        self.unlock(guard)
    }

    /// The lock must be held.
    #[inline]
    fn run_jobs(&self) {
        if self.has_jobs.load(SeqCst) {
            let mut queued = lock(&self.jobs);
            self.has_jobs.store(false, SeqCst);
            let jobs = mem::take(&mut *queued);
            drop(queued);
            jobs.into_iter().for_each(|job| job(&self.held));
        }
    }

    /// Releases the lock, leaving no job behind.
    fn unlock<'a>(&'a self, mut guard: TriedGuard<'a, ()>) -> Deferred {
        let mut deferred = Deferred::default();
        loop {
            self.run_jobs();
            self.held.move_deferred(&mut deferred);
            drop(guard);
            fence(SeqCst);
            if !self.has_jobs.load(SeqCst) {
                return deferred;
            }
            match self.lock.try_lock() {
                Ok(again) => guard = again,
                Err(_) => return deferred,
            }
        }
    }
}
