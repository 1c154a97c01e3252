//! Process accounting and limits, from Linux.

use std::collections::HashMap;
use std::ffi::{OsString, c_int};
use std::os::fd::AsFd;
use std::time::Duration;
use std::{fs, io, mem};

use socket2::SockRef;

/// Turns the -1 of a failed system call into its error.
pub(crate) fn check(result: c_int) -> io::Result<c_int> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(result),
    }
}

/// A stopwatch for user plus system time, which counts nanoseconds.
///
/// The kernel brings another process's running threads up to date only at each scheduler tick.
pub(crate) struct CpuClock {
    id: libc::clockid_t,
    origin: Duration,
}

impl CpuClock {
    pub(crate) fn of_this_thread() -> Self {
        Self::start(libc::CLOCK_THREAD_CPUTIME_ID)
    }

    pub(crate) fn of_this_process() -> Self {
        Self::start(libc::CLOCK_PROCESS_CPUTIME_ID)
    }

    pub(crate) fn of_process(pid: libc::pid_t) -> io::Result<Self> {
        let mut id = 0;
        // SAFETY: `id` is valid for writing.
        match unsafe { libc::clock_getcpuclockid(pid, &mut id) } {
            0 => Ok(Self::start(id)),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    }

    fn start(id: libc::clockid_t) -> Self {
        let origin = read_clock(id);
        Self { id, origin }
    }

    pub(crate) fn restart(&mut self) {
        *self = Self::start(self.id);
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.total() - self.origin
    }

    /// Since the thread or process began.
    pub(crate) fn total(&self) -> Duration {
        read_clock(self.id)
    }
}

/// Keeps a core busy. By the wall clock, a preempted thread would seem to get work done.
pub(crate) fn compute_for(duration: Duration) {
    let clock = CpuClock::of_this_thread();
    while clock.elapsed() < duration {}
}

/// By default the kernel may end this thread's waits 50 us late.
pub(crate) fn remove_timer_slack() -> io::Result<()> {
    // SAFETY: the call takes no pointer.
    check(unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1 as libc::c_ulong) }).map(drop)
}

/// Closing with a reset leaves no port in `TIME_WAIT`.
pub(crate) fn reset_on_close(socket: &impl AsFd) -> io::Result<()> {
    SockRef::from(socket).set_linger(Some(Duration::ZERO))
}

fn read_clock(id: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    check(unsafe { libc::clock_gettime(id, &mut time) }).expect("the measured process is gone");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// How often each thread of a process has left the CPU.
pub(crate) struct ContextSwitches(HashMap<OsString, u64>);

impl ContextSwitches {
    pub(crate) fn of_process(pid: libc::pid_t) -> io::Result<Self> {
        let mut by_thread = HashMap::new();
        for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
            let thread = thread?;
            // A thread may have ended since the listing.
            if let Ok(status) = fs::read_to_string(thread.path().join("status")) {
                let switches = field(&status, "voluntary_ctxt_switches:")?
                    + field(&status, "nonvoluntary_ctxt_switches:")?;
                by_thread.insert(thread.file_name(), switches);
            }
        }
        Ok(Self(by_thread))
    }

    /// A thread that has ended counts once, since it must have woken to do so.
    pub(crate) fn since(&self, earlier: &Self) -> u64 {
        let ended = earlier.0.keys().filter(|id| !self.0.contains_key(*id));
        let growth = |(id, now)| now - earlier.0.get(id).unwrap_or(&0);
        self.0.iter().map(growth).sum::<u64>() + ended.count() as u64
    }
}

/// Counted from the page tables, because the figure in `status` is approximate.
pub(crate) fn resident_bytes(pid: libc::pid_t) -> io::Result<u64> {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))?;
    Ok(field(&rollup, "Rss:")? * 1024)
}

fn field(text: &str, label: &str) -> io::Result<u64> {
    text.lines()
        .find_map(|line| line.strip_prefix(label)?.split_whitespace().next())
        .and_then(|number| number.parse().ok())
        .ok_or_else(|| io::Error::other(format!("/proc has no `{label}`")))
}

pub(crate) fn raise_descriptor_limit() -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid for writing.
    check(unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) })?;
    limit.rlim_cur = limit.rlim_max;
    // SAFETY: `limit` is valid for reading.
    check(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }).map(drop)
}

/// Picks the first core allowed, so that sibling processes pick the same one.
pub(crate) fn pin_to_one_core() -> io::Result<()> {
    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: all zeroes is the empty set, the set is `size` bytes long, and every index is below
    // `CPU_SETSIZE`.
    unsafe {
        let mut cores: libc::cpu_set_t = mem::zeroed();
        check(libc::sched_getaffinity(0, size, &mut cores))?;
        let first = (0..libc::CPU_SETSIZE as usize).find(|&core| libc::CPU_ISSET(core, &cores));
        libc::CPU_ZERO(&mut cores);
        libc::CPU_SET(first.unwrap_or(0), &mut cores);
        check(libc::sched_setaffinity(0, size, &cores)).map(drop)
    }
}

pub(crate) fn signal_this_process(signal: c_int) {
    // SAFETY: neither call touches memory.
    check(unsafe { libc::kill(libc::getpid(), signal) }).expect("a process may signal itself");
}
