//! Putting one thread to sleep, on a condition variable or in the loop, and waking it either way.

use std::cell::Cell;
use std::sync::{Arc, PoisonError};
use std::task::Wake;
use std::time::Duration;

use crate::atomic::{AtomicU8, Condvar, Mutex, Ordering::SeqCst};
use crate::fork;
use crate::lock::lock;
use crate::uv::Loop;

/// Running. Only the owner leaves this state or `NOTIFIED`; others only ever set `NOTIFIED`.
const AWAKE: u8 = 0;
const NOTIFIED: u8 = 1;
/// Idle, but watching this state.
const SPINNING: u8 = 2;
/// Asleep on the condition variable.
const PARKED: u8 = 3;
/// Asleep in `uv_run`.
const DRIVING: u8 = 4;

thread_local! {
    static ROUSED: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Parker {
    state: AtomicU8,
    /// Whether the owner, once woken, can be counted on to drive the loop when it is next idle.
    takes_over: bool,
    sleep: Mutex<()>,
    alarm: Condvar,
}

impl Parker {
    pub(super) const fn new(takes_over: bool) -> Self {
        Self {
            state: AtomicU8::new(AWAKE),
            takes_over,
            sleep: Mutex::new(()),
            alarm: Condvar::new(),
        }
    }

    /// Ends the owner's present wait, or else its next one.
    pub(super) fn notify(&self) {
        match self.state.swap(NOTIFIED, SeqCst) {
            _ if fork::is_child() => {}
            DRIVING => Loop::get().into_iter().for_each(Loop::interrupt),
            PARKED => {
                // The owner holds this lock from setting `PARKED` until it is asleep.
                drop(lock(&self.sleep));
                self.alarm.notify_one();
                ROUSED.set(ROUSED.get() | self.takes_over);
            }
            SPINNING => ROUSED.set(ROUSED.get() | self.takes_over),
            _ => {}
        }
    }

    pub(super) fn is_notified(&self) -> bool {
        self.state.load(SeqCst) == NOTIFIED
    }

    /// Call it before looking for work, so that a later notification is kept.
    pub(super) fn take_notification(&self) -> bool {
        self.is_notified() && self.state.swap(AWAKE, SeqCst) == NOTIFIED
    }

    /// Sleeps unless notified. May return early.
    pub(super) fn park(&self, limit: Option<Duration>) {
        let guard = lock(&self.sleep);
        self.during(PARKED, || match limit {
            Some(limit) => drop(self.alarm.wait_timeout(guard, limit)),
            None => drop(self.alarm.wait(guard).unwrap_or_else(PoisonError::into_inner)),
        });
    }

    /// Waits a moment for a notification without sleeping.
    pub(super) fn spin(&self) {
        self.during(SPINNING, || {
            (0..32).take_while(|_| !self.is_notified()).for_each(|_| std::hint::spin_loop());
        });
    }

    /// Runs `turn` unless notified. A notification meanwhile interrupts the loop.
    pub(super) fn drive<T>(&self, turn: impl FnOnce() -> T) -> Option<T> {
        self.during(DRIVING, turn)
    }

    fn during<T>(&self, state: u8, wait: impl FnOnce() -> T) -> Option<T> {
        self.state.compare_exchange(AWAKE, state, SeqCst, SeqCst).ok()?;
        let result = wait();
        let _ = self.state.compare_exchange(state, AWAKE, SeqCst, SeqCst);
        Some(result)
    }
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        self.notify();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.notify();
    }
}

/// Runs `wake`, and says whether it woke an idle thread that will drive the loop in its turn.
pub(super) fn rouses_a_driver(wake: impl FnOnce()) -> bool {
    ROUSED.set(false);
    wake();
    ROUSED.get()
}
