//! Operating-system calls that libuv does not offer, or that are a measured fast path.
//!
//! Everything that is Linux-only is here, beside its portable counterpart.
//!
//! The `unsafe` here relies on two rules: a pointer is lent to the system for one call only, and a
//! buffer counts as filled only as far as that call says.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod batch;
#[cfg(feature = "hyper")]
pub(crate) mod cursor;
pub(crate) mod datagram;
pub(crate) mod descriptor;
pub(crate) mod file;
pub(crate) mod inotify;
pub(crate) mod medium;
pub(crate) mod process;
pub(crate) mod signal;
pub(crate) mod sigpipe;
pub(crate) mod socket;
pub(crate) mod spawn;
pub(crate) mod terminal;
pub(crate) mod timerfd;
pub(crate) mod unix;

use std::io;

use bytes::BufMut;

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
pub(crate) fn retry<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.raw_os_error() == Some(libc::EINTR) => {}
            result => return result,
        }
    }
}

/// Whether the kernel may lack the call, or a container forbid it, so that a plainer one is worth a
/// try.
pub(crate) fn is_refusal(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOSYS | libc::EPERM))
}

/// For a call that may leave the cause of its failure only in `errno`.
pub(crate) fn clear_errno() {
    #[cfg(target_os = "linux")]
    use libc::__errno_location as errno;
    #[cfg(not(target_os = "linux"))]
    use libc::__error as errno;

    // SAFETY: the pointer is to this thread's `errno`.
    unsafe { *errno() = 0 };
}

/// Has `read` fill some of the spare capacity of `buffer`, and lengthens it by that much.
///
/// # Safety
///
/// `read` must initialise as many bytes from the start as it says, and no more than it is offered.
#[inline(always)]
pub(crate) unsafe fn append(
    buffer: &mut Vec<u8>,
    read: impl FnOnce(*mut u8, usize) -> io::Result<usize>,
) -> io::Result<usize> {
    let spare = buffer.spare_capacity_mut();
    let count = read(spare.as_mut_ptr().cast(), spare.len())?;
    // SAFETY: the caller vouches for those bytes.
    unsafe { buffer.set_len(buffer.len() + count) };
    Ok(count)
}

/// Has `read` fill some of the room in `buffer`, and advances it by that much.
///
/// # Safety
///
/// As for [`append`].
#[inline(always)]
unsafe fn fill(
    mut buffer: impl BufMut,
    read: impl FnOnce(*mut u8, usize) -> io::Result<usize>,
) -> io::Result<usize> {
    let room = buffer.chunk_mut();
    let count = read(room.as_mut_ptr(), room.len())?;
    // SAFETY: the caller vouches for those bytes.
    unsafe { buffer.advance_mut(count) };
    Ok(count)
}
