//! Figures for a dashboard.

use std::time::Duration;

use crate::io::gate::Listed;
use crate::registry::HandleInfo;
use crate::runtime::{self, blocking, roll};
use crate::uv::Loop;
use crate::{fork, io, net, signal, time};

/// The runtime in figures; see [`metrics`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metrics {
    /// Turns of the loop so far.
    pub loop_turns: u64,
    /// How long the loop has slept, waiting for events. It is counted only with
    /// [`idle_time_accounting`](crate::Config::idle_time_accounting), and a sleep only once it
    /// ends.
    pub idle_time: Option<Duration>,
    /// For how long nobody has been driving the loop: an event that came now could have waited this
    /// long to be noticed.
    pub loop_delay: Duration,
    /// The longest that has been so far.
    pub max_loop_delay: Duration,
    /// Streams, listeners, UDP sockets, watched signals and descriptors, and child processes.
    pub handles: usize,
    /// Bytes that are sent but not yet in the kernel, over all handles.
    pub queued_bytes: usize,
    /// Sleeps and timeouts that are armed, or have fired and not been polled since.
    pub timers: usize,
    /// Spawned tasks and blocking jobs that have not finished.
    pub tasks: usize,
    /// Workers and spares that are running tasks.
    pub busy_workers: usize,
    /// Those that are blocked inside a task, and have been replaced.
    pub blocked_workers: usize,
    /// Those that have nothing to do.
    pub idle_workers: usize,
    /// Threads for blocking jobs and lookups.
    pub pool_threads: usize,
    /// Blocking jobs and lookups that wait for one of those.
    pub pool_backlog: usize,
}

/// Takes the runtime's figures, in time proportional to the number of handles. It starts nothing.
///
/// # Panics
///
/// In a child forked after the runtime's first use.
///
/// ```
/// println!("{} tasks", uvtask::metrics().tasks);
/// ```
#[track_caller]
pub fn metrics() -> Metrics {
    fork::assert_parent();
    let queued = io::queued_by_each().chain(other_handles().map(|handle| handle.queued_bytes));
    with_handles(queued)
}

/// Every handle but the streams, of which there may be very many.
pub(super) fn other_handles() -> impl Iterator<Item = HandleInfo> {
    Listed::describe_all().chain(net::describe_all()).chain(signal::describe_all())
}

/// The figures, given each handle's queued bytes.
pub(super) fn with_handles(queued: impl Iterator<Item = usize>) -> Metrics {
    let (handles, queued_bytes) =
        queued.fold((0, 0), |(count, sum), bytes| (count + 1, sum + bytes));
    let (loop_delay, max_loop_delay) = runtime::loop_delays();
    let [busy_workers, blocked_workers, idle_workers] = runtime::worker_counts();
    let [jobs, lookups] = [&blocking::JOBS, &blocking::LOOKUPS].map(|pool| pool.load());
    // What the relief pool has yet to run is in the backlog of the jobs too.
    let relief = blocking::errands::RELIEF.load().0;
    Metrics {
        loop_turns: Loop::get().map_or(0, Loop::turns),
        idle_time: Loop::get().and_then(Loop::idle_time),
        loop_delay,
        max_loop_delay,
        handles,
        queued_bytes,
        timers: time::count(),
        tasks: roll::unfinished_tasks(),
        busy_workers,
        blocked_workers,
        idle_workers,
        pool_threads: jobs.0 + lookups.0 + relief,
        pool_backlog: jobs.1 + lookups.1,
    }
}
