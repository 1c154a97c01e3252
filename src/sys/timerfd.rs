//! A timer with nanosecond precision, which libuv's lacks. Any thread can set it without the
//! loop's lock.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::Duration;

/// A descriptor that is readable once its time has come, where the system has such a thing.
#[cfg(target_os = "linux")]
pub(crate) fn create() -> Option<OwnedFd> {
    if !super::linux_routes() {
        return None;
    }
    let flags = libc::TFD_CLOEXEC | libc::TFD_NONBLOCK;
    // SAFETY: the call makes a new descriptor.
    unsafe { super::descriptor::create(|| libc::timerfd_create(libc::CLOCK_MONOTONIC, flags)) }.ok()
}

/// Makes `timer` unreadable until `delay` has passed, or for ever.
#[cfg(target_os = "linux")]
pub(crate) fn set(timer: BorrowedFd<'_>, delay: Option<Duration>) {
    use std::os::fd::AsRawFd;

    // To the kernel, zero means never.
    let delay = delay.map_or(Duration::ZERO, |delay| delay.max(Duration::from_nanos(1)));
    let setting = libc::itimerspec {
        it_interval: libc::timespec { tv_sec: 0, tv_nsec: 0 },
        it_value: libc::timespec {
            tv_sec: i32::try_from(delay.as_secs()).unwrap_or(i32::MAX).into(),
            tv_nsec: delay.subsec_nanos() as _,
        },
    };
    // SAFETY: `setting` is valid for reading, and the old value may be null.
    unsafe {
        libc::timerfd_settime(timer.as_raw_fd(), 0, &raw const setting, std::ptr::null_mut())
    };
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn create() -> Option<OwnedFd> {
    None
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn set(_timer: BorrowedFd<'_>, _delay: Option<Duration>) {}
