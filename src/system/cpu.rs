//! The processors, and how busy they are.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use crate::uv;

/// One logical processor; see [`cpus`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Cpu {
    /// The model's name, or `unknown`. On Linux, libuv gives every CPU the first one's.
    pub model: OsString,
    /// The clock rate, which on Linux is the highest allowed. Virtual machines often have none.
    pub megahertz: Option<u32>,
    /// How it has spent its time.
    pub times: CpuTimes,
}

/// How a [`Cpu`] has spent its time since boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CpuTimes {
    /// In programs, apart from `nice`.
    pub user: Duration,
    /// In programs of lowered priority.
    pub nice: Duration,
    /// In the kernel.
    pub system: Duration,
    /// With nothing to do.
    pub idle: Duration,
    /// Serving hardware interrupts.
    pub interrupt: Duration,
}

/// The average number of threads that were running or waiting to; see [`load_average`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LoadAverage {
    /// Over the last minute.
    pub one_minute: f64,
    /// Over the last five minutes.
    pub five_minutes: f64,
    /// Over the last fifteen minutes.
    pub fifteen_minutes: f64,
}

/// Every logical processor that is online, including those that this process may not use.
///
/// To size a pool of threads, use [`std::thread::available_parallelism`].
///
/// # Errors
///
/// On Linux, if `/proc/stat` cannot be opened. [`InvalidData`](io::ErrorKind::InvalidData) if it or
/// a CPU's `scaling_max_freq` is empty or malformed, as in a sandbox that masks it.
pub fn cpus() -> io::Result<Vec<Cpu>> {
    let cpus = uv::system::cpus()?.into_iter().map(|cpu| Cpu {
        model: cpu.model,
        megahertz: u32::try_from(cpu.megahertz).ok().filter(|&rate| rate != 0),
        times: CpuTimes {
            user: Duration::from_millis(cpu.times.user),
            nice: Duration::from_millis(cpu.times.nice),
            system: Duration::from_millis(cpu.times.sys),
            idle: Duration::from_millis(cpu.times.idle),
            interrupt: Duration::from_millis(cpu.times.irq),
        },
    });
    Ok(cpus.collect())
}

/// The machine's load, or zeroes if it is unknown. Linux also counts threads that wait for a disk.
pub fn load_average() -> LoadAverage {
    let [one_minute, five_minutes, fifteen_minutes] = uv::system::load_average();
    LoadAverage { one_minute, five_minutes, fifteen_minutes }
}
