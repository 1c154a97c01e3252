//! Node, which replaces this process and so keeps its pid, limits and affinity.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::case::Work;
use crate::load::Load;
use crate::sample::Sample;
use crate::scratch::Scratch;
use crate::service::{BACKLOG, MAX_FRAME_LEN, Service};
use crate::window::Timing;
use crate::workload::{CallbackWork, FileWork, Workload, callbacks, files, processes, timers};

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
    let mut node = Command::new("node");
    if let Some(Scratch { path, lease }) = scratch(work)? {
        job["path"] = path.to_string_lossy().into();
        // Any other descriptor would be closed by `exec`.
        node.stdin(lease);
    }
    Err(node.args(["--eval", include_str!("node.js"), &job.to_string()]).exec())
}

fn scratch(work: Work) -> io::Result<Option<Scratch>> {
    match work {
        Work::Served(Load::UnixEcho { .. }) => Scratch::for_socket().map(Some),
        Work::InProcess(Workload::Files(work)) => work.prepare().map(Some),
        _ => Ok(None),
    }
}

fn job(work: Work) -> io::Result<Value> {
    Ok(match work {
        Work::Served(Load::CallbackEcho { .. }) => json!({ "kind": "echoWithBackpressure" }),
        Work::Served(Load::Piped) => json!({ "kind": "pipe" }),
        Work::Served(load) => match load.service()? {
            Service::Lines => return Err(super::not_a_contender()),
            Service::Echo { .. } => json!({ "kind": "echo" }),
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
        Work::InProcess(Workload::Files(work)) => file_job(work)?,
        Work::InProcess(Workload::Callbacks(work)) => callback_job(work),
        Work::InProcess(Workload::ChildStatus) => json!({ "kind": "childStatus" }),
        Work::InProcess(Workload::ChildOutput) => {
            json!({ "kind": "childOutput", "length": processes::OUTPUT_LEN })
        }
        Work::InProcess(_) => return Err(super::not_a_contender()),
    })
}

fn callback_job(work: CallbackWork) -> Value {
    let kind = match work {
        CallbackWork::FireTimers => "fireTimers",
        CallbackWork::ClearTimers => "clearTimers",
        CallbackWork::Immediates => "immediates",
        CallbackWork::ImmediateChain => "immediateChain",
    };
    json!({ "kind": kind, "batch": work.count(), "longestDelayMs": callbacks::LONGEST_DELAY_MS })
}

fn file_job(work: FileWork) -> io::Result<Value> {
    let (kind, length) = match work {
        FileWork::ReadSmall => ("readSmall", files::SMALL_LEN),
        FileWork::ReadSmallBare => return Err(super::not_a_contender()),
        FileWork::ReadWhole => ("readWhole", files::LARGE_LEN),
        FileWork::WriteWhole => ("writeWhole", files::LARGE_LEN),
        FileWork::ReadPieces => ("readPieces", files::LARGE_LEN),
        FileWork::WritePieces => ("writePieces", files::LARGE_LEN),
        FileWork::ReadLines => ("readLines", files::LINES),
        FileWork::Metadata => ("metadata", files::SMALL_LEN),
        FileWork::List => ("list", files::ENTRIES),
    };
    Ok(json!({
        "kind": kind,
        "length": length,
        "chunk": files::PIECE_LEN,
        "batch": files::BATCH,
        "entriesPerDirectory": files::ENTRIES_PER_DIRECTORY,
    }))
}
