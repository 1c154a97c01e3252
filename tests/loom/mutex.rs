//! Mutexes under which threads may be switched out.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};
use std::sync::{self, LockResult, OnceLock};
use std::thread::panicking;
use std::time::Duration;

use loom::thread::{self, Thread};

use crate::atomic::AtomicBool;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};

loom::thread_local! {
    static HELD: Cell<usize> = Cell::new(0);
}

/// For what may run foreign code.
pub fn assert_no_mutex() {
    assert!(panicking() || HELD.with(Cell::get) == 0, "this must not happen under a mutex");
}

/// Counts a mutex as held by this thread.
struct Holding;

impl Holding {
    fn begin() -> Self {
        if !panicking() {
            HELD.with(|held| held.update(|count| count + 1));
        }
        Self
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        if !panicking() {
            HELD.with(|held| held.update(|count| count - 1));
        }
    }
}

pub trait Lock {
    type Guard<'a>
    where
        Self: 'a;

    fn lock(&self) -> Self::Guard<'_>;
}

pub struct Mutex<T> {
    /// Made at its first use, since loom's constructor is not `const`.
    turn: OnceLock<loom::sync::Mutex<()>>,
    value: sync::Mutex<T>,
}

pub struct MutexGuard<'a, T> {
    value: sync::MutexGuard<'a, T>,
    turn: Option<loom::sync::MutexGuard<'a, ()>>,
    mutex: &'a Mutex<T>,
    _holding: Holding,
}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self { turn: OnceLock::new(), value: sync::Mutex::new(value) }
    }

    fn enter<'a>(&'a self, turn: Option<loom::sync::MutexGuard<'a, ()>>) -> MutexGuard<'a, T> {
        let value = self.value.try_lock().unwrap();
        MutexGuard { value, turn, mutex: self, _holding: Holding::begin() }
    }
}

impl<T> Lock for Mutex<T> {
    type Guard<'a>
        = MutexGuard<'a, T>
    where
        T: 'a;

    fn lock(&self) -> MutexGuard<'_, T> {
        self.enter((!panicking()).then(|| self.turn.get_or_init(Default::default).lock().unwrap()))
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// It neither wakes spuriously nor times out, since either could hide a loss.
pub struct Condvar(OnceLock<loom::sync::Condvar>);

impl Condvar {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn notify_one(&self) {
        self.0.get_or_init(Default::default).notify_one();
    }

    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        let MutexGuard { value, turn, mutex, _holding } = guard;
        drop(value);
        let turn = self.0.get_or_init(Default::default).wait(turn.unwrap()).unwrap();
        Ok(mutex.enter(Some(turn)))
    }

    pub fn wait_timeout<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        _: Duration,
    ) -> LockResult<MutexGuard<'a, T>> {
        self.wait(guard)
    }
}

/// Loom's own `try_lock` can block, and never fails on a stale view of the lock. Std's may: a failed
/// compare-and-swap is only a relaxed load.
pub struct TriedMutex<T> {
    is_locked: AtomicBool,
    sleepers: RefCell<Vec<Thread>>,
    value: T,
}

pub struct TriedGuard<'a, T>(&'a TriedMutex<T>, Holding);

impl<T> TriedMutex<T> {
    pub fn new(value: T) -> Self {
        Self { is_locked: AtomicBool::new(false), sleepers: RefCell::default(), value }
    }

    pub fn try_lock(&self) -> Result<TriedGuard<'_, T>, ()> {
        if self.is_locked.load(Relaxed) { Err(()) } else { self.take().ok_or(()) }
    }

    fn take(&self) -> Option<TriedGuard<'_, T>> {
        let taken = self.is_locked.compare_exchange(false, true, Acquire, Relaxed);
        taken.ok().map(|_| TriedGuard(self, Holding::begin()))
    }
}

impl<T> Lock for TriedMutex<T> {
    type Guard<'a>
        = TriedGuard<'a, T>
    where
        T: 'a;

    fn lock(&self) -> TriedGuard<'_, T> {
        loop {
            if let Some(guard) = self.take() {
                return guard;
            }
            self.sleepers.borrow_mut().push(thread::current());
            thread::park();
        }
    }
}

impl<T> Drop for TriedGuard<'_, T> {
    fn drop(&mut self) {
        if !panicking() {
            self.0.is_locked.swap(false, Release);
            self.0.sleepers.take().iter().for_each(Thread::unpark);
        }
    }
}
