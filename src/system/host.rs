//! The machine's name and age.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use crate::uv;

/// The machine's name, as `hostname` prints it. The resolver is not asked.
///
/// # Errors
///
/// If the system refuses to say.
pub fn host_name() -> io::Result<OsString> {
    Ok(uv::system::host_name()?)
}

/// The time since the machine booted: to a hundredth of a second on Linux, and a second on macOS.
///
/// # Errors
///
/// If the system refuses to say.
pub fn uptime() -> io::Result<Duration> {
    // macOS takes it from the wall clock, which can be set back.
    Ok(Duration::try_from_secs_f64(uv::system::uptime_seconds()?).unwrap_or_default())
}
