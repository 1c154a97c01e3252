//! The machine's memory, and this process's share of it.

use std::io;

use crate::uv;

/// The bytes of memory that the machine has, or 0 if that is unknown.
pub fn total_memory() -> u64 {
    uv::system::total_memory()
}

/// The bytes of the machine's memory that are free, or 0 if that is unknown.
///
/// On Linux it is `MemAvailable`, which counts caches that the kernel can give up.
pub fn free_memory() -> u64 {
    uv::system::free_memory()
}

/// The lowest limit on this process's memory, in bytes, or `None` if none is known.
///
/// On Linux the limits are those of its own control group, `RLIMIT_AS` and `RLIMIT_DATA`. The
/// result can be more than [`total_memory`].
pub fn memory_limit() -> Option<u64> {
    Some(uv::system::constrained_memory()).filter(|limit| !matches!(*limit, 0 | u64::MAX))
}

/// The bytes left under the control group's limit, or [`free_memory`] where there is no such limit.
///
/// Unlike [`memory_limit`], it ignores `RLIMIT_AS` and `RLIMIT_DATA`. It is 0 if it is unknown.
pub fn available_memory() -> u64 {
    uv::system::available_memory()
}

/// The bytes of this process that are in physical memory now.
///
/// # Errors
///
/// On Linux, if `/proc/self/stat` cannot be read.
pub fn resident_memory() -> io::Result<u64> {
    Ok(uv::system::resident_memory()?)
}
