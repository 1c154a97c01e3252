//! async-lock's locks, made to count against a task's budget and to free a worker that blocks.

use std::fmt;
use std::future::poll_fn;
use std::ops::{Deref, DerefMut};

use crate::runtime::{self, budget};

/// A lock that may be held across an `await`. For a moment's use, [`std::sync::Mutex`] is simpler.
///
/// Waiters are served in order. A newcomer may overtake them, until one has waited for half a
/// millisecond. It is not recursive, and a panic unlocks it without poisoning.
///
/// ```
/// let count = uvtask::sync::Mutex::new(1);
/// uvtask::block_on(async { *count.lock().await += 1 });
/// assert_eq!(count.into_inner(), 2);
/// ```
#[derive(Default)]
pub struct Mutex<T: ?Sized>(async_lock::Mutex<T>);

/// A lock for many readers or one writer, which may be held across an `await`.
///
/// New readers wait behind a waiting writer, so a task that reads twice at once can deadlock. A
/// panic unlocks it without poisoning.
///
/// ```
/// let names = uvtask::sync::RwLock::new(vec!["a"]);
/// uvtask::block_on(async {
///     names.write().await.push("b");
///     assert_eq!(names.read().await.len(), 2);
/// });
/// ```
#[derive(Default)]
pub struct RwLock<T: ?Sized>(async_lock::RwLock<T>);

macro_rules! lock {
    ($lock:ident) => {
        impl<T> $lock<T> {
            /// An unlocked lock around `value`.
            pub const fn new(value: T) -> Self {
                Self(async_lock::$lock::new(value))
            }

            /// Takes the value out.
            pub fn into_inner(self) -> T {
                self.0.into_inner()
            }
        }

        impl<T: ?Sized> $lock<T> {
            /// The value, which nobody else can have borrowed.
            pub fn get_mut(&mut self) -> &mut T {
                self.0.get_mut()
            }
        }

        impl<T> From<T> for $lock<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: fmt::Debug + ?Sized> fmt::Debug for $lock<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

/// One kind of access: its guard, and the three ways to get it.
macro_rules! access {
    ($lock:ident, $guard:ident, $what:literal, $take:ident, $try_take:ident, $blocking:ident) => {
        impl<T: ?Sized> $lock<T> {
            #[doc = concat!("Waits for ", $what, ".")]
            ///
            /// # Cancel safety
            ///
            /// Dropping it loses its turn. If the lock was offered to it, the next waiter gets it.
            #[inline]
            pub async fn $take(&self) -> $guard<'_, T> {
                poll_fn(|cx| budget::poll_spend_little(cx)).await;
                $guard(self.0.$take().await)
            }

            #[doc = concat!("Takes ", $what, " if that needs no wait.")]
            #[inline]
            pub fn $try_take(&self) -> Option<$guard<'_, T>> {
                self.0.$try_take().map($guard)
            }

            #[doc = concat!("Blocks this thread for ", $what, ", as [`Task::wait`](crate::Task::wait) does.")]
            pub fn $blocking(&self) -> $guard<'_, T> {
                self.$try_take().unwrap_or_else(|| runtime::wait(self.$take()))
            }
        }

        #[doc = concat!("Holds ", $what, " until it is dropped.")]
        #[must_use = "dropping a guard unlocks at once"]
        #[clippy::has_significant_drop]
        pub struct $guard<'a, T: ?Sized>(async_lock::$guard<'a, T>);

        impl<T: ?Sized> Deref for $guard<'_, T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.0
            }
        }

        impl<T: fmt::Debug + ?Sized> fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }

        impl<T: fmt::Display + ?Sized> fmt::Display for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }
    };
}

lock!(Mutex);
lock!(RwLock);
access!(Mutex, MutexGuard, "the lock", lock, try_lock, lock_blocking);
access!(RwLock, RwLockReadGuard, "shared access", read, try_read, read_blocking);
access!(RwLock, RwLockWriteGuard, "sole access", write, try_write, write_blocking);

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: ?Sized> DerefMut for RwLockWriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: ?Sized> MutexGuard<'_, T> {
    /// Unlocks, and gives a future that locks again.
    pub(super) fn unlock_for_now(guard: Self) -> impl Future<Output = Self> {
        let mutex = async_lock::MutexGuard::source(&guard.0);
        drop(guard);
        async { Self(mutex.lock().await) }
    }
}
