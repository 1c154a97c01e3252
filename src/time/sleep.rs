//! Waiting for a deadline.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use super::queue::{Entry, Time};
use crate::runtime::budget;

/// Waits for `duration`, counted from this call. `Duration::MAX` never ends.
///
/// ```
/// use std::time::{Duration, Instant};
///
/// let start = Instant::now();
/// uvtask::block_on(uvtask::time::sleep(Duration::from_millis(2)));
/// assert!(start.elapsed() >= Duration::from_millis(2));
/// ```
#[inline]
pub fn sleep(duration: Duration) -> Sleep {
    Sleep::until(Time::now().after(duration))
}

/// Waits until `deadline`.
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep::until(Time::of(deadline))
}

/// The future of [`sleep`] and [`sleep_until`]. Once it has ended, awaiting it again ends at once,
/// until it is reset.
///
/// # Panics
///
/// When polled, if the event loop cannot be started, or in a child forked after the runtime's
/// first use.
///
/// # Cancel safety
///
/// The deadline is fixed, so awaiting `&mut sleep` again goes on with the same countdown.
#[derive(Debug)]
#[must_use = "a sleep does nothing unless it is awaited"]
pub struct Sleep {
    deadline: Time,
    entry: Entry,
}

impl Sleep {
    #[inline]
    pub(super) fn until(deadline: Time) -> Self {
        Self { deadline, entry: Entry::default() }
    }

    /// When it ends.
    pub fn deadline(&self) -> Instant {
        self.deadline.instant()
    }

    /// Moves the deadline, also of a sleep that has ended. It takes effect at the next poll.
    pub fn reset(&mut self, deadline: Instant) {
        self.entry.cancel();
        self.deadline = Time::of(deadline);
    }

    /// Polls without counting against the task's budget, which a timeout must not wait for.
    #[inline]
    pub(crate) fn poll_deadline(&mut self, cx: &Context<'_>) -> Poll<()> {
        self.entry.poll(self.deadline, cx.waker())
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.poll_deadline(cx));
        budget::poll_spend(cx)
    }
}
