//! Locks without poisoning.

use std::cell::Cell;
use std::panic::RefUnwindSafe;
pub(crate) use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, thread};

use try_lock::{Locked, TryLock};

/// Nanoseconds that workers have waited for a [`BriefLock`].
static CONTENTION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_COUNTED: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn count_contention_here() {
    IS_COUNTED.set(true);
}

/// How long workers have waited for [`BriefLock`]s since this was last asked.
pub(crate) fn take_contention() -> Duration {
    Duration::from_nanos(CONTENTION.swap(0, Ordering::Relaxed))
}

/// Locks `mutex`. The crate keeps its state valid at every point that can panic, so poisoning
/// would only spread one panic to other threads.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes `lock` if it is free. Unlocking is a plain store, which is the point of this kind of lock.
#[inline]
pub(crate) fn try_lock<T>(lock: &TryLock<T>) -> Option<Locked<'_, T>> {
    lock.try_lock_explicit(Ordering::Acquire, Ordering::Release)
}

/// A lock for a few instructions that never block, and run no user code but the `clone` of a waker
/// or of plain data. It costs one atomic operation where a mutex costs two, because nobody has to
/// be woken: whoever finds it taken tries again.
pub(crate) struct BriefLock<T>(TryLock<T>);

impl<T> BriefLock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(TryLock::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> Locked<'_, T> {
        self.try_lock().unwrap_or_else(|| self.contend())
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<Locked<'_, T>> {
        try_lock(&self.0)
    }

    #[cold]
    fn contend(&self) -> Locked<'_, T> {
        let (mut attempt, began) = (0_u32, Instant::now());
        loop {
            match attempt {
                0..6 => (0..4 << attempt).for_each(|_| hint::spin_loop()),
                6..12 => thread::yield_now(),
                // Yielding would never let a holder of lower priority run.
                12..10_000 => thread::sleep(Duration::from_micros(20)),
                _ => {
                    // A fork may have left its holder behind.
                    crate::fork::assert_parent();
                    thread::sleep(Duration::from_millis(1));
                }
            }
            attempt = attempt.saturating_add(1);
            let waited = began.elapsed().as_nanos() as u64;
            if let Some(locked) = try_lock(&self.0) {
                if IS_COUNTED.get() {
                    CONTENTION.fetch_add(waited, Ordering::Relaxed);
                }
                return locked;
            }
        }
    }
}

impl<T> RefUnwindSafe for BriefLock<T> {}
