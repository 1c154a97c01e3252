//! Operating-system calls that libuv does not offer, or that are a measured fast path.
//!
//! Everything that is Linux-only is here, beside its portable counterpart.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod batch;
pub(crate) mod datagram;
pub(crate) mod descriptor;
pub(crate) mod process;
pub(crate) mod signal;
pub(crate) mod sigpipe;
pub(crate) mod socket;
pub(crate) mod timerfd;

use std::io;

/// Whether to use the Linux-only routes that have a portable counterpart. Tests switch them off.
fn linux_routes() -> bool {
    static ON: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        cfg!(target_os = "linux") && std::env::var_os("UVTASK_PORTABLE").is_none()
    });
    *ON
}

/// Makes a call that returns -1 on failure, again if a signal interrupts it.
#[inline]
fn syscall<T: TryInto<usize>>(mut call: impl FnMut() -> T) -> io::Result<usize> {
    retry(|| call().try_into().map_err(|_| io::Error::last_os_error()))
}

#[inline]
fn retry<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.raw_os_error() == Some(libc::EINTR) => {}
            result => return result,
        }
    }
}
