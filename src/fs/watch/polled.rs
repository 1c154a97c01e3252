//! Watching by comparing metadata. `uv_fs_poll_t` is not used, since it needs libuv's thread pool.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use super::walk::is_gone;
use super::{EventKind, Subject};
use crate::fs::pool::{self, Effect};
use crate::sys::retry;
use crate::time::sleep;

type Snapshot = BTreeMap<PathBuf, Stamp>;

#[derive(PartialEq, Eq)]
struct Stamp {
    identity: (u64, u64),
    access: (u32, u32, u32),
    /// Not of a directory, where it would only repeat what its entries show.
    contents: Option<(u64, [i64; 4])>,
}

impl Stamp {
    fn of(file: &fs::Metadata) -> Self {
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
        Self {
            identity: (file.dev(), file.ino()),
            access: (file.mode(), file.uid(), file.gid()),
            contents: (!file.is_dir()).then_some((file.len(), times)),
        }
    }
}

/// Blocks for the first snapshot, and gives the rest of the work.
pub(super) fn start(subject: Subject, period: Duration) -> io::Result<impl Future<Output = ()>> {
    let mut before = snapshot(&subject)?;
    Ok(async move {
        let mut is_failing = false;
        loop {
            sleep(period).await;
            let theirs = subject.clone();
            let now = match pool::run(Effect::Looks, move || snapshot(&theirs)).await {
                Ok(now) => now,
                Err(error) if is_gone(&error) => Snapshot::new(),
                Err(error) => {
                    if !std::mem::replace(&mut is_failing, true) {
                        subject.fail(Path::new(""), error).await;
                    }
                    continue;
                }
            };
            for (path, kind) in differences(&before, &now) {
                subject.report(path, kind).await;
            }
            (before, is_failing) = (now, false);
        }
    })
}

fn snapshot(subject: &Subject) -> io::Result<Snapshot> {
    let root = retry(|| fs::metadata(&subject.root))?;
    let mut stamps = Snapshot::from([(PathBuf::new(), Stamp::of(&root))]);
    if root.is_dir() {
        let stamp = |path, entry: &fs::DirEntry| {
            stamps.extend(retry(|| entry.metadata()).map(|file| (path, Stamp::of(&file))))
        };
        subject.walk(Path::new(""), |_| Ok(()), stamp)?;
    }
    Ok(stamps)
}

/// Entries are removed before their directory, and created after it.
fn differences<'a>(before: &'a Snapshot, now: &'a Snapshot) -> Vec<(&'a Path, EventKind)> {
    let removed = before.keys().rev().filter(|path| !now.contains_key(*path));
    let others = now.iter().filter_map(|(path, stamp)| match before.get(path) {
        None => Some((path.as_path(), EventKind::Created)),
        Some(earlier) => (earlier != stamp).then_some((path.as_path(), EventKind::Modified)),
    });
    removed.map(|path| (path.as_path(), EventKind::Removed)).chain(others).collect()
}
