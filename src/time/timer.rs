//! A one-shot timer that tasks share.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::countdown::{Countdown, giving_way};
use super::queue::Time;
use crate::error::Stopped;
use crate::lock::lock;

/// A one-shot timer that any number of tasks can wait for, put back or stop. Clones share it.
///
/// | State | [`wait`](Self::wait) | [`reset`](Self::reset) | [`stop`](Self::stop) |
/// |---|---|---|---|
/// | running | ends when it fires | a full period from now, for present waiters too | stopped; waiters get [`Stopped`] |
/// | fired | `Ok` at once | running again | stays fired |
/// | stopped | [`Stopped`] at once | running again | stays stopped |
///
/// ```
/// let idle = uvtask::time::Timer::new(std::time::Duration::from_secs(60));
/// idle.reset();
/// idle.stop();
/// assert_eq!(uvtask::block_on(idle.wait()), Err(uvtask::Stopped));
/// ```
#[derive(Clone)]
pub struct Timer {
    period: Duration,
    run: Arc<Mutex<Countdown>>,
}

impl Timer {
    /// A timer that is running, and fires `period` from now.
    pub fn new(period: Duration) -> Self {
        let run = Countdown::new(Time::now().after(period));
        Self { period, run: Arc::new(Mutex::new(run)) }
    }

    /// Waits until the timer has fired.
    ///
    /// # Errors
    ///
    /// [`Stopped`] if it is stopped first.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future changes nothing: the timer runs on.
    pub async fn wait(&self) -> Result<(), Stopped> {
        let run = lock(&self.run).clone();
        giving_way(run.wait().await).await.map(drop)
    }

    /// Makes the timer fire a full period from now, whatever its state.
    pub fn reset(&self) {
        let deadline = Time::now().after(self.period);
        let mut run = lock(&self.run);
        if !run.postpone(deadline) {
            *run = Countdown::new(deadline);
        }
    }

    /// Stops a running timer.
    pub fn stop(&self) {
        let waiters = lock(&self.run).stop();
        waiters.wake();
    }
}

impl fmt::Debug for Timer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let running = lock(&self.run).is_running();
        f.debug_struct("Timer").field("period", &self.period).field("running", &running).finish()
    }
}
