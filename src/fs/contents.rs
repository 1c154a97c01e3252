//! Reading, writing and copying whole files.

use std::ffi::{CStr, c_int};
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use super::pool::Effect::{Changes, Looks};
use super::pool::{failed_to, on_path, on_paths, to_c};
use crate::error::invalid_input;
use crate::fork;
use crate::io::line::not_utf8;
use crate::io::{IntoBytes, into_owned};
use crate::runtime::budget;
use crate::sys::{self, descriptor, file, sigpipe};
use crate::task::Task;
use crate::uv::fs;

/// The most cached data that a call copies on its caller's thread.
pub(super) const MOST_INLINE: usize = 256 << 10;

/// Reads the whole file at `path`. If it is small and cached, it has been read when this returns.
///
/// # Errors
///
/// If it cannot be opened or read, or does not fit in memory.
pub fn read(path: impl AsRef<Path>) -> Task<io::Result<Vec<u8>>> {
    read_as(path.as_ref(), Ok)
}

/// Like [`read`], for text.
///
/// # Errors
///
/// [`InvalidData`](io::ErrorKind::InvalidData) if it is not UTF-8. Otherwise as [`read`].
pub fn read_to_string(path: impl AsRef<Path>) -> Task<io::Result<String>> {
    read_as(path.as_ref(), |bytes| {
        String::from_utf8(bytes).map_err(|error| not_utf8("file", error.utf8_error()))
    })
}

fn read_as<T: Send + 'static>(
    path: &Path,
    convert: fn(Vec<u8>) -> io::Result<T>,
) -> Task<io::Result<T>> {
    let opened =
        to_c(path).ok().filter(|_| !fork::is_child()).and_then(|path| file::open_cached(&path));
    if let Some(bytes) = opened.as_ref().and_then(|fd| read_all_cached(fd.as_fd())) {
        return Task::done_at_once(convert(bytes).map_err(|error| failed_to("read", path, error)));
    }
    on_path(Looks, "read", path, move |path| {
        // Opening a FIFO or a device has effects, so it must not be done twice.
        let fd = opened
            .map_or_else(|| fs::open(path, libc::O_RDONLY | libc::O_NOCTTY, 0), make_blocking)?;
        convert(read_up_to(fd.as_fd(), usize::MAX, None)?)
    })
}

/// It leaves the file's position alone.
fn read_all_cached(fd: BorrowedFd<'_>) -> Option<Vec<u8>> {
    // The kernel's own files say 0, whatever they hold.
    let length =
        file::regular_length(fd).filter(|length| (1..=MOST_INLINE as u64).contains(length))?;
    // One byte more shows whether the length still holds.
    let mut bytes = Vec::with_capacity(length as usize + 1);
    let count = file::append_cached(fd, &mut bytes, usize::MAX, Some(0));
    budget::count_bytes(count);
    (count as u64 == length).then_some(bytes)
}

/// Does what a blocking `open` would have.
fn make_blocking(fd: OwnedFd) -> io::Result<OwnedFd> {
    if descriptor::file_type(fd.as_fd())? == libc::S_IFIFO {
        descriptor::wait_until_ready(fd.as_fd(), libc::POLLIN)?;
    }
    descriptor::set_nonblocking(fd.as_fd(), false).map(|()| fd)
}

/// Blocks for `limit` bytes, or as many as there are, from `offset` or the file's position.
pub(super) fn read_up_to(
    fd: BorrowedFd<'_>,
    limit: usize,
    offset: Option<u64>,
) -> io::Result<Vec<u8>> {
    const LEAST_GROWTH: usize = 8 << 10;

    let expected = file::regular_length(fd).unwrap_or(0).saturating_sub(offset.unwrap_or(0));
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(expected + 1).unwrap_or(usize::MAX).min(limit))?;
    while let left @ 1.. = limit - bytes.len() {
        if bytes.len() == bytes.capacity() {
            bytes.try_reserve(left.min(LEAST_GROWTH))?;
        }
        let from = offset.map(|offset| offset.saturating_add(bytes.len() as u64));
        if fs::read_appending(fd, &mut bytes, left, from)? == 0 {
            break;
        }
    }
    Ok(bytes)
}

