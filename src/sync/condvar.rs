//! Waiting for the state behind a [`Mutex`](super::Mutex) to change.

use std::future::poll_fn;

use super::{MutexGuard, Notify};

/// A condition variable for the async [`Mutex`](super::Mutex).
///
/// ```
/// use uvtask::sync::{Condvar, Mutex};
///
/// static JOBS: Mutex<Vec<u32>> = Mutex::new(Vec::new());
/// static ADDED: Condvar = Condvar::new();
///
/// uvtask::background(async {
///     JOBS.lock().await.push(7);
///     ADDED.notify_one();
/// });
/// uvtask::block_on(async {
///     let mut jobs = ADDED.wait_while(JOBS.lock().await, |jobs| jobs.is_empty()).await;
///     assert_eq!(jobs.pop(), Some(7));
/// });
/// ```
#[derive(Debug, Default)]
pub struct Condvar(Notify);

impl Condvar {
    /// One that nobody waits for yet.
    pub const fn new() -> Self {
        Self(Notify::new())
    }

    /// Unlocks, waits for a notification, and locks again. No notification that follows the
    /// unlocking is missed, but the state may have changed again by the time that it returns.
    ///
    /// # Cancel safety
    ///
    /// Dropping it leaves the mutex unlocked, and passes on a notification that was meant for it.
    pub async fn wait<'a, T: ?Sized>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        let mut notified = self.0.notified();
        let mutex = MutexGuard::unlock(guard);
        poll_fn(|cx| notified.poll_peek(cx)).await;
        let guard = mutex.lock().await;
        notified.use_up();
        guard
    }

    /// [Waits](Self::wait) for as long as `condition` holds.
    ///
    /// # Cancel safety
    ///
    /// As for [`wait`](Self::wait).
    pub async fn wait_while<'a, T: ?Sized>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> MutexGuard<'a, T> {
        while condition(&mut guard) {
            guard = self.wait(guard).await;
        }
        guard
    }

    /// Wakes the one that has waited longest, and says whether there was one.
    pub fn notify_one(&self) -> bool {
        self.0.notify_one()
    }

    /// Wakes all that are waiting.
    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}
