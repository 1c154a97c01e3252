//! What is alive, for finding a hang or a leak.

use std::cmp::Reverse;
use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::Metrics;
use super::metrics::{other_handles, with_handles};
use crate::lock::lock;
use crate::registry::HandleInfo;
use crate::runtime::roll::{RECORDS, Record};
use crate::{config, fork, io};

/// A snapshot from [`dump`]. It prints as a report.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "print it, or look at its fields"]
pub struct Dump {
    /// The figures.
    pub metrics: Metrics,
    /// Every live handle.
    pub handles: Vec<HandleInfo>,
    /// Every unfinished task, oldest first, if [tracking](crate::Config::track_tasks) is on.
    pub tasks: Option<Vec<TaskInfo>>,
}

/// One unfinished task in a [`Dump`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// Where it was spawned.
    pub site: &'static Location<'static>,
    /// How long ago.
    pub age: Duration,
    /// How often it has been polled.
    pub polls: u64,
    /// The name of the thread that is polling it now.
    pub running_on: Option<String>,
    /// For how long it has been in that poll, or else waiting.
    pub in_state_for: Duration,
}

/// Lists what is alive, as `uv_print_all_handles` does. It works from any thread, even while every
/// worker is stuck.
///
/// # Panics
///
/// In a child forked after the runtime's first use.
///
/// ```
/// eprintln!("{}", uvtask::dump());
/// ```
#[track_caller]
pub fn dump() -> Dump {
    fork::assert_parent();
    let handles: Vec<_> = other_handles().chain(io::describe_all()).collect();
    let tasks =
        config::settings_if_fixed().is_some_and(|settings| settings.tracks_tasks).then(|| {
            let mut tasks: Vec<_> = RECORDS.each().map(|record| TaskInfo::of(&record)).collect();
            tasks.sort_by_key(|task| Reverse(task.age));
            tasks
        });
    Dump { metrics: with_handles(handles.iter().map(|handle| handle.queued_bytes)), handles, tasks }
}

impl TaskInfo {
    fn of(record: &Record) -> Self {
        let activity = lock(&record.activity);
        Self {
            site: record.site,
            age: record.spawned.elapsed(),
            polls: activity.polls,
            running_on: activity
                .thread
                .as_ref()
                .map(|thread| thread.name().unwrap_or("a thread").to_owned()),
            in_state_for: activity.since.elapsed(),
        }
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Metrics {
            busy_workers,
            blocked_workers,
            idle_workers,
            pool_threads,
            pool_backlog,
            tasks,
            timers,
            ..
        } = self.metrics;
        writeln!(
            f,
            "workers: {busy_workers} busy, {blocked_workers} blocked, {idle_workers} idle"
        )?;
        writeln!(f, "pools: {pool_threads} threads, {pool_backlog} jobs waiting")?;
        writeln!(f, "timers: {timers}\nhandles: {}", self.handles.len())?;
        self.handles.iter().try_for_each(|handle| writeln!(f, "  {handle}"))?;
        write!(f, "tasks: {tasks}")?;
        match &self.tasks {
            Some(tasks) => tasks.iter().try_for_each(|task| write!(f, "\n  {task}")),
            None => write!(f, " (set UVTASK_TRACK_TASKS=1 to list them)"),
        }
    }
}

impl fmt::Display for TaskInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, age {:.1?}, polls {}, ", self.site, self.age, self.polls)?;
        match &self.running_on {
            Some(thread) => write!(f, "running on {thread} for {:.1?}", self.in_state_for),
            None => write!(f, "waiting for {:.1?}", self.in_state_for),
        }
    }
}

impl fmt::Display for HandleInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind)?;
        self.local.iter().try_for_each(|local| write!(f, " {local}"))?;
        self.peer.iter().try_for_each(|peer| write!(f, " to {peer}"))?;
        self.fd.iter().try_for_each(|fd| write!(f, ", fd {fd}"))?;
        write!(f, ", {}, readers {}", self.state, self.waiting_readers)?;
        let rest = [
            ("writers", self.waiting_writers),
            ("queued bytes", self.queued_bytes),
            ("unread bytes", self.unread_bytes),
        ];
        rest.iter()
            .filter(|(_, count)| *count > 0)
            .try_for_each(|(name, count)| write!(f, ", {name} {count}"))
    }
}
