//! `uv_fs_*`, in their synchronous form. They block the caller and do not use the loop.

use std::ffi::{CStr, OsString, c_char, c_int};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd};
use std::ptr::{NonNull, null_mut};
use std::{io, mem};

use libuv_sys2::{self as libuv, uv_buf_t, uv_dir_t, uv_dirent_t, uv_fs_t};
pub(crate) use libuv_sys2::{uv_stat_t as Stat, uv_statfs_t as StatFs, uv_timespec_t as Timespec};

use super::Code;
use super::system::copy_text;
use crate::error::invalid_input;
use crate::sys;

/// The most that one call moves, since libuv returns the count as an `int`.
const MOST_AT_ONCE: usize = 1 << 30;

/// Makes one request, and gives `take` its result while that is still allocated.
fn request<T>(
    start: impl FnOnce(*mut uv_fs_t) -> c_int,
    take: impl FnOnce(&uv_fs_t) -> T,
) -> io::Result<T> {
    // SAFETY: all zeroes is a valid `uv_fs_t`, and one that can be cleaned up.
    let mut request: uv_fs_t = unsafe { mem::zeroed() };
    let taken = Code::check(start(&raw mut request)).map(|()| take(&request));
    // SAFETY: the request has ended, has not moved, and is not used again.
    unsafe { libuv::uv_fs_req_cleanup(&raw mut request) };
    Ok(taken?)
}

/// An argument that is safe to give to libuv for as long as it is borrowed.
trait Argument {
    type Raw;

    fn raw(self) -> Self::Raw;
}

macro_rules! arguments {
    ($($type:ty => $raw:ty, $convert:expr;)*) => {$(
        impl Argument for $type {
            type Raw = $raw;

            fn raw(self) -> $raw {
                $convert(self)
            }
        }
    )*};
}

arguments! {
    &CStr => *const c_char, CStr::as_ptr;
    BorrowedFd<'_> => c_int, |fd: BorrowedFd<'_>| fd.as_raw_fd();
    c_int => c_int, std::convert::identity;
    u32 => u32, std::convert::identity;
    i64 => i64, std::convert::identity;
}

/// Each line is our function, libuv's, and what is taken from the finished request.
macro_rules! calls {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty = $call:ident, $take:expr;)*) => {$(
        pub(crate) fn $name($($argument: $type),*) -> io::Result<$output> {
            request(
                // SAFETY: with no callback, the call needs no loop and keeps none of its arguments.
                |request| unsafe { libuv::$call(null_mut(), request, $($argument.raw(),)* None) },
                // SAFETY: each line names the reader of its call's kind of result.
                |request| unsafe { $take(request) },
            )
        }
    )*};
}

