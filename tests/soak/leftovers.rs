//! Once the load has stopped, the process must hold no more than it did before.

use std::path::PathBuf;
use std::time::Instant;
use std::{fs, io, mem, thread};

use uvtask::net::{TcpListener, TcpStream};
use uvtask::signal::{Signal, SignalKind};

use crate::memory::live_blocks;
use crate::support::{WATCHDOG, ms, thread_names};

/// Queues and caches that are made on first use, and what the lock-free queues have yet to free.
const KEPT_BLOCKS: usize = 1000;
const KEPT_BLOCKS_PER_THREAD: usize = 32;

pub(crate) struct Baseline {
    descriptors: Vec<PathBuf>,
    blocks: usize,
}

impl Baseline {
    pub(crate) fn take() -> Self {
        // The runtime opens its own descriptors on first use, and keeps them.
        uvtask::block_on(uvtask::time::sleep(ms(1)));
        drop(Signal::new(SignalKind::User1).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
        TcpStream::connect(listener.local_addr().unwrap()).wait().unwrap().close_reset();
        drop(listener);
        Self { descriptors: descriptors(), blocks: live_blocks() }
    }

    /// Closing and reaping finish in the background, so it waits for those.
    pub(crate) fn assert_nothing_is_left(&self) {
        let start = Instant::now();
        while let Some(left) = self.find_leftover() {
            assert!(start.elapsed() < WATCHDOG / 2, "left at the end: {left}\n{}", uvtask::dump());
            thread::sleep(ms(10));
        }
    }

    fn find_leftover(&self) -> Option<String> {
        let uvtask::Metrics { handles, tasks, timers, .. } = uvtask::metrics();
        if handles + tasks + timers > 0 {
            return Some(format!("{handles} handles, {tasks} tasks and {timers} timers"));
        }
        if has_child(None) {
            return Some("a child process, running or a zombie".to_owned());
        }
        let mut extra = descriptors();
        for known in &self.descriptors {
            extra.iter().position(|target| target == known).map(|index| extra.swap_remove(index));
        }
        if !extra.is_empty() {
            return Some(format!("descriptors for {extra:?}"));
        }
        // A count, unlike a size, ignores tables that have grown, and so shows a leak of a few bytes a time.
        let kept = KEPT_BLOCKS + KEPT_BLOCKS_PER_THREAD * thread_names().len();
        let blocks = live_blocks().saturating_sub(self.blocks);
        (blocks > kept).then(|| format!("{blocks} allocations, where {kept} may be kept"))
    }
}

/// What each open descriptor stands for.
fn descriptors() -> Vec<PathBuf> {
    let entries = fs::read_dir("/proc/self/fd").unwrap().flatten();
    entries.filter_map(|entry| fs::read_link(entry.path()).ok()).collect()
}

/// Whether the child `pid`, or any child, has yet to be reaped. It reaps none.
pub(crate) fn has_child(pid: Option<u32>) -> bool {
    let (which, id) = pid.map_or((libc::P_ALL, 0), |pid| (libc::P_PID, pid));
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: zeros are a valid `siginfo_t`, and it is valid to write.
    let outcome = unsafe { libc::waitid(which, id, &mut mem::zeroed(), options) };
    outcome == 0 || io::Error::last_os_error().raw_os_error() != Some(libc::ECHILD)
}
