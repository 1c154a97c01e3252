//! What is known of a file or a file system.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fmt, io};

use super::Permissions;
use crate::sys::file::Times;
use crate::uv::fs::{Stat, StatFs, Timespec};

/// What is known of a file, as in [`std::fs::Metadata`] and its Unix extensions.
#[derive(Clone)]
pub struct Metadata(pub(super) Stat);

/// What kind of thing a path names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileType(pub(super) libc::mode_t);

macro_rules! numbers {
    ($($name:ident: $type:ty = $field:ident, $doc:literal;)*) => {$(
        #[doc = $doc]
        pub fn $name(&self) -> $type {
            self.0.$field as $type
        }
    )*};
}

#[expect(clippy::len_without_is_empty, reason = "std's has none")]
impl Metadata {
    numbers! {
        len: u64 = st_size, "Its size in bytes.";
        mode: u32 = st_mode, "Its type and permissions, as bits.";
        uid: u32 = st_uid, "The user who owns it.";
        gid: u32 = st_gid, "The group that owns it.";
        dev: u64 = st_dev, "The device that it is on.";
        ino: u64 = st_ino, "Its number on that device.";
        nlink: u64 = st_nlink, "How many names it has.";
        rdev: u64 = st_rdev, "The device that it is, if it is one.";
        blksize: u64 = st_blksize, "The best size for a read or a write.";
        blocks: u64 = st_blocks, "The space that it takes, in blocks of 512 bytes.";
    }

    /// What kind of thing it is.
    pub fn file_type(&self) -> FileType {
        FileType(self.0.st_mode as libc::mode_t & libc::S_IFMT)
    }

    /// Whether it is a regular file.
    pub fn is_file(&self) -> bool {
        self.file_type().is_file()
    }

    /// Whether it is a directory.
    pub fn is_dir(&self) -> bool {
        self.file_type().is_dir()
    }

    /// Whether it is a symbolic link.
    pub fn is_symlink(&self) -> bool {
        self.file_type().is_symlink()
    }

    /// Who may do what with it.
    pub fn permissions(&self) -> Permissions {
        Permissions::from_mode(self.mode())
    }

    /// When its contents last changed.
    ///
    /// # Errors
    ///
    /// If a `SystemTime` cannot hold that.
    pub fn modified(&self) -> io::Result<SystemTime> {
        time(self.0.st_mtim)
    }

    /// When it was last read, as far as the file system keeps track.
    ///
    /// # Errors
    ///
    /// As [`modified`](Self::modified).
    pub fn accessed(&self) -> io::Result<SystemTime> {
        time(self.0.st_atim)
    }

    /// When its contents or its metadata last changed.
    ///
    /// # Errors
    ///
    /// As [`modified`](Self::modified).
    pub fn changed(&self) -> io::Result<SystemTime> {
        time(self.0.st_ctim)
    }

    /// When it was made. Where the kernel has no `statx`, libuv gives [`changed`](Self::changed)
    /// instead.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](io::ErrorKind::Unsupported) if the file system does not keep that.
    pub fn created(&self) -> io::Result<SystemTime> {
        match time(self.0.st_birthtim)? {
            UNIX_EPOCH => Err(io::Error::from_raw_os_error(libc::EOPNOTSUPP)),
            time => Ok(time),
        }
    }
}

fn time(Timespec { tv_sec, tv_nsec }: Timespec) -> io::Result<SystemTime> {
    let seconds = Duration::from_secs(tv_sec.unsigned_abs() as _);
    let whole =
        if tv_sec < 0 { UNIX_EPOCH.checked_sub(seconds) } else { UNIX_EPOCH.checked_add(seconds) };
    let time = whole.and_then(|whole| whole.checked_add(Duration::from_nanos(tv_nsec as u64)));
    time.ok_or_else(|| io::Error::from_raw_os_error(libc::EOVERFLOW))
}

impl fmt::Debug for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Metadata")
            .field("file_type", &self.file_type())
            .field("permissions", &self.permissions())
            .field("len", &self.len())
            .field("modified", &self.modified().ok())
            .finish_non_exhaustive()
    }
}

macro_rules! file_types {
    ($($name:ident = $constant:ident, $what:literal;)*) => {
        impl FileType {$(
            #[doc = concat!("Whether it is a ", $what, ".")]
            pub fn $name(&self) -> bool {
                self.0 == libc::$constant
            }
        )*}

        impl fmt::Debug for FileType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self.0 {
                    $(libc::$constant => $what,)*
                    _ => "unknown",
                })
            }
        }
    };
}

file_types! {
    is_file = S_IFREG, "regular file";
    is_dir = S_IFDIR, "directory";
    is_symlink = S_IFLNK, "symbolic link";
    is_fifo = S_IFIFO, "FIFO";
    is_socket = S_IFSOCK, "socket";
    is_char_device = S_IFCHR, "character device";
    is_block_device = S_IFBLK, "block device";
}

/// Times to give to a file, as in [`std::fs::FileTimes`]. One that is not set stays as it is.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct FileTimes(pub(super) Times);

impl FileTimes {
    /// With neither set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the time of the last read.
    pub fn set_accessed(self, time: SystemTime) -> Self {
        Self([Some(time), self.0[1]])
    }

    /// Sets the time of the last change to the contents.
    pub fn set_modified(self, time: SystemTime) -> Self {
        Self([self.0[0], Some(time)])
    }
}

/// The size and use of a file system. See [`statfs`](super::statfs).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FileSystemInfo {
    /// The system's number for its kind.
    pub kind: u64,
    /// The best size for a read or a write.
    pub block_size: u64,
    /// Its size.
    pub total_bytes: u64,
    /// What is unused.
    pub free_bytes: u64,
    /// What is unused and not kept for root.
    pub available_bytes: u64,
    /// How many files it can hold, or 0 if it has no such limit.
    pub total_files: u64,
    /// How many more it can hold.
    pub free_files: u64,
}

impl FileSystemInfo {
    pub(super) fn new(found: StatFs) -> Self {
        let bytes = |blocks: u64| blocks.saturating_mul(found.f_frsize);
        Self {
            kind: found.f_type,
            block_size: found.f_bsize,
            total_bytes: bytes(found.f_blocks),
            free_bytes: bytes(found.f_bfree),
            available_bytes: bytes(found.f_bavail),
            total_files: found.f_files,
            free_files: found.f_ffree,
        }
    }
}
