//! How the kernel's scheduler ranks a process.

use std::io;

use libc::pid_t;

use crate::error::invalid_input;
use crate::uv;

/// The nice value of the process `pid`: from -20, the most urgent, to 19.
///
/// This process's `pid` is [`std::process::id`]. Linux has a value for each thread, and this is
/// the main thread's. It is unrelated to a task's [`Priority`](crate::Priority).
///
/// # Errors
///
/// [`InvalidInput`](io::ErrorKind::InvalidInput) if `pid` is 0 or more than `i32::MAX`, and `ESRCH`
/// if there is no such process.
pub fn priority(pid: u32) -> io::Result<i32> {
    Ok(uv::system::priority(checked(pid)?)?)
}

/// Sets the nice value of the process `pid`; see [`priority`].
///
/// On Linux it sets that of every thread, or only the main thread's if `/proc` does not list them.
/// A thread that is being started during the call may keep the old value.
///
/// # Errors
///
/// As [`priority`]; [`InvalidInput`](io::ErrorKind::InvalidInput) if `nice` is not from -20 to 19;
/// [`PermissionDenied`](io::ErrorKind::PermissionDenied) if it takes a privilege to lower the value
/// or to change that process. Some threads may have been changed by then.
pub fn set_priority(pid: u32, nice: i32) -> io::Result<()> {
    let pid = checked(pid)?;
    if !(-20..=19).contains(&nice) {
        return Err(invalid_input(format!("the priority {nice} is not from -20 to 19")));
    }
    uv::system::set_priority(pid, nice)?;
    for thread in threads(pid).unwrap_or_default() {
        match uv::system::set_priority(thread, nice).map_err(io::Error::from) {
            // The thread has just ended.
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
            result => result?,
        }
    }
    Ok(())
}

/// Refuses 0, which Linux would take as whichever thread is calling.
fn checked(pid: u32) -> io::Result<pid_t> {
    let valid = pid_t::try_from(pid).ok().filter(|&pid| pid != 0);
    valid.ok_or_else(|| invalid_input(format!("{pid} is not a process id")))
}

/// The threads of `pid` that have a nice value of their own.
fn threads(pid: pid_t) -> Option<Vec<pid_t>> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    // The ids in another namespace's `/proc` would name the wrong threads here.
    if std::fs::read_link("/proc/self").ok()?.to_str()? != std::process::id().to_string() {
        return None;
    }
    let entries = std::fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
    Some(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
}
