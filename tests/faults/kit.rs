//! What the fault tests have in common.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver};
use std::{env, fs, io};

use uvtask::time::sleep;
use uvtask::{block_on, error_name, metrics};

use crate::support::{eventually, ms};

pub(crate) const ANY_PORT: &str = "127.0.0.1:0";

/// Bytes in which a gap, a repeat or a swap shows.
pub(crate) fn pattern(length: usize) -> Vec<u8> {
    (0_u32..).flat_map(|n| n.wrapping_mul(0x9E37_79B1).to_le_bytes()).take(length).collect()
}

pub(crate) fn is_portable() -> bool {
    env::var_os("UVTASK_PORTABLE").is_some()
}

#[track_caller]
pub(crate) fn assert_named<T: Debug>(outcome: io::Result<T>, name: &str) {
    let error = outcome.expect_err(name);
    assert_eq!(error_name(&error), name, "{error}");
}

#[track_caller]
pub(crate) fn panic_of<T>(code: impl FnOnce() -> T) -> String {
    let panic = catch_unwind(AssertUnwindSafe(code)).map(drop).expect_err("it does not panic");
    *panic.downcast().unwrap()
}

pub(crate) fn listen_to_hook() -> Receiver<String> {
    let (sender, heard) = mpsc::channel();
    uvtask::set_error_hook(move |failure| _ = sender.send(failure.to_string()));
    heard
}

/// Has the runtime open the descriptors that it keeps for ever.
pub(crate) fn warm_up() {
    block_on(sleep(ms(1)));
}

/// What a runtime that has nothing to do holds.
pub(crate) struct Baseline((usize, usize));

impl Baseline {
    pub(crate) fn take() -> Self {
        warm_up();
        Self(descriptors())
    }

    #[track_caller]
    pub(crate) fn assert_regained(&self) {
        eventually("closing every descriptor", || {
            // libuv's first stream opens a spare `/dev/null`, or `/` if that fails.
            let ((nulls, others), before) = (descriptors(), self.0);
            nulls <= before.0 + 1 && others <= before.1
        });
        eventually("ending all work", || {
            let now = metrics();
            now.handles + now.tasks + now.timers + now.queued_bytes + now.pool_backlog == 0
        });
    }
}

/// How many are `/dev/null` or `/`, and how many are anything else but the timerfd and inotify,
/// which are opened when first needed.
fn descriptors() -> (usize, usize) {
    let entries = fs::read_dir("/proc/self/fd").unwrap().flatten();
    let targets = entries.filter_map(|entry| fs::read_link(entry.path()).ok());
    let (nulls, mut others): (Vec<_>, Vec<_>) = targets
        .map(|target| target.display().to_string())
        .partition(|name| name == "/dev/null" || name == "/");
    others.retain(|name| !name.contains("timerfd") && !name.contains("inotify"));
    (nulls.len(), others.len())
}

/// Leaves the process only a few free descriptors, while it lives.
pub(crate) struct Scarcity {
    usual: libc::rlimit,
    _fillers: Vec<fs::File>,
}

impl Scarcity {
    pub(crate) fn leaving(free: usize) -> Self {
        let mut usual = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: each pointer is to a live `rlimit`.
        unsafe {
            assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut usual), 0);
            let low = libc::rlimit { rlim_cur: 96, ..usual };
            assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &low), 0);
        }
        let mut fillers: Vec<_> = std::iter::from_fn(|| fs::File::open("/").ok()).collect();
        fillers.truncate(fillers.len().checked_sub(free).expect("that many are free"));
        Self { usual, _fillers: fillers }
    }
}

impl Drop for Scarcity {
    fn drop(&mut self) {
        // SAFETY: the pointer is to a live `rlimit`.
        unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &self.usual) };
    }
}