/// Makes `contents` all that the file at `path` holds, and creates it if need be. Owned contents
/// are not copied.
///
/// It is neither atomic nor synced. For that, write a [temporary file](super::create_temp_file),
/// give it the permissions that others need, sync it, and [`rename`](super::rename) it.
///
/// # Errors
///
/// If it cannot be opened or written, as on a full disk.
pub fn write(path: impl AsRef<Path>, contents: impl IntoBytes) -> Task<io::Result<()>> {
    let contents = into_owned(contents);
    on_path(Changes, "write", path, move |path| {
        let fd =
            fs::open(path, libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC | libc::O_NOCTTY, 0o666)?;
        fs::write_all(fd.as_fd(), &contents, None)?;
        fs::close(fd)
    })
}

/// Copies a file's contents and permissions to `to`, which is overwritten. Gives the byte count.
///
/// # Errors
///
/// [`InvalidInput`](io::ErrorKind::InvalidInput) if `from` is not a file, or is the same one as
/// `to`. If either cannot be opened, or the disk is full.
pub fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Task<io::Result<u64>> {
    on_paths("copy", [from.as_ref(), to.as_ref()], |from, to| {
        let identity = |path| fs::stat(path).map(|stat| (stat.st_dev, stat.st_ino));
        if identity(to).ok() == Some(identity(from)?) {
            return Err(invalid_input("they are the same file"));
        }
        // `uv_fs_copyfile` removes `to` when it fails, even a device or a file that it never
        // touched. std's `copy` does not hear what closing it reports.
        let (source, permissions) = open_source(from)?;
        let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC | libc::O_NOCTTY;
        let target = fs::open(to, flags, permissions)?;
        if file::regular_length(target.as_fd()).is_some() {
            fs::fchmod(target.as_fd(), permissions)?;
        }
        let (count, target) = pour(source, target)?;
        fs::close(target).map(|()| count)
    })
}

/// Like [`copy`], but never overwrites anything.
///
/// # Errors
///
/// [`AlreadyExists`](io::ErrorKind::AlreadyExists) if anything is at `to`. Otherwise as [`copy`].
pub fn copy_new(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Task<io::Result<u64>> {
    on_paths("copy", [from.as_ref(), to.as_ref()], |from, to| {
        let (source, permissions) = open_source(from)?;
        let target = fs::open(to, libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL, 0o600)?;
        let (count, target) = pour(source, target)?;
        fs::fchmod(target.as_fd(), permissions)?;
        fs::close(target).map(|()| count)
    })
}

/// Opens a regular file to copy it, and gives its permissions too.
fn open_source(path: &CStr) -> io::Result<(OwnedFd, c_int)> {
    // Without the flag, opening a FIFO would wait for a writer.
    let source = fs::open(path, libc::O_RDONLY | libc::O_NONBLOCK | libc::O_NOCTTY, 0)?;
    let mode = fs::fstat(source.as_fd())?.st_mode as libc::mode_t;
    if mode & libc::S_IFMT != libc::S_IFREG {
        return Err(invalid_input("the source is not a regular file"));
    }
    Ok((source, (mode & 0o7777) as c_int))
}

/// Copies all of `source`, inside the kernel where it can. Gives the count, and `target` back.
fn pour(source: OwnedFd, target: OwnedFd) -> io::Result<(u64, OwnedFd)> {
    let mut source = std::fs::File::from(source).take(u64::MAX);
    let mut target = std::fs::File::from(target);
    // An interrupted copy goes on from the files' positions. The target may be a FIFO.
    sigpipe::suppress(|| sys::retry(|| io::copy(&mut source, &mut target)))?;
    Ok((u64::MAX - source.limit(), target.into()))
}
