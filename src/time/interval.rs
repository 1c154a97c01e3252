//! A timer that repeats.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_core::Stream;

use super::countdown::{Countdown, giving_way};
use super::queue::Time;
use crate::error::Stopped;
use crate::lock::lock;
use crate::next::Next;

/// Ticks at once, and then every `period`, counted from this call.
///
/// # Panics
///
/// If `period` is zero.
///
/// ```
/// # uvtask::block_on(async {
/// let beat = uvtask::time::interval(std::time::Duration::from_millis(2));
/// for _ in 0..3 {
///     beat.tick().await?;
/// }
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    assert!(!period.is_zero(), "an interval's period must be greater than zero");
    let now = Time::now();
    let state = State { last: now, asked: Some(Countdown::new(now)), stopped: false, resets: 0 };
    Interval { period, state: Arc::new(Mutex::new(state)), next: Next::new(), resets_seen: 0 }
}

/// A repeating timer; see [`interval`]. Clones share it.
///
/// Ticks fall on whole periods from the start, so they do not drift. One that passes before anybody
/// has asked for it is skipped, so they never come in a burst.
///
/// It is also a `Stream` of its ticks, which ends when it is stopped.
#[derive(Clone)]
pub struct Interval {
    period: Duration,
    state: Arc<Mutex<State>>,
    next: Next<Option<Instant>>,
    /// The state's `resets` when `next` was last polled.
    resets_seen: u64,
}

struct State {
    /// The last tick given, or the last reset. Later ticks are whole periods from it.
    last: Time,
    /// The tick that has been asked for, and is owed until somebody takes it.
    asked: Option<Countdown>,
    stopped: bool,
    resets: u64,
}

impl Interval {
    /// Waits for the next tick, and gives the time at which it was due. Tasks that are waiting
    /// together all get the same tick.
    ///
    /// # Errors
    ///
    /// [`Stopped`] if the interval is stopped.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no tick: the one that it asked for goes to the next call.
    pub async fn tick(&self) -> Result<Instant, Stopped> {
        let tick = giving_way(self.ask()).await?;
        let due = tick.wait().await?;
        let mut state = lock(&self.state);
        if state.asked.take_if(|asked| asked.is(&tick)).is_some() {
            state.last = due;
        }
        Ok(due.instant())
    }

    fn ask(&self) -> Result<Countdown, Stopped> {
        let mut state = lock(&self.state);
        if state.stopped {
            return Err(Stopped);
        }
        let last = state.last;
        let next = || {
            let now = Time::now();
            let into_period = now.since(last).as_nanos() % self.period.as_nanos();
            Countdown::new(now.after(self.period - Duration::from_nanos(into_period as u64)))
        };
        Ok(state.asked.get_or_insert_with(next).clone())
    }

    /// Makes the next tick come a full period from now. A stopped interval starts again.
    pub fn reset(&self) {
        let mut state = lock(&self.state);
        let now = Time::now();
        let asked = state.asked.take().filter(|asked| asked.postpone(now.after(self.period)));
        *state = State { last: now, asked, stopped: false, resets: state.resets + 1 };
    }

    /// Ends present and later waits with [`Stopped`].
    pub fn stop(&self) {
        let mut state = lock(&self.state);
        state.stopped = true;
        let waiters = state.asked.take().map(|asked| asked.stop());
        drop(state);
        waiters.unwrap_or_default().wake();
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }
}

impl Stream for Interval {
    type Item = Instant;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Instant>> {
        let resets = lock(&self.state).resets;
        if std::mem::replace(&mut self.resets_seen, resets) != resets {
            self.next = Next::new();
        }
        Next::poll(self, cx, |this| &mut this.next, |this| async move { this.tick().await.ok() })
    }
}

impl fmt::Debug for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stopped = lock(&self.state).stopped;
        f.debug_struct("Interval").field("period", &self.period).field("stopped", &stopped).finish()
    }
}
