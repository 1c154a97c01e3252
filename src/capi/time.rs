//! Sleeps, timers and intervals.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::time::Duration;

use super::boundary::{create, free, given, start, status};
use super::take::Value;
use super::task::uvt_task_t;
use crate::error::invalid_input;
use crate::runtime;
use crate::time::{Interval, Timer, interval, sleep};

/// A task that succeeds `milliseconds` from now, and never earlier.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_sleep(milliseconds: u64) -> *mut uvt_task_t {
    start(|| {
        let sleep = sleep(Duration::from_millis(milliseconds));
        runtime::event_loop()?;
        Ok(uvt_task_t::running(async {
            sleep.await;
            Ok(Value::nothing(()))
        }))
    })
}

/// A timer that can be put back or stopped: a one-shot, or an interval. Any thread may use it.
pub struct uvt_timer_t(Kind);

#[derive(Clone)]
enum Kind {
    Once(Timer),
    Repeating(Interval),
}

impl uvt_timer_t {
    fn stop(&self) {
        match &self.0 {
            Kind::Once(timer) => timer.stop(),
            Kind::Repeating(interval) => interval.stop(),
        }
    }
}

/// Starts a timer that fires once, `milliseconds` from now. Free it with `uvt_timer_free`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_timer_new(
    milliseconds: u64,
    timer: Option<&mut MaybeUninit<*mut uvt_timer_t>>,
) -> c_int {
    create(timer, || {
        runtime::event_loop()
            .map(|_| uvt_timer_t(Kind::Once(Timer::new(Duration::from_millis(milliseconds)))))
    })
}

/// Starts a timer that ticks at once, and then every `milliseconds`, which cannot be 0. It does not
/// drift, and a tick that nobody waits for is skipped. Free it with `uvt_timer_free`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_interval_new(
    milliseconds: u64,
    timer: Option<&mut MaybeUninit<*mut uvt_timer_t>>,
) -> c_int {
    create(timer, || {
        if milliseconds == 0 {
            return Err(invalid_input("an interval's period cannot be 0"));
        }
        runtime::event_loop()
            .map(|_| uvt_timer_t(Kind::Repeating(interval(Duration::from_millis(milliseconds)))))
    })
}

/// A task that succeeds when the timer has fired, or at its next tick. It fails with UVT_ECANCELED
/// if the timer is stopped.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_timer_wait(timer: Option<&uvt_timer_t>) -> *mut uvt_task_t {
    start(|| {
        let kind = given(timer)?.0.clone();
        Ok(uvt_task_t::started(async move {
            Ok(match kind {
                Kind::Once(timer) => Value::nothing(timer.wait().await?),
                Kind::Repeating(interval) => Value::nothing(interval.tick().await?),
            })
        }))
    })
}

/// Has the timer fire next a full period from now, also if it has fired or was stopped.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_timer_reset(timer: Option<&uvt_timer_t>) -> c_int {
    status(|| {
        given(timer).map(|timer| match &timer.0 {
            Kind::Once(timer) => timer.reset(),
            Kind::Repeating(interval) => interval.reset(),
        })
    })
}

/// Ends the timer's present and later waits with UVT_ECANCELED, unless it is a one-shot that has
/// fired.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_timer_stop(timer: Option<&uvt_timer_t>) -> c_int {
    status(|| given(timer).map(uvt_timer_t::stop))
}

/// Stops the timer and frees it. NULL is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_timer_free(timer: Option<Box<uvt_timer_t>>) {
    free(timer, uvt_timer_t::stop);
}
