//! How long a worker's polls take, which decides whether its queue is worth sharing.
//!
//! Waking a thread costs about as much as 200 small tasks, and reading the clock about half of
//! one, so the clock is read once in a stride of polls.

use std::time::{Duration, Instant};

use super::crowding;

/// Polls this long are worth a wake-up each.
const SLOW_POLL: u32 = 60_000;

/// A queue of shorter polls is worth one if it would take this long.
const LONG_BACKLOG: u64 = 100_000;

/// The time to aim for between two readings of the clock.
const STRIDE_TIME: u32 = 25_000;

const MAX_STRIDE: u32 = 64;

/// A stride that takes this long has had a task in it that computes. Then each of the next
/// [`WARY_POLLS`] is timed, or several more such polls could pass with no turn of the loop.
pub(super) const LONG_LAP: Duration = Duration::from_micros(300);
const WARY_POLLS: u32 = 256;

/// Nanoseconds for each poll.
#[derive(Clone, Copy)]
pub(super) struct Pace(pub(super) u32);

impl Pace {
    pub(super) fn of(polls: u64, took: Duration) -> Self {
        let each = took.as_nanos() as u64 / polls.max(1);
        Self(each.try_into().unwrap_or(u32::MAX))
    }

    #[inline]
    pub(super) fn is_slow(self) -> bool {
        self.0 >= SLOW_POLL && (self.0 >= LONG_LAP.as_nanos() as u32 || !crowding::is_truce())
    }

    pub(super) fn is_long_backlog(self, queued: usize) -> bool {
        u64::from(self.0) * queued as u64 >= LONG_BACKLOG
    }

    /// Whether another worker should be woken for `queued` waiting tasks.
    pub(super) fn is_worth_waking_for(self, queued: usize) -> bool {
        queued > 0 && (self.is_slow() || self.is_long_backlog(queued) && crowding::has_free_core())
    }
}

pub(super) struct Stopwatch {
    since: Instant,
    polls: u32,
    stride: u32,
    samples: [u32; 3],
    wary_polls: u32,
}

impl Stopwatch {
    pub(super) fn new() -> Self {
        Self { since: Instant::now(), polls: 0, stride: 1, samples: [0; 3], wary_polls: 0 }
    }

    /// Starts timing again after a pause.
    pub(super) fn restart(&mut self, now: Instant) {
        (self.since, self.polls) = (now, 0);
    }

    /// Counts a poll. At the end of a stride, gives the time and the pace.
    #[inline]
    pub(super) fn count(&mut self) -> Option<(Instant, Pace)> {
        self.polls += 1;
        (self.polls >= self.stride).then(|| self.lap())
    }

    pub(super) fn was_lap_long(&self) -> bool {
        self.wary_polls == WARY_POLLS
    }

    fn lap(&mut self) -> (Instant, Pace) {
        let now = Instant::now();
        let Pace(latest) = Pace::of(self.polls.into(), now - self.since);
        self.wary_polls = match now - self.since >= LONG_LAP {
            true => WARY_POLLS,
            false => self.wary_polls.saturating_sub(1),
        };
        self.restart(now);
        let most = if self.wary_polls > 0 { 1 } else { MAX_STRIDE };
        // It grows by steps, or one short poll would leave a run of long ones untimed.
        self.stride = (STRIDE_TIME / latest.max(1)).clamp(1, most.min(self.stride * 2));
        let [a, b, _] = self.samples;
        self.samples = [latest, a, b];
        // The median ignores one long poll among short ones, such as the one that spawned them.
        (now, Pace(latest.clamp(a.min(b), a.max(b))))
    }
}
