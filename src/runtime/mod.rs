//! The threads: who runs tasks, who drives the loop, and who steps in when they do not.

mod backstop;
mod block_on;
pub(crate) mod blocking;
pub(crate) mod budget;
pub(crate) mod cell;
pub(crate) mod choice;
mod crew;
mod crowding;
mod driver;
pub(crate) mod guests;
mod heartbeat;
pub(crate) mod inline;
pub(crate) mod job;
pub(crate) mod local;
mod pace;
mod parker;
mod queue;
pub(crate) mod roll;
mod stall;
mod steal;
pub(crate) mod thread;
pub(crate) mod turn_end;
pub(crate) mod worker;

use std::io;
use std::sync::Once;

pub use block_on::block_on;
pub(crate) use block_on::{try_for_a_moment, wait};
pub(crate) use crew::worker_counts;
pub(crate) use driver::loop_delays;

use crate::config::settings;
use crate::uv::Loop;
use crate::{fork, hook, sys};

/// Starts the runtime for a call that can do without the loop.
#[inline]
#[track_caller]
pub(crate) fn start() {
    fork::assert_parent();
    if !backstop::is_running() {
        // Best made now, while descriptors are to be had. A call that needs it tries again.
        let _ = start_loop();
    }
}

/// Like [`start`], for a task. The loop thread is what tries again when a worker cannot be started,
/// so without it the task might never run.
#[inline]
#[track_caller]
pub(crate) fn start_for_task() {
    start();
    if !backstop::is_running()
        && let Err(error) = backstop::start()
    {
        panic!("tasks need threads: {error}");
    }
}

/// The loop, which some thread will drive.
#[inline]
pub(crate) fn event_loop() -> io::Result<&'static Loop> {
    fork::check()?;
    match Loop::get() {
        Some(event_loop) if backstop::is_running() => Ok(event_loop),
        _ => start_loop().inspect(|_| driver::hand_over()),
    }
}

/// From now on, a forked child is refused.
#[inline]
pub(crate) fn watch_for_forks() {
    static FORK_HANDLER: Once = Once::new();
    FORK_HANDLER.call_once(|| sys::process::after_fork(fork::mark_child));
}

#[cold]
fn start_loop() -> io::Result<&'static Loop> {
    hook::WITHOUT_SIGPIPE.get_or_init(|| |write| sys::sigpipe::suppress(write));
    watch_for_forks();
    let event_loop = Loop::get_or_create(&settings().config);
    backstop::start()?;
    event_loop
}
