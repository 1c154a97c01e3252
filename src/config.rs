//! Process-wide settings, fixed at first use.

use std::num::NonZero;
use std::sync::OnceLock;
use std::{env, io, thread};

use crate::error::invalid_input;
use crate::hook::{self, Unhandled};

const MOST_WORKERS: usize = 4096;

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// Optional settings for the whole process. Apply them before anything else uses the runtime.
///
/// ```
/// uvtask::Config::new().workers(4).apply()?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "settings do nothing until `apply` is called"]
pub struct Config {
    workers: Option<usize>,
    pub(crate) max_spare_threads: usize,
    pub(crate) max_blocking_threads: usize,
    pub(crate) send_queue_limit: usize,
    pub(crate) busy_poll: bool,
    pub(crate) idle_time_accounting: bool,
    pub(crate) block_sigprof: bool,
    track_tasks: Option<bool>,
}

impl Config {
    /// The default settings.
    pub fn new() -> Self {
        Self {
            workers: None,
            max_spare_threads: 4096,
            max_blocking_threads: 512,
            send_queue_limit: 64 << 20,
            busy_poll: true,
            idle_time_accounting: false,
            block_sigprof: false,
            track_tasks: None,
        }
    }

    /// How many threads run tasks at once, from 1 to 4,096. They start on demand.
    ///
    /// The default is the environment variable `UVTASK_WORKERS`, or else the number of cores.
    pub fn workers(self, count: usize) -> Self {
        Self { workers: Some(count), ..self }
    }

    /// How many more threads may stand in for workers that are blocked. The default is 4,096.
    ///
    /// The [error hook](crate::set_error_hook) hears when all are in use, unless this is 0.
    pub fn max_spare_threads(self, count: usize) -> Self {
        Self { max_spare_threads: count, ..self }
    }

    /// How many [`spawn_blocking`](crate::spawn_blocking) jobs run at once; further ones queue.
    /// The default is 512. Name lookups have a quarter as many threads of their own.
    pub fn max_blocking_threads(self, count: usize) -> Self {
        Self { max_blocking_threads: count, ..self }
    }

    /// How much memory the sends queued behind the one in progress may retain on one stream,
    /// before the next fails with `ENOBUFS`. The default is 64 MiB.
    pub fn send_queue_limit(self, bytes: usize) -> Self {
        Self { send_queue_limit: bytes, ..self }
    }

    /// Whether a thread polls for up to 50 µs before it sleeps, while recent waits have been that
    /// short. On by default, and always off on a single core.
    pub fn busy_poll(self, on: bool) -> Self {
        Self { busy_poll: on, ..self }
    }

    /// Whether libuv counts the time that the loop spends idle (`UV_METRICS_IDLE_TIME`). It costs
    /// one more system call for each wait, so it is off by default.
    pub fn idle_time_accounting(self, on: bool) -> Self {
        Self { idle_time_accounting: on, ..self }
    }

    /// Whether `SIGPROF` is blocked while the loop waits, so that a sampling profiler does not
    /// keep waking it (`UV_LOOP_BLOCK_SIGNAL`). Off by default.
    pub fn block_sigprof(self, on: bool) -> Self {
        Self { block_sigprof: on, ..self }
    }

    /// Whether [`dump`](crate::dump) lists each task, with its spawn site and age. That costs a
    /// lock and a clock reading around every poll.
    ///
    /// The default is on if the environment variable `UVTASK_TRACK_TASKS` is set, to anything but
    /// `0`, `false`, `no`, `off` or nothing.
    pub fn track_tasks(self, on: bool) -> Self {
        Self { track_tasks: Some(on), ..self }
    }

    /// Makes these the settings of the process.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if a setting or `UVTASK_WORKERS` is out of
    /// range. [`AlreadyExists`](io::ErrorKind::AlreadyExists) if settings were applied before, or
    /// the runtime is already in use.
    pub fn apply(self) -> io::Result<()> {
        let workers = match self.workers {
            Some(count) => Some(check_workers("workers", count)?),
            None => workers_from_environment()?,
        };
        if self.max_blocking_threads == 0 || self.send_queue_limit == 0 {
            return Err(invalid_input("max_blocking_threads and send_queue_limit cannot be 0"));
        }
        SETTINGS.set(Settings::new(self, workers)).map_err(|_| {
            let message = "the settings are fixed: apply them once, before uvtask's first use";
            crate::error::coded(io::ErrorKind::AlreadyExists, -libc::EALREADY, message)
        })
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

/// The settings in force.
pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) workers: usize,
    pub(crate) cores: usize,
    pub(crate) tracks_tasks: bool,
}

impl Settings {
    fn new(config: Config, workers: Option<usize>) -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let tracks_tasks = config.track_tasks.unwrap_or_else(|| {
            let value = env::var_os("UVTASK_TRACK_TASKS").unwrap_or_default().to_ascii_lowercase();
            !["", "0", "false", "no", "off"].contains(&value.to_string_lossy().trim())
        });
        Self { config, workers: workers.unwrap_or(cores), cores, tracks_tasks }
    }
}

#[inline]
pub(crate) fn settings() -> &'static Settings {
    SETTINGS.get().unwrap_or_else(apply_defaults)
}

/// For a look that must not count as the first use.
pub(crate) fn settings_if_fixed() -> Option<&'static Settings> {
    SETTINGS.get()
}

#[cold]
fn apply_defaults() -> &'static Settings {
    let mut complaint = None;
    let settings = SETTINGS.get_or_init(|| {
        let workers = workers_from_environment().map_err(|error| complaint = Some(error));
        Settings::new(Config::new(), workers.unwrap_or(None))
    });
    if let Some(error) = complaint {
        hook::report(Unhandled::Runtime(error));
    }
    settings
}

fn workers_from_environment() -> io::Result<Option<usize>> {
    let value = env::var_os("UVTASK_WORKERS").unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(None),
        text => match text.parse() {
            Ok(count) => check_workers("UVTASK_WORKERS", count).map(Some),
            Err(_) => Err(invalid_input(format!("UVTASK_WORKERS is {text:?}, not a count"))),
        },
    }
}

fn check_workers(name: &str, count: usize) -> io::Result<usize> {
    if (1..=MOST_WORKERS).contains(&count) {
        Ok(count)
    } else {
        Err(invalid_input(format!("{name} is {count}, but must be from 1 to {MOST_WORKERS}")))
    }
}
