//! Facts and hooks of the whole process.

use std::ffi::CString;
use std::fs::File;
use std::io::Read;
use std::time::Duration;

/// Has `handler` run in the child of every later `fork`.
pub(crate) fn after_fork(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function that lives as long as the program.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Has these run before every later `fork`, and after it in the parent and in the child.
pub(crate) fn around_fork(
    before: extern "C" fn(),
    parent: extern "C" fn(),
    child: extern "C" fn(),
) {
    // SAFETY: the handlers are safe functions that live as long as the program.
    unsafe { libc::pthread_atfork(Some(before), Some(parent), Some(child)) };
}

/// Has `handler` run at `exit`.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function that lives as long as the program.
    unsafe { libc::atexit(handler) };
}

/// The processor time that all threads have used.
pub(crate) fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The machine's cores, whether or not this process may use them all.
pub(crate) fn online_cores() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).unwrap_or(1)
}

/// How many threads on the machine are running or want to, the caller included.
pub(crate) fn runnable_threads() -> Option<usize> {
    if !super::linux_routes() {
        return None;
    }
    let mut line = [0; 128];
    let length = File::open("/proc/loadavg").ok()?.read(&mut line).ok()?;
    let runnable_of_all = str::from_utf8(&line[..length]).ok()?.split(' ').nth(3)?;
    runnable_of_all.split_once('/')?.0.parse().ok()
}

/// The kernel's number for the calling thread, if [`is_runnable`] can use it.
pub(crate) fn thread_number() -> Option<u32> {
    #[cfg(target_os = "linux")]
    // SAFETY: `gettid` has no preconditions.
    let number = unsafe { libc::syscall(libc::SYS_gettid) };
    #[cfg(not(target_os = "linux"))]
    let number = -1;
    u32::try_from(number).ok().filter(|_| super::linux_routes())
}

/// Whether one of this process's threads is running or wants to, rather than blocked.
pub(crate) fn is_runnable(thread: u32) -> Option<bool> {
    let mut line = [0; 64];
    let mut file = File::open(format!("/proc/self/task/{thread}/stat")).ok()?;
    let length = file.read(&mut line).ok()?;
    // The state follows the name, which is in brackets and may contain them.
    let name_end = line[..length].iter().rposition(|&byte| byte == b')')?;
    Some(line[name_end..].starts_with(b") R"))
}

/// The index of the network interface called `name`.
pub(crate) fn interface_index(name: &str) -> Option<u32> {
    let name = CString::new(name).ok()?;
    // SAFETY: `name` ends with a NUL.
    Some(unsafe { libc::if_nametoindex(name.as_ptr()) }).filter(|&index| index != 0)
}

/// How many descriptors the process may have open.
#[cfg(feature = "http")]
pub(crate) fn descriptor_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is valid for writing.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) };
    limit.rlim_cur.try_into().unwrap_or(usize::MAX)
}
