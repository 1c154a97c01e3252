//! What threads synchronise with, in loom's shape, so that `tests/loom` can put loom's in its
//! place.

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering, fence};
pub(crate) use std::sync::{Condvar, Mutex, MutexGuard};
pub(crate) use std::{thread, thread_local};

/// A mutex on which `try_lock` is called. That takes a slower stand-in, so it has a name of its
/// own.
pub(crate) type TriedMutex<T> = Mutex<T>;
pub(crate) type TriedGuard<'a, T> = MutexGuard<'a, T>;

pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline]
    pub(crate) const fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}
