//! Calls that look at a path.

use std::io;
use std::ops::BitOr;
use std::path::{Path, PathBuf};

use super::pool::Effect::Looks;
use super::pool::on_path;
use super::{FileSystemInfo, Metadata};
use crate::task::Task;
use crate::uv::fs;

/// What is known of the file at `path`, or of the one that it links to.
///
/// # Errors
///
/// If it does not exist or cannot be reached.
pub fn metadata(path: impl AsRef<Path>) -> Task<io::Result<Metadata>> {
    on_path(Looks, "look at", path, |path| fs::stat(path).map(Metadata))
}

/// Like [`metadata`], but of a symbolic link itself.
///
/// # Errors
///
/// As [`metadata`].
pub fn symlink_metadata(path: impl AsRef<Path>) -> Task<io::Result<Metadata>> {
    on_path(Looks, "look at", path, |path| fs::lstat(path).map(Metadata))
}

/// Whether `path` leads to anything. A broken link does not.
///
/// # Errors
///
/// If that cannot be told, as behind a directory that may not be searched.
pub fn exists(path: impl AsRef<Path>) -> Task<io::Result<bool>> {
    on_path(Looks, "look at", path, |path| match fs::stat(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        found => found.map(|_| true),
    })
}

/// What [`access`] asks for. Combine them with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access(libc::c_int);

impl Access {
    /// To read.
    pub const READ: Self = Self(libc::R_OK);
    /// To write.
    pub const WRITE: Self = Self(libc::W_OK);
    /// To run a file, or search a directory.
    pub const EXECUTE: Self = Self(libc::X_OK);
}

impl BitOr for Access {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Checks that the process's real user may use `path` as `wanted`. That can change before it does.
///
/// # Errors
///
/// [`PermissionDenied`](io::ErrorKind::PermissionDenied) if not. Otherwise as [`metadata`].
pub fn access(path: impl AsRef<Path>, wanted: Access) -> Task<io::Result<()>> {
    on_path(Looks, "access", path, move |path| fs::access(path, wanted.0))
}

/// What the symbolic link at `path` says.
///
/// # Errors
///
/// If it is not a symbolic link.
pub fn read_link(path: impl AsRef<Path>) -> Task<io::Result<PathBuf>> {
    on_path(Looks, "read the link", path, |path| fs::readlink(path).map(PathBuf::from))
}

/// The absolute form of `path`, with no links, `.` or `..` in it.
///
/// # Errors
///
/// As [`metadata`].
pub fn canonicalize(path: impl AsRef<Path>) -> Task<io::Result<PathBuf>> {
    on_path(Looks, "resolve", path, |path| fs::realpath(path).map(PathBuf::from))
}

/// The size and use of the file system that `path` is on.
///
/// # Errors
///
/// As [`metadata`].
pub fn statfs(path: impl AsRef<Path>) -> Task<io::Result<FileSystemInfo>> {
    on_path(Looks, "look at the file system of", path, |path| {
        fs::statfs(path).map(FileSystemInfo::new)
    })
}
