//! Node, which replaces this process and so keeps its pid, limits and affinity.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::case::Work;
use crate::sample::Sample;
use crate::service::{BACKLOG, MAX_FRAME_LEN, Service};
use crate::window::Timing;
use crate::workload::{Workload, timers};

/// Time for V8 to optimise the hot functions.
pub(super) const JIT_WARM_UP: Duration = Duration::from_millis(200);

pub(super) fn is_installed() -> bool {
    let version = Command::new("node").arg("--version").output();
    version.is_ok_and(|output| output.status.success())
}

/// Returns only if Node does not start. The script prints the sample.
pub(super) fn run(work: Work, timing: Timing) -> io::Result<Sample> {
    let mut job = job(work)?;
    job["backlog"] = BACKLOG.into();
    job["warmUpSeconds"] = timing.warm_up.as_secs_f64().into();
    job["measuredSeconds"] = timing.measured.as_secs_f64().into();
    let arguments = ["--eval", include_str!("node.js"), &job.to_string()];
    Err(Command::new("node").args(arguments).exec())
}

fn job(work: Work) -> io::Result<Value> {
    Ok(match work {
        Work::Served(load) => match load.service() {
            Service::Echo => json!({ "kind": "echo" }),
            Service::Frames => json!({ "kind": "frames", "maxFrameLength": MAX_FRAME_LEN }),
            Service::Source { chunk } => json!({ "kind": "source", "chunk": chunk }),
            Service::Sink { .. } => json!({ "kind": "sink" }),
        },
        Work::InProcess(Workload::ArmAndCancel { live }) => json!({
            "kind": "armAndCancel",
            "live": live,
            "batch": timers::BATCH,
            "earliestLiveMs": timers::EARLIEST_LIVE_MS,
            "liveSpreadMs": timers::LIVE_SPREAD_MS,
            "liveStrideMs": timers::LIVE_STRIDE_MS,
            "timeoutMs": timers::CANCELLED_MS,
        }),
        Work::InProcess(Workload::SleepLateness) => json!({
            "kind": "sleepLateness",
            "timeoutMs": timers::SHORT_SLEEP.as_millis() as u64,
        }),
        Work::InProcess(_) => return Err(super::not_a_contender()),
    })
}
