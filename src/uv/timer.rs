//! `uv_timer_t`.

use std::ffi::c_int;
use std::time::Duration;

use libuv_sys2::{uv_timer_t, uv_update_time};

use super::handle::{Handle, Kind, Locked};
use super::{Held, Loop, shim};

/// The promise of a [`Timer`].
pub(crate) trait Alarm: Send + Sync + 'static {
    /// Called under the loop's lock when the timer fires, which may be up to 2 ms early. Returns
    /// how long from now it should fire next.
    fn resolve(&self, held: &Held) -> Option<Duration>;
}

/// A timer with millisecond precision.
pub(crate) struct Timer<P: Alarm>(Handle<TimerKind<P>>);

struct TimerKind<P>(P);

impl<P: Alarm> Timer<P> {
    pub(crate) fn new(event_loop: &'static Loop, promise: P) -> Self {
        Self(Handle::new(event_loop, None, TimerKind(promise)))
    }

    /// Fires in the next turn, so that the promise can say when it is really due.
    pub(crate) fn fire_soon(&self) {
        self.0.submit(|timer| start(timer, Duration::ZERO));
    }
}

impl<P: Alarm> Kind for TimerKind<P> {
    type Raw = uv_timer_t;

    fn init(timer: Locked<'_, Self>) -> c_int {
        // SAFETY: the lock is held, and the struct stays in place until it is closed.
        unsafe { shim::shim_timer_init(timer.held.raw, timer.raw(), timer.promise()) }
    }

    fn resolve(timer: Locked<'_, Self>, _status: c_int) {
        if let Some(delay) = timer.kind().0.resolve(timer.held) {
            start(timer, delay);
        }
    }
}

fn start<P: Alarm>(timer: Locked<'_, TimerKind<P>>, delay: Duration) {
    // Neither opening nor starting a timer can fail.
    if let Ok(raw) = timer.open() {
        // SAFETY: the lock is held and the timer is open.
        unsafe {
            uv_update_time(timer.held.raw);
            shim::shim_timer_start(raw, whole_milliseconds(delay));
        }
    }
}

pub(super) fn whole_milliseconds(delay: Duration) -> u64 {
    u64::try_from(delay.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX)
}
