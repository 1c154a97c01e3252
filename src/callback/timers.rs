//! Callbacks for later: after a time, after this turn's I/O, or after this callback.

use std::time::Duration;

use super::Handle;
use super::dispatcher::submit;
use super::schedule::{Phase, Work};

/// As in Node, where programs count on 0 and 1 being the same.
const SHORTEST: Duration = Duration::from_millis(1);

/// Calls `callback` once `delay` has passed, which counts as at least 1 ms. Timers run in the order
/// of their deadlines.
///
/// ```
/// use std::time::Duration;
/// use uvtask::callback::{run, set_timeout};
///
/// let too_late = set_timeout(Duration::from_secs(60), || unreachable!());
/// set_timeout(Duration::from_millis(2), move || too_late.clear());
/// run().unwrap();
/// ```
#[inline]
#[track_caller]
pub fn set_timeout(delay: Duration, callback: impl FnOnce() + 'static) -> Handle {
    let work = Work::once(callback);
    submit(|schedule| schedule.add_timer(delay.max(SHORTEST), work))
}

/// Calls `callback` every `period`, which counts as at least 1 ms, until it is cleared. As in Node,
/// each period starts when the last call began, so lateness adds up.
#[track_caller]
pub fn set_interval(period: Duration, mut callback: impl FnMut(&Handle) + 'static) -> Handle {
    reusable_timer(period, move |handle| {
        handle.refresh();
        callback(handle);
    })
}

/// A timeout that a refresh brings back after it has fired. It lasts until it is cleared.
#[track_caller]
pub(super) fn reusable_timer(delay: Duration, callback: impl FnMut(&Handle) + 'static) -> Handle {
    let work = Work::Repeated(Box::new(callback));
    submit(|schedule| schedule.add_timer(delay.max(SHORTEST), work))
}

/// Calls `callback` after this turn's I/O. One that an immediate queues waits for the next turn.
#[inline]
#[track_caller]
pub fn set_immediate(callback: impl FnOnce() + 'static) -> Handle {
    queue(Phase::Immediate, callback)
}

/// Calls `callback` as soon as the present one returns, before anything else. Ticks that queue
/// ticks without end hold everything up.
#[inline]
#[track_caller]
pub fn next_tick(callback: impl FnOnce() + 'static) -> Handle {
    queue(Phase::Tick, callback)
}

/// Calls `callback` at the end of this turn, with the other `close` events.
pub(super) fn when_closed(callback: impl FnOnce() + 'static) {
    queue(Phase::Closing, callback);
}

#[inline]
#[track_caller]
fn queue(phase: Phase, callback: impl FnOnce() + 'static) -> Handle {
    let work = Work::once(callback);
    submit(|schedule| schedule.add_to(phase, work))
}
