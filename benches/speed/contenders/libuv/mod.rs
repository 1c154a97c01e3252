//! Plain libuv: callbacks on the default loop, on the main thread, as a C program has them.

mod server;
mod timers;

use std::ffi::c_int;
use std::io;

use crate::case::Work;
use crate::load::Load;
use crate::sample::Sample;
use crate::window::Timing;
use crate::workload::Workload;

pub(super) fn run(work: Work, timing: Timing) -> io::Result<Sample> {
    match work {
        Work::Served(Load::UnixEcho { .. } | Load::Piped) => Err(super::not_a_contender()),
        Work::Served(load) => Err(server::serve(load.service()?)),
        Work::InProcess(Workload::ArmAndCancel { live }) => timers::arm_and_cancel(live, timing),
        Work::InProcess(Workload::SleepLateness) => timers::median_lateness(timing),
        Work::InProcess(_) => Err(super::not_a_contender()),
    }
}

/// On Unix, libuv's error codes are negated `errno` values.
fn check(code: c_int) -> io::Result<()> {
    match code {
        0.. => Ok(()),
        _ => Err(io::Error::from_raw_os_error(-code)),
    }
}

/// Room for a handle that lasts as long as the process, for libuv to initialise.
fn permanent<Handle>() -> *mut Handle {
    Box::into_raw(Box::<Handle>::new_zeroed()).cast()
}
