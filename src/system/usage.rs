//! What this process has used.

use std::io;
use std::time::Duration;

use crate::uv;

/// What all the threads of this process have used, without its children; see [`resource_usage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ResourceUsage {
    /// CPU time in the program.
    pub user_time: Duration,
    /// CPU time in the kernel.
    pub system_time: Duration,
    /// The most bytes that were in physical memory at once. On Linux that includes the time before
    /// `exec`, when the process was a copy of its parent.
    pub peak_resident_memory: u64,
    /// Shared memory, in bytes times clock ticks. Always 0 on Linux.
    pub shared_memory_integral: u64,
    /// Unshared data, in bytes times clock ticks. Always 0 on Linux.
    pub data_integral: u64,
    /// Stack, in bytes times clock ticks. Always 0 on Linux.
    pub stack_integral: u64,
    /// Page faults that needed no I/O.
    pub minor_faults: u64,
    /// Page faults that needed I/O.
    pub major_faults: u64,
    /// Times that it was swapped out. Always 0 on Linux.
    pub swaps: u64,
    /// Blocks read from storage.
    pub blocks_read: u64,
    /// Blocks written to storage.
    pub blocks_written: u64,
    /// Messages sent. Always 0 on Linux.
    pub messages_sent: u64,
    /// Messages received. Always 0 on Linux.
    pub messages_received: u64,
    /// Signals received. Always 0 on Linux.
    pub signals: u64,
    /// Times that a thread gave up its CPU to wait.
    pub voluntary_switches: u64,
    /// Times that a thread had its CPU taken away.
    pub involuntary_switches: u64,
}

/// What this process has used so far.
///
/// # Errors
///
/// If the system refuses to say.
pub fn resource_usage() -> io::Result<ResourceUsage> {
    let usage = uv::system::usage()?;
    let bytes = |kibibytes: u64| kibibytes.saturating_mul(1024);
    Ok(ResourceUsage {
        user_time: duration(usage.ru_utime),
        system_time: duration(usage.ru_stime),
        peak_resident_memory: bytes(usage.ru_maxrss),
        shared_memory_integral: bytes(usage.ru_ixrss),
        data_integral: bytes(usage.ru_idrss),
        stack_integral: bytes(usage.ru_isrss),
        minor_faults: usage.ru_minflt,
        major_faults: usage.ru_majflt,
        swaps: usage.ru_nswap,
        blocks_read: usage.ru_inblock,
        blocks_written: usage.ru_oublock,
        messages_sent: usage.ru_msgsnd,
        messages_received: usage.ru_msgrcv,
        signals: usage.ru_nsignals,
        voluntary_switches: usage.ru_nvcsw,
        involuntary_switches: usage.ru_nivcsw,
    })
}

fn duration(time: uv::system::Timeval) -> Duration {
    Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
}
