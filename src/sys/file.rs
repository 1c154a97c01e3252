//! File calls that libuv lacks, and reads of cached data, which need no thread.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::BufMut;

use super::{descriptor, syscall};

/// Opens `path` to read, non-blocking, if the kernel can find it without going to a disk.
pub(crate) fn open_cached(_path: &CStr) -> Option<OwnedFd> {
    #[cfg(target_os = "linux")]
    if super::linux_routes() {
        // SAFETY: all zeroes is a valid `open_how`.
        let mut how: libc::open_how = unsafe { std::mem::zeroed() };
        how.flags = (libc::O_RDONLY | libc::O_CLOEXEC | libc::O_NONBLOCK | libc::O_NOCTTY) as u64;
        how.resolve = libc::RESOLVE_CACHED;
        let (path, size) = (_path.as_ptr(), size_of_val(&how));
        // SAFETY: the path and the struct are valid for reading, and the call makes a new
        // descriptor.
        let opened = unsafe {
            descriptor::create(|| {
                libc::syscall(libc::SYS_openat2, libc::AT_FDCWD, path, &raw const how, size)
            })
        };
        return opened.ok();
    }
    None
}

/// The length of a regular file.
pub(crate) fn regular_length(fd: BorrowedFd<'_>) -> Option<u64> {
    let stat = descriptor::stat(fd.as_raw_fd()).ok()?;
    (stat.st_mode & libc::S_IFMT == libc::S_IFREG).then_some(stat.st_size as u64)
}

/// Reads what is in memory, from the file's position. 0 says nothing about the end of the file,
/// since some kernels give it for data that is not cached.
pub(crate) fn read_cached(fd: BorrowedFd<'_>, buffer: impl BufMut) -> usize {
    // SAFETY: the read initialises as many of those bytes as it says.
    unsafe { super::fill(buffer, |start, room| Ok(read_cached_to(fd, start, room, None))) }
        .unwrap_or(0)
}

/// Like [`read_cached`], for up to `limit` bytes of the spare capacity of `buffer`, from `offset`
/// if given.
pub(crate) fn append_cached(
    fd: BorrowedFd<'_>,
    buffer: &mut Vec<u8>,
    limit: usize,
    offset: Option<u64>,
) -> usize {
    // SAFETY: the read initialises as many of those bytes as it says.
    let count = unsafe {
        super::append(buffer, |start, room| Ok(read_cached_to(fd, start, room.min(limit), offset)))
    };
    count.unwrap_or(0)
}

/// # Safety
///
/// `start` must be valid for writing `length` bytes.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
unsafe fn read_cached_to(
    fd: BorrowedFd<'_>,
    start: *mut u8,
    length: usize,
    offset: Option<u64>,
) -> usize {
    #[cfg(target_os = "linux")]
    if let (true, Ok(offset)) = (super::linux_routes(), offset.map_or(Ok(-1), i64::try_from)) {
        let part = libc::iovec { iov_base: start.cast(), iov_len: length };
        // SAFETY: the caller vouches for the buffer.
        let read = syscall(|| unsafe {
            libc::preadv2(fd.as_raw_fd(), &raw const part, 1, offset, libc::RWF_NOWAIT)
        });
        return read.unwrap_or(0);
    }
    0
}

/// Moves what the non-blocking `to` has room for, inside the kernel. `None` means that these two
/// cannot.
///
/// `uv_fs_sendfile` copies to a socket by hand, waits for room, and reports a hang-up as `EIO`.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables, unused_mut))]
pub(crate) fn send(
    to: BorrowedFd<'_>,
    from: BorrowedFd<'_>,
    mut offset: i64,
    length: usize,
) -> Option<io::Result<usize>> {
    #[cfg(target_os = "linux")]
    if super::linux_routes() {
        // SAFETY: the offset is valid for writing.
        let call = || unsafe {
            libc::sendfile64(to.as_raw_fd(), from.as_raw_fd(), &raw mut offset, length)
        };
        let is_unsupported =
            |error: &io::Error| matches!(error.raw_os_error(), Some(libc::EINVAL | libc::ENOSYS));
        return Some(super::sigpipe::suppress(|| syscall(call)))
            .filter(|sent| !sent.as_ref().is_err_and(is_unsupported));
    }
    None
}

pub(crate) fn make_fifo(path: &CStr, mode: u32) -> io::Result<()> {
    // SAFETY: the path ends with a NUL.
    syscall(|| unsafe { libc::mkfifo(path.as_ptr(), mode as libc::mode_t) }).map(drop)
}

/// The times of the last access and the last change. `None` leaves one as it is.
pub(crate) type Times = [Option<SystemTime>; 2];

/// libuv's calls take the times as doubles, which lose the nanoseconds.
pub(crate) fn set_times(path: &CStr, times: Times, follows_link: bool) -> io::Result<()> {
    let flags = if follows_link { 0 } else { libc::AT_SYMLINK_NOFOLLOW };
    let times = times.map(timespec);
    // SAFETY: the path ends with a NUL, and there are two times.
    syscall(|| unsafe { libc::utimensat(libc::AT_FDCWD, path.as_ptr(), times.as_ptr(), flags) })
        .map(drop)
}

pub(crate) fn set_times_of(fd: BorrowedFd<'_>, times: Times) -> io::Result<()> {
    let times = times.map(timespec);
    // SAFETY: there are two times.
    syscall(|| unsafe { libc::futimens(fd.as_raw_fd(), times.as_ptr()) }).map(drop)
}

fn timespec(time: Option<SystemTime>) -> libc::timespec {
    const SECOND: i128 = 1_000_000_000;

    let nanoseconds = match time.map(|time| time.duration_since(UNIX_EPOCH)) {
        None => return libc::timespec { tv_sec: 0, tv_nsec: libc::UTIME_OMIT },
        Some(Ok(after)) => after.as_nanos() as i128,
        Some(Err(before)) => -(before.duration().as_nanos() as i128),
    };
    libc::timespec {
        tv_sec: nanoseconds.div_euclid(SECOND) as _,
        tv_nsec: nanoseconds.rem_euclid(SECOND) as _,
    }
}
