//! Visiting all that a watch covers. It blocks.

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use super::{Subject, join};
use crate::sys::retry;

impl Subject {
    /// Goes through the directory `start`, and those below it if the watch is recursive. Each is
    /// given to `enter` before it is listed.
    pub(super) fn walk(
        &self,
        start: &Path,
        mut enter: impl FnMut(&Path) -> io::Result<()>,
        mut visit: impl FnMut(PathBuf, &DirEntry),
    ) -> io::Result<()> {
        let mut unvisited = vec![start.to_owned()];
        while let Some(directory) = unvisited.pop() {
            let mut list = || {
                enter(&directory)?;
                let whole = join(&self.root, &directory);
                // std's listing ends at an error, so an interrupted one is made again from the
                // start.
                for entry in retry(|| fs::read_dir(&whole)?.collect::<io::Result<Vec<_>>>())? {
                    let path = directory.join(entry.file_name());
                    if self.is_recursive
                        && retry(|| entry.file_type()).is_ok_and(|kind| kind.is_dir())
                    {
                        unvisited.push(path.clone());
                    }
                    visit(path, &entry);
                }
                Ok(())
            };
            match list() {
                Err(error)
                    if is_gone(&error)
                        || is_barred(&error) && !directory.as_os_str().is_empty() => {}
                listed => listed?,
            }
        }
        Ok(())
    }
}

pub(super) fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

pub(super) fn is_barred(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied
}