calls! {
    open(path: &CStr, flags: c_int, mode: c_int) -> OwnedFd = uv_fs_open, descriptor;
    unlink(path: &CStr) -> () = uv_fs_unlink, nothing;
    rename(from: &CStr, to: &CStr) -> () = uv_fs_rename, nothing;
    mkdir(path: &CStr, mode: c_int) -> () = uv_fs_mkdir, nothing;
    rmdir(path: &CStr) -> () = uv_fs_rmdir, nothing;
    mkdtemp(template: &CStr) -> OsString = uv_fs_mkdtemp, made_path;
    mkstemp(template: &CStr) -> (OwnedFd, OsString) = uv_fs_mkstemp, made_file;
    link(original: &CStr, link: &CStr) -> () = uv_fs_link, nothing;
    symlink(original: &CStr, link: &CStr, flags: c_int) -> () = uv_fs_symlink, nothing;
    readlink(path: &CStr) -> OsString = uv_fs_readlink, found_path;
    realpath(path: &CStr) -> OsString = uv_fs_realpath, found_path;
    access(path: &CStr, mode: c_int) -> () = uv_fs_access, nothing;
    stat(path: &CStr) -> Stat = uv_fs_stat, status;
    lstat(path: &CStr) -> Stat = uv_fs_lstat, status;
    fstat(fd: BorrowedFd<'_>) -> Stat = uv_fs_fstat, status;
    statfs(path: &CStr) -> StatFs = uv_fs_statfs, file_system;
    chmod(path: &CStr, mode: c_int) -> () = uv_fs_chmod, nothing;
    fchmod(fd: BorrowedFd<'_>, mode: c_int) -> () = uv_fs_fchmod, nothing;
    chown(path: &CStr, user: u32, group: u32) -> () = uv_fs_chown, nothing;
    lchown(path: &CStr, user: u32, group: u32) -> () = uv_fs_lchown, nothing;
    fchown(fd: BorrowedFd<'_>, user: u32, group: u32) -> () = uv_fs_fchown, nothing;
    ftruncate(fd: BorrowedFd<'_>, length: i64) -> () = uv_fs_ftruncate, nothing;
    fsync(fd: BorrowedFd<'_>) -> () = uv_fs_fsync, nothing;
    fdatasync(fd: BorrowedFd<'_>) -> () = uv_fs_fdatasync, nothing;
    opendir(path: &CStr) -> Directory = uv_fs_opendir, directory;
}

// The readers of results. Each needs a request of its own kind that has succeeded, and reads it
// once.

unsafe fn nothing(_: &uv_fs_t) {}

unsafe fn status(request: &uv_fs_t) -> Stat {
    request.statbuf
}

unsafe fn descriptor(request: &uv_fs_t) -> OwnedFd {
    // SAFETY: the result is a new descriptor.
    unsafe { OwnedFd::from_raw_fd(request.result as c_int) }
}

unsafe fn made_path(request: &uv_fs_t) -> OsString {
    // SAFETY: the path is libuv's filled-in copy of the template.
    unsafe { copy_text(request.path) }
}

unsafe fn made_file(request: &uv_fs_t) -> (OwnedFd, OsString) {
    // SAFETY: this request has both results.
    unsafe { (descriptor(request), made_path(request)) }
}

unsafe fn found_path(request: &uv_fs_t) -> OsString {
    // SAFETY: the pointer is to a string.
    unsafe { copy_text(request.ptr.cast()) }
}

unsafe fn file_system(request: &uv_fs_t) -> StatFs {
    let found = request.ptr.cast::<StatFs>();
    // SAFETY: the pointer is to that struct, whose spare fields alone are uninitialised.
    unsafe {
        (&raw mut (*found).f_spare).write([0; _]);
        found.read()
    }
}

unsafe fn directory(request: &uv_fs_t) -> Directory {
    // SAFETY: the pointer is to a new directory, which cleaning up does not free.
    Directory(unsafe { NonNull::new_unchecked(request.ptr.cast()) })
}

fn count(request: &uv_fs_t) -> usize {
    request.result as usize
}

/// libuv takes a negative offset for the file's position.
pub(crate) fn offset(offset: Option<u64>) -> io::Result<i64> {
    let convert = |offset: u64| {
        i64::try_from(offset).map_err(|_| invalid_input(format!("{offset} is past any file's end")))
    };
    offset.map_or(Ok(-1), convert)
}

/// Reads once, into up to `limit` bytes of the spare capacity of `buffer`, and lengthens it.
pub(crate) fn read_appending(
    fd: BorrowedFd<'_>,
    buffer: &mut Vec<u8>,
    limit: usize,
    from: Option<u64>,
) -> io::Result<usize> {
    let (fd, from) = (fd.as_raw_fd(), offset(from)?);
    // SAFETY: the space is valid for writing, and the read initialises as much of it as it says.
    unsafe {
        sys::append(buffer, |start, room| {
            let part = uv_buf_t { base: start.cast(), len: room.min(limit).min(MOST_AT_ONCE) };
            let read = |request| libuv::uv_fs_read(null_mut(), request, fd, &part, 1, from, None);
            sys::retry(|| request(read, count))
        })
    }
}

pub(crate) fn write_all(
    fd: BorrowedFd<'_>,
    mut bytes: &[u8],
    mut at: Option<u64>,
) -> io::Result<()> {
    while !bytes.is_empty() {
        let (fd, position) = (fd.as_raw_fd(), offset(at)?);
        let part =
            uv_buf_t { base: bytes.as_ptr().cast_mut().cast(), len: bytes.len().min(MOST_AT_ONCE) };
        // SAFETY: the bytes are valid for reading until the call returns.
        let write = |request| unsafe {
            libuv::uv_fs_write(null_mut(), request, fd, &part, 1, position, None)
        };
        // The file may be a FIFO.
        let written = sys::sigpipe::suppress(|| request(write, count))?;
        if written == 0 {
            return Err(io::ErrorKind::WriteZero.into());
        }
        (bytes, at) = (&bytes[written..], at.map(|at| at + written as u64));
    }
    Ok(())
}

/// Unlike a drop, it reports the errors that some file systems keep until now.
pub(crate) fn close(fd: OwnedFd) -> io::Result<()> {
    // SAFETY: the descriptor is given up.
    let close =
        |request| unsafe { libuv::uv_fs_close(null_mut(), request, fd.into_raw_fd(), None) };
    request(close, |_| ())
}

/// An open directory.
pub(crate) struct Directory(NonNull<uv_dir_t>);

// SAFETY: it is a `DIR`, which any one thread at a time may use.
unsafe impl Send for Directory {}

impl Directory {
    /// The next `count` names, or fewer at the end, each with its `S_IF*` type if the directory has
    /// it.
    pub(crate) fn read(
        &mut self,
        count: usize,
    ) -> io::Result<Vec<(OsString, Option<libc::mode_t>)>> {
        std::iter::from_fn(|| self.next().transpose()).take(count).collect()
    }

    /// One at a time, since libuv drops the entries that it has when a signal interrupts it.
    fn next(&mut self) -> io::Result<Option<(OsString, Option<libc::mode_t>)>> {
        let mut entry = uv_dirent_t { name: std::ptr::null(), type_: 0 };
        let (directory, entry) = (self.0.as_ptr(), &raw mut entry);
        // SAFETY: the entry outlives the request, and is filled in if the result is 1.
        unsafe {
            ((*directory).dirents, (*directory).nentries) = (entry, 1);
            request(
                |request| libuv::uv_fs_readdir(null_mut(), request, directory, None),
                |request| {
                    (count(request) == 1)
                        .then(|| (copy_text((*entry).name), file_type((*entry).type_)))
                },
            )
        }
    }
}

fn file_type(kind: libuv::uv_dirent_type_t) -> Option<libc::mode_t> {
    Some(match kind {
        libuv::uv_dirent_type_t_UV_DIRENT_FILE => libc::S_IFREG,
        libuv::uv_dirent_type_t_UV_DIRENT_DIR => libc::S_IFDIR,
        libuv::uv_dirent_type_t_UV_DIRENT_LINK => libc::S_IFLNK,
        libuv::uv_dirent_type_t_UV_DIRENT_FIFO => libc::S_IFIFO,
        libuv::uv_dirent_type_t_UV_DIRENT_SOCKET => libc::S_IFSOCK,
        libuv::uv_dirent_type_t_UV_DIRENT_CHAR => libc::S_IFCHR,
        libuv::uv_dirent_type_t_UV_DIRENT_BLOCK => libc::S_IFBLK,
        _ => return None,
    })
}

impl Drop for Directory {
    fn drop(&mut self) {
        // SAFETY: this is its last use.
        let close =
            |request| unsafe { libuv::uv_fs_closedir(null_mut(), request, self.0.as_ptr(), None) };
        let _ = request(close, |_| ());
    }
}
