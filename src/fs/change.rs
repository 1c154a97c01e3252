//! Calls that make, remove or alter a path.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::pool::Effect::Changes;
use super::pool::{from_c, on_path, on_paths};
use super::{File, FileTimes, Permissions};
use crate::sys;
use crate::task::Task;
use crate::uv::fs;

/// Makes a directory.
///
/// # Errors
///
/// If it exists, or its parent does not.
pub fn create_dir(path: impl AsRef<Path>) -> Task<io::Result<()>> {
    on_path(Changes, "create the directory", path, |path| fs::mkdir(path, 0o777))
}

/// Makes a directory with `permissions`, less the umask, from its first moment.
///
/// # Errors
///
/// As [`create_dir`].
pub fn create_dir_with(path: impl AsRef<Path>, permissions: Permissions) -> Task<io::Result<()>> {
    on_path(Changes, "create the directory", path, move |path| fs::mkdir(path, mode(&permissions)))
}

/// Makes a directory and those above it, as far as they are missing.
///
/// # Errors
///
/// If one cannot be made.
pub fn create_dir_all(path: impl AsRef<Path>) -> Task<io::Result<()>> {
    on_path(Changes, "create the directory", path, |path| {
        sys::retry(|| std::fs::create_dir_all(from_c(path)))
    })
}

/// Makes a FIFO, for [`fifo_reader`](crate::io::fifo_reader) and
/// [`fifo_writer`](crate::io::fifo_writer).
///
/// # Errors
///
/// As [`create_dir`].
pub fn create_fifo(path: impl AsRef<Path>) -> Task<io::Result<()>> {
    on_path(Changes, "create the FIFO", path, |path| sys::file::make_fifo(path, 0o666))
}

/// Makes a directory for this user alone, whose path is `prefix` and six random characters.
/// Removing it is up to the caller.
///
/// # Errors
///
/// If its parent does not exist or may not be written.
pub fn create_temp_dir(prefix: impl AsRef<Path>) -> Task<io::Result<PathBuf>> {
    on_path(Changes, "create a directory like", prefix, |prefix| {
        Ok(fs::mkdtemp(&template(prefix)?)?.into())
    })
}

/// Like [`create_temp_dir`] for a file, which is open to read and write.
///
/// # Errors
///
/// As [`create_temp_dir`].
pub fn create_temp_file(prefix: impl AsRef<Path>) -> Task<io::Result<(File, PathBuf)>> {
    on_path(Changes, "create a file like", prefix, |prefix| {
        let (fd, path) = fs::mkstemp(&template(prefix)?)?;
        Ok((File::from_std(fd.into()), path.into()))
    })
}

fn template(prefix: &CStr) -> io::Result<CString> {
    Ok(CString::new([prefix.to_bytes(), b"XXXXXX"].concat())?)
}

/// Removes a file or a link.
///
/// # Errors
///
/// If it does not exist, is a directory, or may not be removed.
pub fn remove_file(path: impl AsRef<Path>) -> Task<io::Result<()>> {
    on_path(Changes, "remove", path, fs::unlink)
}

/// Removes an empty directory.
///
/// # Errors
///
/// If it is not one, or may not be removed.
pub fn remove_dir(path: impl AsRef<Path>) -> Task<io::Result<()>> {
    on_path(Changes, "remove the directory", path, fs::rmdir)
}

/// Removes a directory and all in it. It follows no links.
///
/// # Errors
///
/// If it is not one, or something may not be removed. Part of it may be gone by then.
pub fn remove_dir_all(path: impl AsRef<Path>) -> Task<io::Result<()>> {
    on_path(Changes, "remove the directory", path, |path| {
        sys::retry(|| std::fs::remove_dir_all(from_c(path)))
    })
}

/// Moves `from` to `to`, and replaces a file that is there, in one step.
///
/// # Errors
///
/// If `from` does not exist, or `to` is on another file system.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Task<io::Result<()>> {
    on_paths("rename", [from.as_ref(), to.as_ref()], fs::rename)
}

/// Gives the file at `original` a second name.
///
/// # Errors
///
/// If `link` exists, or is on another file system.
pub fn hard_link(original: impl AsRef<Path>, link: impl AsRef<Path>) -> Task<io::Result<()>> {
    on_paths("link", [link.as_ref(), original.as_ref()], |link, original| fs::link(original, link))
}

/// Makes a symbolic link at `link` that says `original`, which need not exist.
///
/// # Errors
///
/// If `link` exists.
pub fn symlink(original: impl AsRef<Path>, link: impl AsRef<Path>) -> Task<io::Result<()>> {
    on_paths("link", [link.as_ref(), original.as_ref()], |link, original| {
        fs::symlink(original, link, 0)
    })
}

/// Sets who may do what with `path`.
///
/// # Errors
///
/// If it does not exist, or is another user's.
pub fn set_permissions(path: impl AsRef<Path>, permissions: Permissions) -> Task<io::Result<()>> {
    on_path(Changes, "set the permissions of", path, move |path| {
        fs::chmod(path, mode(&permissions))
    })
}

pub(super) fn mode(permissions: &Permissions) -> libc::c_int {
    (permissions.mode() & 0o7777) as libc::c_int
}

/// Sets the user and the group that own `path`. `None` leaves one as it is.
///
/// # Errors
///
/// If it does not exist, or this user may not do that.
pub fn chown(path: impl AsRef<Path>, uid: Option<u32>, gid: Option<u32>) -> Task<io::Result<()>> {
    on_path(Changes, "set the owner of", path, move |path| fs::chown(path, id(uid), id(gid)))
}

/// Like [`chown`], but of a symbolic link itself.
///
/// # Errors
///
/// As [`chown`].
pub fn lchown(path: impl AsRef<Path>, uid: Option<u32>, gid: Option<u32>) -> Task<io::Result<()>> {
    on_path(Changes, "set the owner of", path, move |path| fs::lchown(path, id(uid), id(gid)))
}

pub(super) fn id(id: Option<u32>) -> u32 {
    id.unwrap_or(u32::MAX)
}

/// Sets when `path` was last accessed or modified, to the nanosecond.
///
/// # Errors
///
/// As [`set_permissions`].
pub fn set_times(path: impl AsRef<Path>, times: FileTimes) -> Task<io::Result<()>> {
    on_path(Changes, "set the times of", path, move |path| {
        sys::file::set_times(path, times.0, true)
    })
}

/// Like [`set_times`], but of a symbolic link itself.
///
/// # Errors
///
/// As [`set_permissions`].
pub fn set_symlink_times(path: impl AsRef<Path>, times: FileTimes) -> Task<io::Result<()>> {
    on_path(Changes, "set the times of", path, move |path| {
        sys::file::set_times(path, times.0, false)
    })
}
