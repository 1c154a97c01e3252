//! Descriptors: their numbers, their flags, and what they stand for.

use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::{io, mem};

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

/// Takes over the result of a call that makes a descriptor.
///
/// # Safety
///
/// `call` must give -1, or a descriptor that nobody else owns.
pub(super) unsafe fn create<T: TryInto<usize>>(call: impl FnMut() -> T) -> io::Result<OwnedFd> {
    // SAFETY: the caller vouches for it.
    syscall(call).map(|fd| unsafe { OwnedFd::from_raw_fd(fd as RawFd) })
}

/// A duplicate, with the lowest free number from `lowest` on.
pub(super) fn duplicate_from(fd: BorrowedFd<'_>, lowest: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the call makes a new descriptor.
    unsafe { create(|| libc::fcntl(fd.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest)) }
}

/// Puts `/dev/null` on standard output or error, to be inherited like any other.
pub(crate) fn silence_standard(fd: BorrowedFd<'_>) -> io::Result<()> {
    let null = open_null()?;
    // SAFETY: both descriptors are open, and `fd` stays open.
    syscall(|| unsafe { libc::dup2(null.as_raw_fd(), fd.as_raw_fd()) }).map(drop)
}

/// It is async-signal-safe, and `fd` need not be open.
pub(super) fn stat(fd: RawFd) -> io::Result<libc::stat> {
    // SAFETY: all zeroes is a valid `stat`.
    let mut stat = unsafe { mem::zeroed() };
    // SAFETY: `stat` is valid for writing.
    syscall(|| unsafe { libc::fstat(fd, &raw mut stat) }).map(|_| stat)
}

/// Its `S_IF*` value.
pub(crate) fn file_type(fd: BorrowedFd<'_>) -> io::Result<libc::mode_t> {
    Ok(stat(fd.as_raw_fd())?.st_mode & libc::S_IFMT)
}

fn flags(fd: RawFd) -> io::Result<libc::c_int> {
    // SAFETY: this only reads the flags.
    syscall(|| unsafe { libc::fcntl(fd, libc::F_GETFL) }).map(|flags| flags as libc::c_int)
}

pub(crate) fn set_nonblocking(fd: BorrowedFd<'_>, is_on: bool) -> io::Result<()> {
    let is_on = libc::c_int::from(is_on);
    // SAFETY: the request reads one `int`.
    syscall(|| unsafe { libc::ioctl(fd.as_raw_fd(), libc::FIONBIO, &raw const is_on) }).map(drop)
}

/// Whether it is open to read, and whether to write.
pub(crate) fn directions(fd: BorrowedFd<'_>) -> (bool, bool) {
    let access = flags(fd.as_raw_fd()).unwrap_or(libc::O_RDWR) & libc::O_ACCMODE;
    (access != libc::O_WRONLY, access != libc::O_RDONLY)
}

pub(crate) fn is_write_end_of_pipe(fd: BorrowedFd<'_>) -> bool {
    file_type(fd).is_ok_and(|kind| kind == libc::S_IFIFO) && directions(fd) == (false, true)
}

/// The same for all duplicates of a descriptor, and different for the two ends of a pipe.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identity(libc::dev_t, libc::ino_t, libc::c_int);

impl Identity {
    /// It is async-signal-safe, and `fd` need not be open.
    pub(crate) fn of(fd: RawFd) -> io::Result<Self> {
        let stat = stat(fd)?;
        Ok(Self(stat.st_dev, stat.st_ino, flags(fd)? & libc::O_ACCMODE))
    }
}

/// The event of a peer that has ended its side.
#[cfg(target_os = "linux")]
pub(crate) const HUNG_UP: libc::c_short = libc::POLLRDHUP;
#[cfg(not(target_os = "linux"))]
pub(crate) const HUNG_UP: libc::c_short = libc::POLLHUP;

/// Whether it has one of `events`, an error or a hang-up.
pub(crate) fn is_ready(fd: BorrowedFd<'_>, events: libc::c_short) -> bool {
    poll(fd, events, 0).is_ok_and(|found| found != 0)
}

/// Whether it has one of `events` itself.
pub(crate) fn has_event(fd: BorrowedFd<'_>, events: libc::c_short) -> bool {
    poll(fd, events, 0).is_ok_and(|found| found & events != 0)
}

/// Blocks until it [is ready](is_ready).
pub(crate) fn wait_until_ready(fd: BorrowedFd<'_>, events: libc::c_short) -> io::Result<()> {
    poll(fd, events, -1).map(drop)
}

fn poll(
    fd: BorrowedFd<'_>,
    events: libc::c_short,
    timeout: libc::c_int,
) -> io::Result<libc::c_short> {
    let mut entry = libc::pollfd { fd: fd.as_raw_fd(), events, revents: 0 };
    // SAFETY: there is one entry, and it is valid for writing.
    syscall(|| unsafe { libc::poll(&raw mut entry, 1, timeout) })?;
    Ok(entry.revents)
}

/// Whether the loop can watch it. libuv aborts on one that it cannot.
#[cfg(target_os = "linux")]
pub(crate) fn is_pollable(fd: BorrowedFd<'_>) -> io::Result<bool> {
    // SAFETY: the call makes a new descriptor.
    let trial = unsafe { create(|| libc::epoll_create1(libc::EPOLL_CLOEXEC)) }?;
    let mut event = libc::epoll_event { events: 0, u64: 0 };
    // SAFETY: the event is valid for reading.
    let added = syscall(|| unsafe {
        libc::epoll_ctl(trial.as_raw_fd(), libc::EPOLL_CTL_ADD, fd.as_raw_fd(), &raw mut event)
    });
    match added {
        Err(error) if error.raw_os_error() == Some(libc::EPERM) => Ok(false),
        added => added.map(|_| true),
    }
}

/// Whether the loop can watch it. libuv aborts on one that it cannot.
#[cfg(not(target_os = "linux"))]
pub(crate) fn is_pollable(fd: BorrowedFd<'_>) -> io::Result<bool> {
    use std::io::IsTerminal;

    Ok(matches!(file_type(fd)?, libc::S_IFIFO | libc::S_IFSOCK) || fd.is_terminal())
}

/// Opens a pipe or a terminal again, non-blocking, so that its flags are not those of `fd`.
pub(crate) fn reopen(fd: BorrowedFd<'_>) -> Option<OwnedFd> {
    let can_be_reopened = super::linux_routes()
        && (file_type(fd).ok()? == libc::S_IFIFO || super::terminal::can_be_reopened(fd));
    let (reads, writes) = can_be_reopened.then(|| directions(fd))?;
    let mut options = File::options();
    options.read(reads).write(writes);
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    let reopened = options.open(format!("/proc/self/fd/{}", fd.as_raw_fd())).ok()?;
    // A FIFO that is opened after its writers have gone never reports their going.
    (!is_ready(fd, 0)).then(|| reopened.into())
}
