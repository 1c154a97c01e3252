//! The timer cases. A C program embeds its timer handle, so one handle is reused throughout.

use std::io;
use std::time::Instant;

use libuv_sys2 as uv;

use super::{check, permanent};
use crate::sample::Sample;
use crate::window::{Timing, Window};
use crate::workload::timers::{BATCH, CANCELLED_MS, SHORT_SLEEP, live_timeout_ms};

/// An initialised handle on the default loop, which is never closed.
struct Timer(*mut uv::uv_timer_t);

impl Timer {
    fn new() -> io::Result<Self> {
        let handle = permanent();
        // SAFETY: the handle never moves and is never freed.
        check(unsafe { uv::uv_timer_init(uv::uv_default_loop(), handle) })?;
        Ok(Self(handle))
    }

    fn start(&self, millis: u64) -> io::Result<()> {
        extern "C" fn ignore(_: *mut uv::uv_timer_t) {}
        // SAFETY: the handle is initialised and open.
        check(unsafe { uv::uv_timer_start(self.0, Some(ignore), millis, 0) })
    }

    fn stop(&self) -> io::Result<()> {
        // SAFETY: the handle is initialised and open.
        check(unsafe { uv::uv_timer_stop(self.0) })
    }
}

fn run_loop(mode: uv::uv_run_mode) {
    // SAFETY: only this thread uses the default loop, and no callback runs it again.
    unsafe { uv::uv_run(uv::uv_default_loop(), mode) };
}

pub(super) fn arm_and_cancel(live: u32, timing: Timing) -> io::Result<Sample> {
    for index in 0..live {
        Timer::new()?.start(live_timeout_ms(index))?;
    }
    let timer = Timer::new()?;
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for _ in 0..BATCH {
            timer.start(CANCELLED_MS)?;
            timer.stop()?;
        }
        run_loop(uv::uv_run_mode_UV_RUN_NOWAIT);
        window.count(BATCH);
    }
    Ok(window.finish())
}

/// libuv counts whole milliseconds from a cached time, so a reading can be negative.
pub(super) fn median_lateness(timing: Timing) -> io::Result<Sample> {
    let timer = Timer::new()?;
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let started = Instant::now();
        timer.start(SHORT_SLEEP.as_millis() as u64)?;
        run_loop(uv::uv_run_mode_UV_RUN_DEFAULT);
        window.record((started.elapsed().as_secs_f64() - SHORT_SLEEP.as_secs_f64()) * 1e6);
    }
    Ok(window.finish())
}
