//! Keeping hold of descriptor numbers.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};

use super::syscall;

/// Opens `/dev/null`, after putting it on any of 0, 1 and 2 that is closed: libuv asserts when
/// one of its own descriptors has such a number.
pub(crate) fn open_null() -> io::Result<OwnedFd> {
    loop {
        let null = File::options().read(true).write(true).open("/dev/null")?;
        if null.as_raw_fd() > libc::STDERR_FILENO {
            return Ok(null.into());
        }
        let _kept_for_ever = null.into_raw_fd();
    }
}

/// Closes what `target` refers to but keeps its number taken, by a copy of `placeholder`.
pub(crate) fn replace(target: BorrowedFd<'_>, placeholder: BorrowedFd<'_>) -> io::Result<()> {
    let (target, placeholder) = (target.as_raw_fd(), placeholder.as_raw_fd());
    #[cfg(target_os = "linux")]
    // SAFETY: both descriptors are open, and `target` stays open.
    syscall(|| unsafe { libc::dup3(placeholder, target, libc::O_CLOEXEC) })?;
    #[cfg(not(target_os = "linux"))]
    // SAFETY: both descriptors are open, and `target` stays open.
    syscall(|| unsafe {
        libc::dup2(placeholder, target).min(libc::fcntl(target, libc::F_SETFD, libc::FD_CLOEXEC))
    })?;
    Ok(())
}

/// Removes `fd` from the loop's poll set. epoll would otherwise go on reporting a file that a
/// duplicate keeps open; kqueue forgets a number by itself.
pub(crate) fn unregister(poll_set: BorrowedFd<'_>, fd: BorrowedFd<'_>) {
    let (_poll_set, _fd) = (poll_set.as_raw_fd(), fd.as_raw_fd());
    #[cfg(target_os = "linux")]
    // SAFETY: a removal reads no event. It fails harmlessly if `fd` was never added.
    unsafe {
        libc::epoll_ctl(_poll_set, libc::EPOLL_CTL_DEL, _fd, std::ptr::null_mut());
    }
}
