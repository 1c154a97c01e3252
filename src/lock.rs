//! Locking without poisoning.

use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use try_lock::{Locked, TryLock};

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
