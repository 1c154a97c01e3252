//! Loom's atomics and cells. Dropping one counts as a write, so freeing a task too early is a race.

pub use std::sync::atomic::Ordering;
use std::thread::panicking;

use loom::sync::atomic;
pub use loom::thread;

/// Loom's macro does not take a `const` block.
macro_rules! per_model_thread {
    (static $name:ident: $type:ty = const $value:block;) => {
        loom::thread_local!(
            static $name: $type = $value;
        );
    };
}
pub(crate) use per_model_thread as thread_local;

pub struct AtomicU64 {
    value: atomic::AtomicU64,
    /// Loom remembers only an atomic's last access, so a thread's own load hides another's from it.
    /// Writing to this first has it try both orders, and synchronises nothing.
    turn: atomic::AtomicU64,
}

impl AtomicU64 {
    pub fn new(value: u64) -> Self {
        Self { value: value.into(), turn: 0.into() }
    }
}

impl std::ops::Deref for AtomicU64 {
    type Target = atomic::AtomicU64;

    fn deref(&self) -> &Self::Target {
        self.turn.swap(0, Ordering::Relaxed);
        &self.value
    }
}

impl Drop for AtomicU64 {
    fn drop(&mut self) {
        if !panicking() {
            self.value.with_mut(|_| {});
        }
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
