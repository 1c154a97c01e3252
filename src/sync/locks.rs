//! Locks that may be held across an `await`: a value behind a [`Semaphore`].
//!
//! The `unsafe` here relies on one rule: a guard holds permits of its own lock's semaphore, all of
//! them if it can write, and no permit is ever added.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{Semaphore, SemaphorePermit};
use crate::runtime;

/// More than there can be readers, even if their guards are forgotten.
const ALL_READERS: usize = usize::MAX / 2;

/// A lock that may be held across an `await`. For a moment's use, [`std::sync::Mutex`] is simpler.
///
/// Waiters get it strictly in turn. It is not recursive, and a panic unlocks it without poisoning.
///
/// ```
/// let count = uvtask::sync::Mutex::new(1);
/// uvtask::block_on(async { *count.lock().await += 1 });
/// assert_eq!(count.into_inner(), 2);
/// ```
pub struct Mutex<T: ?Sized> {
    turns: Semaphore,
    value: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the value, so it only has to be able to move between them.
unsafe impl<T: Send + ?Sized> Sync for Mutex<T> {}

/// A lock for many readers or one writer, which may be held across an `await`.
///
/// Waiters get it strictly in turn, so neither kind starves, and a task that reads twice at once
/// deadlocks if a writer comes between. A panic unlocks it without poisoning.
///
/// ```
/// let names = uvtask::sync::RwLock::new(vec!["a"]);
/// uvtask::block_on(async {
///     names.write().await.push("b");
///     assert_eq!(names.read().await.len(), 2);
/// });
/// ```
pub struct RwLock<T: ?Sized> {
    turns: Semaphore,
    value: UnsafeCell<T>,
}

// SAFETY: readers share the value, and a writer may move it to its own thread.
unsafe impl<T: Send + Sync + ?Sized> Sync for RwLock<T> {}

macro_rules! lock {
    ($lock:ident, $permits:expr, $try_look:ident) => {
        impl<T> $lock<T> {
            /// An unlocked lock around `value`.
            pub const fn new(value: T) -> Self {
                Self { turns: Semaphore::new($permits), value: UnsafeCell::new(value) }
            }

            /// Takes the value out.
            pub fn into_inner(self) -> T {
                self.value.into_inner()
            }
        }

        impl<T: ?Sized> $lock<T> {
            /// The value, which nobody else can have borrowed.
            pub fn get_mut(&mut self) -> &mut T {
                self.value.get_mut()
            }
        }

        impl<T: Default> Default for $lock<T> {
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $lock<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: fmt::Debug + ?Sized> fmt::Debug for $lock<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.$try_look() {
                    Some(value) => f.debug_tuple(stringify!($lock)).field(&value).finish(),
                    None => f.write_str(concat!(stringify!($lock), "(<locked>)")),
                }
            }
        }
    };
}

/// One kind of access: its guard, and the three ways to get it.
macro_rules! access {
    (
        $lock:ident, $guard:ident, $permits:expr, $what:literal,
        $take:ident, $try_take:ident, $blocking:ident
    ) => {
        impl<T: ?Sized> $lock<T> {
            #[doc = concat!("Waits for ", $what, ".")]
            ///
            /// # Cancel safety
            ///
            /// Dropping it loses its turn. If the lock was offered to it, the next waiter gets it.
            #[inline]
            pub async fn $take(&self) -> $guard<'_, T> {
                let _permit = self.turns.acquire_many($permits).await;
                $guard { lock: self, _permit, _shares: PhantomData }
            }

            #[doc = concat!("Takes ", $what, " if that needs no wait.")]
            #[inline]
            pub fn $try_take(&self) -> Option<$guard<'_, T>> {
                let _permit = self.turns.try_acquire_many($permits)?;
                Some($guard { lock: self, _permit, _shares: PhantomData })
            }

            #[doc = concat!("Blocks this thread for ", $what, ",")]
            /// as [`Task::wait`](crate::Task::wait) does.
            pub fn $blocking(&self) -> $guard<'_, T> {
                self.$try_take().unwrap_or_else(|| runtime::wait(self.$take()))
            }
        }

        #[doc = concat!("Holds ", $what, " until it is dropped.")]
        #[must_use = "dropping a guard unlocks at once"]
        #[clippy::has_significant_drop]
        pub struct $guard<'a, T: ?Sized> {
            lock: &'a $lock<T>,
            _permit: SemaphorePermit<'a>,
            /// Sharing the guard shares the value, which must then be `Sync`.
            _shares: PhantomData<&'a mut T>,
        }

        impl<T: ?Sized> Deref for $guard<'_, T> {
            type Target = T;

            fn deref(&self) -> &T {
                // SAFETY: while this holds a permit, no other guard has them all.
                unsafe { &*self.lock.value.get() }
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

lock!(Mutex, 1, try_lock);
lock!(RwLock, ALL_READERS, try_read);
access!(Mutex, MutexGuard, 1, "the lock", lock, try_lock, lock_blocking);
access!(RwLock, RwLockReadGuard, 1, "shared access", read, try_read, read_blocking);
access!(RwLock, RwLockWriteGuard, ALL_READERS, "sole access", write, try_write, write_blocking);

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds the only permit.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T: ?Sized> DerefMut for RwLockWriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds all the permits.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<'a, T: ?Sized> MutexGuard<'a, T> {
    pub(super) fn unlock(guard: Self) -> &'a Mutex<T> {
        guard.lock
    }
}
