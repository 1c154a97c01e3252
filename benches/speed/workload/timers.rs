//! The cost and the precision of timers.

use std::hint::black_box;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use std::{future, io};

use futures_lite::future::{poll_fn, yield_now};

use super::callbacks::LONGEST_DELAY_MS;
use super::tasks::spawn_and_join;
use crate::runtime::Runtime;
use crate::sample::Sample;
use crate::window::{Timing, Window};

/// How many timers are armed and cancelled between two turns of the scheduler.
pub(crate) const BATCH: usize = 1_000;
pub(crate) const SHORT_SLEEP: Duration = Duration::from_millis(1);
pub(super) const NEVER: Duration = Duration::from_secs(3_600);
const SLEEPERS: usize = 100_000;

pub(crate) const EARLIEST_LIVE_MS: u64 = 600_000;
pub(crate) const LIVE_SPREAD_MS: u64 = 60_000;
/// A prime, so that live timers take every millisecond of the spread, and not in order.
pub(crate) const LIVE_STRIDE_MS: u64 = 7_919;
/// The cancelled timers fall due amid the live ones.
pub(crate) const CANCELLED_MS: u64 = EARLIEST_LIVE_MS + LIVE_SPREAD_MS / 2;

pub(crate) fn live_timeout_ms(index: u32) -> u64 {
    EARLIEST_LIVE_MS + u64::from(index) * LIVE_STRIDE_MS % LIVE_SPREAD_MS
}

pub(super) async fn arm_and_cancel(runtime: impl Runtime, live: u32, timing: Timing) -> Sample {
    let sleep = |millis| runtime.sleep(Duration::from_millis(millis));
    with_context(|context| {
        for index in 0..live {
            let mut timer = Box::pin(sleep(live_timeout_ms(index)));
            arm(timer.as_mut(), context);
            // It stays armed until the process ends.
            std::mem::forget(timer);
        }
    })
    .await;

    let mut window = Window::in_process(timing);
    while window.is_open() {
        with_context(|context| {
            for _ in 0..BATCH {
                arm(pin!(sleep(CANCELLED_MS)), context);
            }
        })
        .await;
        // Work that a runtime defers to its next turn has to be counted too.
        yield_now().await;
        window.count(BATCH);
    }
    window.finish()
}

/// Lends out the task's real waker, whose clones are part of a timer's cost.
async fn with_context(mut action: impl FnMut(&mut Context<'_>)) {
    poll_fn(|context| {
        action(context);
        Poll::Ready(())
    })
    .await;
}

/// Runtimes register a timer only when it is first polled.
fn arm(timer: Pin<&mut impl Future>, context: &mut Context<'_>) {
    assert!(timer.poll(context).is_pending(), "a timer fired early");
}

/// The reading is in microseconds.
pub(super) async fn median_lateness(runtime: impl Runtime, timing: Timing) -> io::Result<Sample> {
    let mut window = Window::in_process(timing);
    while window.is_open() {
        window.record(short_sleep_lateness(runtime).await?.as_secs_f64() * 1e6);
    }
    Ok(window.finish())
}

/// Sleeps once. Waking early is an error.
pub(super) async fn short_sleep_lateness(runtime: impl Runtime) -> io::Result<Duration> {
    let started = Instant::now();
    runtime.sleep(SHORT_SLEEP).await;
    let slept = started.elapsed();
    let early = || io::Error::other(format!("EARLY: a sleep of {SHORT_SLEEP:?} took {slept:?}"));
    slept.checked_sub(SHORT_SLEEP).ok_or_else(early)
}

pub(super) async fn timeout_ready(runtime: impl Runtime, timing: Timing) -> Sample {
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for serial in 0..BATCH {
            let result = runtime.timeout(NEVER, black_box(future::ready(serial))).await;
            assert_eq!(result, Some(serial), "a timeout fired early");
        }
        window.count(BATCH);
    }
    window.finish()
}

/// Each sleep has a task of its own.
pub(super) async fn many_sleeps(runtime: impl Runtime, timing: Timing) -> Sample {
    let sleeper = |index| async move {
        let delay = Duration::from_millis((1 + index % LONGEST_DELAY_MS) as u64);
        sleep_until(runtime, Instant::now() + delay).await;
        index
    };
    spawn_and_join(timing, SLEEPERS, |index| runtime.spawn(sleeper(index))).await
}

pub(super) async fn sleep_until(runtime: impl Runtime, due: Instant) {
    runtime.sleep(due.saturating_duration_since(Instant::now())).await;
    assert!(Instant::now() >= due, "a timer fired early");
}
