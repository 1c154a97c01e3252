//! Locks at which loom switches threads.
//!
//! They leave loom alone during a panic, since it would answer a destructor with a second one.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{self, Mutex, MutexGuard, PoisonError};
use std::thread::panicking;

use try_lock::TryLock;

use crate::mutex::Lock;

thread_local! {
    /// Shared by a model's threads, which is right because none is switched out under a lock.
    static IS_HELD: Cell<bool> = const { Cell::new(false) };
}

/// For what may run foreign code or block.
pub fn assert_unlocked() {
    assert!(panicking() || !IS_HELD.get(), "this must not happen under a lock");
}

pub fn lock<L: Lock>(mutex: &L) -> L::Guard<'_> {
    mutex.lock()
}

pub fn try_lock<T>(lock: &TryLock<T>) -> Option<try_lock::Locked<'_, T>> {
    lock.try_lock()
}

pub struct BriefLock<T> {
    /// Made at its first use, since loom's constructor is not `const`.
    turn: sync::OnceLock<loom::sync::Mutex<()>>,
    value: Mutex<T>,
}

pub struct Locked<'a, T> {
    value: MutexGuard<'a, T>,
    _turn: Option<loom::sync::MutexGuard<'a, ()>>,
}

impl<T> BriefLock<T> {
    pub const fn new(value: T) -> Self {
        Self { turn: sync::OnceLock::new(), value: Mutex::new(value) }
    }

    pub fn lock(&self) -> Locked<'_, T> {
        assert_unlocked();
        let _turn = (!panicking()).then(|| self.turn.get_or_init(Default::default).lock().unwrap());
        IS_HELD.set(true);
        Locked { value: self.value.lock().unwrap_or_else(PoisonError::into_inner), _turn }
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T> Drop for Locked<'_, T> {
    fn drop(&mut self) {
        IS_HELD.set(false);
    }
}

/// A flag to block on. Unlike loom's `Notify` it never wakes spuriously, which could hide a loss.
#[derive(Default)]
pub struct Flag {
    is_raised: loom::sync::Mutex<bool>,
    raised: loom::sync::Condvar,
}

impl Flag {
    pub fn raise(&self) {
        assert_unlocked();
        if !panicking() {
            *self.is_raised.lock().unwrap() = true;
            self.raised.notify_all();
        }
    }

    pub fn lower(&self) {
        *self.is_raised.lock().unwrap() = false;
    }

    /// Waits until it is raised, and gives the means to lower it.
    pub fn wait(&self) -> loom::sync::MutexGuard<'_, bool> {
        assert_unlocked();
        let mut is_raised = self.is_raised.lock().unwrap();
        while !*is_raised {
            is_raised = self.raised.wait(is_raised).unwrap();
        }
        is_raised
    }
}

pub struct OnceLock<T> {
    value: sync::OnceLock<T>,
    is_set: Flag,
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self { value: sync::OnceLock::new(), is_set: Flag::default() }
    }
}

impl<T> OnceLock<T> {
    pub fn set(&self, value: T) -> Result<(), T> {
        self.value.set(value).inspect(|()| self.is_set.raise())
    }

    pub fn wait(&self) -> &T {
        drop(self.is_set.wait());
        self.value.get().unwrap()
    }
}
