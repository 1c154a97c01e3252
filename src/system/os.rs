//! The operating system's names for itself.

use std::ffi::OsString;
use std::io;

use crate::uv;

/// What `uname` prints; see [`os`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Os {
    /// The kernel's name, such as `Linux` or `Darwin`.
    pub name: OsString,
    /// The kernel's release, such as `6.8.0-45-generic`.
    pub release: OsString,
    /// The kernel's description of its build.
    pub version: OsString,
    /// The hardware, such as `x86_64`.
    pub machine: OsString,
}

/// The operating system that is running.
///
/// # Errors
///
/// If the system refuses to say.
pub fn os() -> io::Result<Os> {
    let uv::system::Uname { name, release, version, machine } = uv::system::uname()?;
    Ok(Os { name, release, version, machine })
}
