//! A [`File`]'s sequential requests.

use std::io::{self, Seek, SeekFrom};
use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering::SeqCst;

use super::{ALL_POSITIONAL, File};
use crate::fs::change::{id, mode};
use crate::fs::pool::Effect::{Changes, Looks};
use crate::fs::{FileTimes, Metadata, Permissions};
use crate::io::{IntoBytes, into_owned};
use crate::runtime;
use crate::sys::{self, descriptor};
use crate::task::Task;
use crate::uv::fs;

/// Writing, and other requests.
///
/// Each starts at once, behind the calls that were made before. One that changes something runs on
/// if its task is dropped. All fail once the file is closed.
impl File {
    /// Writes all of `data` at the file's position. The task ends once it is in the kernel.
    ///
    /// Each call is a trip to the pool, so gather small pieces first.
    ///
    /// # Errors
    ///
    /// If this write fails, as on a full disk. Part of it may be in the file.
    pub fn write_all(&self, data: impl IntoBytes) -> Task<io::Result<()>> {
        let data = into_owned(data);
        self.in_turn(Changes, move |shared| {
            shared.unread();
            fs::write_all(shared.fd()?, &data, None)
        })
    }

    /// Moves the file's position, and gives the new one.
    ///
    /// # Errors
    ///
    /// If that is before the start, or the file has no position, as a FIFO has not.
    pub fn seek(&self, to: SeekFrom) -> Task<io::Result<u64>> {
        self.in_turn(Changes, move |shared| {
            shared.unread();
            (&shared.file).seek(to)
        })
    }

    /// Cuts the file to `length` bytes, or extends it with zeroes. Its position stays.
    ///
    /// # Errors
    ///
    /// If it is not open to write.
    pub fn set_len(&self, length: u64) -> Task<io::Result<()>> {
        self.in_turn(Changes, move |shared| {
            shared.unread();
            fs::ftruncate(shared.fd()?, fs::offset(Some(length))?)
        })
    }

    /// Waits until the file's contents and metadata are on the disk.
    ///
    /// # Errors
    ///
    /// If they could not be stored.
    pub fn sync_all(&self) -> Task<io::Result<()>> {
        self.in_turn(Changes, |shared| fs::fsync(shared.fd()?))
    }

    /// Like [`sync_all`](Self::sync_all), less the metadata that reading does not need.
    ///
    /// # Errors
    ///
    /// As [`sync_all`](Self::sync_all).
    pub fn sync_data(&self) -> Task<io::Result<()>> {
        self.in_turn(Changes, |shared| fs::fdatasync(shared.fd()?))
    }

    /// What is known of the file.
    ///
    /// # Errors
    ///
    /// If it is closed.
    pub fn metadata(&self) -> Task<io::Result<Metadata>> {
        self.in_turn(Looks, |shared| fs::fstat(shared.fd()?).map(Metadata))
    }

    /// Sets who may do what with it.
    ///
    /// # Errors
    ///
    /// If it is another user's.
    pub fn set_permissions(&self, permissions: Permissions) -> Task<io::Result<()>> {
        self.in_turn(Changes, move |shared| fs::fchmod(shared.fd()?, mode(&permissions)))
    }

    /// Sets the user and the group that own it. `None` leaves one as it is.
    ///
    /// # Errors
    ///
    /// If this user may not do that.
    pub fn chown(&self, uid: Option<u32>, gid: Option<u32>) -> Task<io::Result<()>> {
        self.in_turn(Changes, move |shared| fs::fchown(shared.fd()?, id(uid), id(gid)))
    }

    /// Sets when it was last accessed or modified.
    ///
    /// # Errors
    ///
    /// If it is another user's.
    pub fn set_times(&self, times: FileTimes) -> Task<io::Result<()>> {
        self.in_turn(Changes, move |shared| sys::file::set_times_of(shared.fd()?, times.0))
    }

    /// Closes the file for all its clones, once the calls before this one, positional ones too,
    /// have ended.
    ///
    /// # Errors
    ///
    /// If it was closed already, or the file system reports a failed write only now, as NFS may.
    pub fn close(&self) -> Task<io::Result<()>> {
        self.in_turn_after(ALL_POSITIONAL, Changes, |shared| {
            let (fd, null) = (shared.fd()?, runtime::event_loop()?.placeholder());
            shared.is_closed.store(true, SeqCst);
            // Any close reports what has failed, but the one that keeps the number gives no result.
            let closed = fd.try_clone_to_owned().map_or_else(|_| sync_if_possible(fd), fs::close);
            descriptor::replace(fd, null).and(closed)
        })
    }
}

/// Hears of failed writes without a descriptor to spare. Only files on a disk can be synced.
fn sync_if_possible(fd: BorrowedFd<'_>) -> io::Result<()> {
    let is_stored = sys::file::regular_length(fd).is_some() && descriptor::directions(fd).1;
    match is_stored.then(|| fs::fdatasync(fd)) {
        Some(Err(error)) if error.raw_os_error() != Some(libc::EINVAL) => Err(error),
        _ => Ok(()),
    }
}
