//! Child processes.
//!
//! ```
//! use uvtask::process::Command;
//!
//! let output = Command::new("echo").arg("$HOME; no shell").output().wait()?;
//! assert_eq!(output.stdout, b"$HOME; no shell\n");
//! # std::io::Result::Ok(())
//! ```
//!
//! Every child is reaped, whether or not anybody waits for it. No signal handler is installed, so
//! this works beside [`std::process`].

mod child;
mod command;
mod reaper;
mod stdio;

use std::io;
#[doc(no_inline)]
pub use std::process::{ExitStatus, Output, Stdio};

pub use child::Child;
pub use command::Command;
pub use stdio::IntoStdio;

use crate::signal::SignalKind;

/// Sends `signal` to the process `pid`. `SignalKind::Other(0)` only checks that it could.
///
/// For a child, [`Child::signal`] is safer: it never reaches a later process with the same number.
///
/// # Errors
///
/// `ESRCH` if there is no such process, and for 0, which would mean this process's whole group.
/// [`PermissionDenied`](io::ErrorKind::PermissionDenied) if it is another user's.
pub fn kill(pid: u32, signal: SignalKind) -> io::Result<()> {
    crate::sys::spawn::signal(pid, signal.as_raw())
}

/// Like [`kill`], for every process in the group `id`.
///
/// # Errors
///
/// `ESRCH` if the group is empty, and for 0 and 1, which would mean this process's group, and
/// everyone. Otherwise as [`kill`].
pub fn kill_group(id: u32, signal: SignalKind) -> io::Result<()> {
    crate::sys::spawn::signal_group(id, signal.as_raw())
}
