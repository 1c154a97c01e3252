//! Loom's atomics and cells. Dropping one counts as a write, so freeing a task too early is a race.

use std::sync::OnceLock;
pub use std::sync::atomic::Ordering;
use std::thread::panicking;

use loom::sync::atomic;
pub use loom::sync::atomic::fence;
pub use loom::thread;

pub use crate::mutex::{Condvar, Mutex, MutexGuard, TriedGuard, TriedMutex};

/// Loom's macro does not take a `const` block.
macro_rules! per_model_thread {
    (static $name:ident: $type:ty = const $value:block;) => {
        loom::thread_local!(
            static $name: $type = $value;
        );
    };
}
pub(crate) use per_model_thread as thread_local;

macro_rules! atomic {
    ($name:ident, $loom:ident, $type:ty) => {
        pub struct $name {
            value: atomic::$loom,
            /// Loom remembers only an atomic's last access, so a thread's own load hides another's
            /// from it. Writing to this first has it try both orders, and synchronises nothing.
            turn: atomic::AtomicU64,
        }

        impl $name {
            pub fn new(first: $type) -> Self {
                let value = atomic::$loom::new(first);
                // Loom keeps a `SeqCst` load from a stale value only if that was stored as `SeqCst`.
                value.store(first, Ordering::SeqCst);
                Self { value, turn: 0.into() }
            }
        }

        impl From<$type> for $name {
            fn from(value: $type) -> Self {
                Self::new(value)
            }
        }

        impl std::ops::Deref for $name {
            type Target = atomic::$loom;

            fn deref(&self) -> &Self::Target {
                self.turn.swap(0, Ordering::Relaxed);
                &self.value
            }
        }
    };
}

atomic!(AtomicBool, AtomicBool, bool);
atomic!(AtomicU64, AtomicU64, u64);
atomic!(AtomicUsize, AtomicUsize, usize);
atomic!(MadeU8, AtomicU8, u8);

/// Only the task's word: the others are freed by an `Arc`, which loom does not see.
impl Drop for AtomicU64 {
    fn drop(&mut self) {
        if !panicking() {
            self.value.with_mut(|_| {});
        }
    }
}

/// Made at its first use, since loom's constructor is not `const`. That must come before it is shared.
pub struct AtomicU8(u8, OnceLock<MadeU8>);

impl AtomicU8 {
    pub const fn new(first: u8) -> Self {
        Self(first, OnceLock::new())
    }
}

impl std::ops::Deref for AtomicU8 {
    type Target = atomic::AtomicU8;

    fn deref(&self) -> &Self::Target {
        self.1.get_or_init(|| self.0.into())
    }
}

pub struct UnsafeCell<T>(loom::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub fn new(value: T) -> Self {
        Self(loom::cell::UnsafeCell::new(value))
    }

    pub fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        self.0.with_mut(access)
    }
}

impl<T> Drop for UnsafeCell<T> {
    fn drop(&mut self) {
        if !panicking() {
            self.0.with_mut(|_| {});
        }
    }
}
