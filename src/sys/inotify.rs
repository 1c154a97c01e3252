//! Linux's notices of changes in directories. `uv_fs_event_t` is not used, since it hides an
//! overflow and does not say what kind of change it saw.

use std::ffi::{CStr, OsStr, c_int};
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use super::medium::Medium;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) enum Change {
    Appeared,
    Vanished,
    Altered,
    /// The watched directory itself has been removed, moved or unmounted.
    Gone,
    /// The kernel has dropped notices, for any directory.
    Overflow,
}

pub(crate) struct Notice<'a> {
    pub(crate) watch: c_int,
    pub(crate) change: Change,
    pub(crate) name: &'a OsStr,
    pub(crate) is_directory: bool,
}

pub(crate) fn is_available() -> bool {
    super::linux_routes()
}

/// Reads notices, for [`parse`].
pub(crate) fn read(fd: BorrowedFd<'_>, buffer: &mut [u8]) -> io::Result<usize> {
    Medium::Pipe.read(fd, buffer, &mut Default::default())
}

#[cfg(target_os = "linux")]
pub(crate) use linux::{add, create, parse, remove};

#[cfg(target_os = "linux")]
mod linux {
    use std::os::fd::AsRawFd;
    use std::os::unix::ffi::OsStrExt;

    use libc::{
        IN_ATTRIB, IN_CREATE, IN_DELETE, IN_DELETE_SELF, IN_MODIFY, IN_MOVE_SELF, IN_MOVED_FROM,
        IN_MOVED_TO,
    };

    use super::super::{descriptor, syscall};
    use super::{BorrowedFd, CStr, Change, Notice, OsStr, OwnedFd, c_int, io};

    const CHANGES: [(u32, Change); 5] = [
        (libc::IN_Q_OVERFLOW, Change::Overflow),
        (IN_CREATE | IN_MOVED_TO, Change::Appeared),
        (IN_DELETE | IN_MOVED_FROM, Change::Vanished),
        (IN_MODIFY | IN_ATTRIB, Change::Altered),
        (IN_DELETE_SELF | IN_MOVE_SELF | libc::IN_UNMOUNT, Change::Gone),
    ];

    pub(crate) fn create() -> io::Result<OwnedFd> {
        // SAFETY: the call makes a new descriptor.
        unsafe { descriptor::create(|| libc::inotify_init1(libc::IN_NONBLOCK | libc::IN_CLOEXEC)) }
    }

    /// Gives the same number for a directory that is watched already.
    pub(crate) fn add(fd: BorrowedFd<'_>, directory: &CStr) -> io::Result<c_int> {
        let events = CHANGES.iter().fold(0, |all, (bits, _)| all | bits) & libc::IN_ALL_EVENTS;
        // Replacing a mask, even with itself, can drop events for a moment.
        let mask = events | libc::IN_ONLYDIR | libc::IN_EXCL_UNLINK | libc::IN_MASK_ADD;
        // SAFETY: the path ends with a NUL.
        syscall(|| unsafe { libc::inotify_add_watch(fd.as_raw_fd(), directory.as_ptr(), mask) })
            .map(|watch| watch as c_int)
    }

    pub(crate) fn remove(fd: BorrowedFd<'_>, watch: c_int) {
        // SAFETY: it has no preconditions, and fails harmlessly if the directory is gone.
        unsafe { libc::inotify_rm_watch(fd.as_raw_fd(), watch) };
    }

    pub(crate) fn parse(mut rest: &[u8]) -> impl Iterator<Item = Notice<'_>> {
        const HEADER: usize = size_of::<libc::inotify_event>();

        let events = std::iter::from_fn(move || {
            let (header, after) = rest.split_first_chunk::<HEADER>()?;
            // SAFETY: there are enough bytes, and any are valid for its integers.
            let event = unsafe { header.as_ptr().cast::<libc::inotify_event>().read_unaligned() };
            let name;
            (name, rest) = after.split_at_checked(event.len as usize)?;
            Some((event, name.split(|&byte| byte == 0).next()?))
        });
        events.filter_map(|(event, name)| {
            let (_, change) = *CHANGES.iter().find(|(bits, _)| event.mask & bits != 0)?;
            let is_directory = event.mask & libc::IN_ISDIR != 0;
            Some(Notice { watch: event.wd, change, name: OsStr::from_bytes(name), is_directory })
        })
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) use elsewhere::{add, create, parse, remove};

/// Never called, since it is not available.
#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use super::{BorrowedFd, CStr, Notice, OwnedFd, c_int, io};

    pub(crate) fn create() -> io::Result<OwnedFd> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn add(_: BorrowedFd<'_>, _: &CStr) -> io::Result<c_int> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn remove(_: BorrowedFd<'_>, _: c_int) {}

    pub(crate) fn parse(_: &[u8]) -> impl Iterator<Item = Notice<'_>> {
        std::iter::empty()
    }
}
