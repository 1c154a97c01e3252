//! Listing a directory.

use std::ffi::OsString;
use std::future::poll_fn;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, io, vec};

use futures_core::Stream;

use super::pool::{self, Effect, failed_to, from_c, on_path, to_c};
use super::{FileType, Metadata};
use crate::runtime::budget;
use crate::task::Task;
use crate::uv::fs::{self, Directory};

/// How many entries one trip to the pool brings.
const BATCH: usize = 1024;

/// Lists the directory at `path`, in no set order and without `.` and `..`. Memory does not grow
/// with its size.
///
/// ```
/// # uvtask::block_on(async {
/// let mut entries = uvtask::fs::read_dir("/").await?;
/// while let Some(entry) = entries.next_entry().await? {
///     println!("{:?} is a {:?}", entry.path(), entry.file_type());
/// }
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
///
/// # Errors
///
/// If it is not a directory, or may not be read.
pub fn read_dir(path: impl AsRef<Path>) -> Task<io::Result<ReadDir>> {
    on_path(Effect::Looks, "list", path, |path| {
        let first = Batch::read(from_c(path), fs::opendir(path)?)?;
        Ok(ReadDir::new(from_c(path).into(), first))
    })
}

/// The entries of a directory, which is also a [`Stream`] of them. It ends after an error.
pub struct ReadDir {
    path: Arc<Path>,
    entries: vec::IntoIter<(OsString, FileType)>,
    /// The next batch, which is read while this one is used.
    next: Option<Task<io::Result<Batch>>>,
}

struct Batch {
    entries: Vec<(OsString, FileType)>,
    /// `None` at the end.
    rest: Option<Directory>,
}

impl Batch {
    fn read(path: &Path, mut directory: Directory) -> io::Result<Self> {
        let names = directory.read(BATCH)?;
        let rest = (names.len() == BATCH).then_some(directory);
        let entries = names.into_iter().map(|(name, kind)| {
            // Not every file system keeps types in its directories.
            let looked_up =
                || Some(Metadata(fs::lstat(&to_c(&path.join(&name)).ok()?).ok()?).file_type());
            let kind = kind.map(FileType).or_else(looked_up).unwrap_or(FileType(0));
            (name, kind)
        });
        Ok(Self { entries: entries.collect(), rest })
    }
}

impl ReadDir {
    fn new(path: Arc<Path>, Batch { entries, rest }: Batch) -> Self {
        let next = rest.map(|directory| {
            let path = Arc::clone(&path);
            let read = move || {
                Batch::read(&path, directory).map_err(|error| failed_to("list", &path, error))
            };
            pool::run(Effect::Looks, read)
        });
        Self { path, entries: entries.into_iter(), next }
    }

    /// Waits for the next entry. `None` is the end.
    ///
    /// # Errors
    ///
    /// If the directory cannot be read any further.
    ///
    /// # Cancel safety
    ///
    /// Dropping it loses no entry.
    pub async fn next_entry(&mut self) -> io::Result<Option<DirEntry>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await.transpose()
    }
}

impl Stream for ReadDir {
    type Item = io::Result<DirEntry>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        ready!(budget::poll_spend_little(cx));
        loop {
            if let Some((name, file_type)) = self.entries.next() {
                return Poll::Ready(Some(Ok(DirEntry {
                    parent: Arc::clone(&self.path),
                    name,
                    file_type,
                })));
            }
            let Some(next) = &mut self.next else { return Poll::Ready(None) };
            let batch = ready!(Pin::new(next).poll(cx));
            self.next = None;
            *self = Self::new(Arc::clone(&self.path), batch?);
        }
    }
}

impl fmt::Debug for ReadDir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ReadDir").field(&self.path).finish()
    }
}

/// One entry of a directory.
#[derive(Clone, Debug)]
pub struct DirEntry {
    parent: Arc<Path>,
    name: OsString,
    file_type: FileType,
}

impl DirEntry {
    /// The path that was listed, with its name added.
    pub fn path(&self) -> PathBuf {
        self.parent.join(&self.name)
    }

    /// Its name.
    pub fn file_name(&self) -> OsString {
        self.name.clone()
    }

    /// What kind of thing it is. A link is not followed.
    pub fn file_type(&self) -> FileType {
        self.file_type
    }

    /// What is known of it. A link is not followed.
    ///
    /// # Errors
    ///
    /// If it has gone.
    pub fn metadata(&self) -> Task<io::Result<Metadata>> {
        super::symlink_metadata(self.path())
    }
}
