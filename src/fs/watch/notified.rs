//! Watching by the system's notices, which are about directories.
//!
//! The watched path is followed through the directory above it, so that it can be replaced. So is
//! each link on the way to it, and the first step that is missing.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use super::hub::{self, Letter, Mailbox, Place, Subscription};
use super::walk::{is_barred, is_gone};
use super::{EventKind, Subject, join};
use crate::fs::pool::{self, Effect};
use crate::lock::lock;
use crate::sys::inotify::Change;
use crate::sys::retry;

/// Blocks until the watch is in place, and gives the rest of the work.
pub(super) fn start(subject: Subject) -> io::Result<impl Future<Output = ()>> {
    let (mailbox, letters) = hub::mailbox();
    let mut cover = Cover {
        subject: subject.clone(),
        mailbox,
        anchors: BTreeMap::new(),
        is_blind: false,
        directories: BTreeMap::new(),
    };
    retry(|| fs::metadata(&subject.root))?;
    cover.renew(None)?;
    let mut tracker = Tracker { subject, cover: Arc::new(Mutex::new(cover)), exists: true };
    Ok(async move { while tracker.handle(letters.next().await).await {} })
}

struct Tracker {
    subject: Subject,
    /// Locked by one job at a time.
    cover: Arc<Mutex<Cover>>,
    /// Whether the last that was reported of the watched path is that it is there.
    exists: bool,
}

impl Tracker {
    /// Says whether the watch goes on.
    async fn handle(&mut self, letter: Option<Letter>) -> bool {
        let itself = Path::new("");
        let Some(Letter { place, change, name, is_directory }) = letter else {
            let found = self.on_pool(itself, |cover| cover.renew(None)).await;
            self.exists = found.is_some_and(|found| found.exists);
            self.subject.report(itself, EventKind::Overflow).await;
            return self.goes_on(found).await;
        };
        match place {
            Place::Within(directory) if !name.is_empty() => {
                self.entry_changed(directory.join(name), change, is_directory).await;
            }
            // The directory above says the same, if it can be watched.
            Place::Within(directory)
                if *directory != *itself || lock(&self.cover).is_anchored() => {}
            _ if !self.is_current(&place) => {}
            Place::Above { is_last: false, .. } if change == Change::Altered => {}
            _ if change == Change::Altered => {
                self.subject.report(itself, EventKind::Modified).await
            }
            place => return self.path_changed(&place, change).await,
        }
        true
    }

    async fn path_changed(&mut self, place: &Place, change: Change) -> bool {
        let renew = |cover: &mut Cover| {
            let mut inside = Vec::new();
            Ok((cover.renew(Some(&mut inside))?, inside))
        };
        let (found, inside) = self.on_pool(Path::new(""), renew).await.unzip();
        // The notice says how things were then, which will do if later ones bring the rest.
        let more_will_come =
            matches!(place, Place::Above { is_last: true, .. }) && self.is_current(place);
        let exists = match change {
            Change::Appeared if more_will_come => true,
            Change::Vanished if more_will_come => false,
            _ => found.is_some_and(|found| found.exists),
        };
        let kind = match (std::mem::replace(&mut self.exists, exists), exists) {
            (true, true) => Some(EventKind::Modified),
            (false, true) => Some(EventKind::Created),
            (true, false) => Some(EventKind::Removed),
            (false, false) => None,
        };
        if let Some(kind) = kind {
            self.subject.report(Path::new(""), kind).await;
        }
        for path in inside.filter(|_| exists).unwrap_or_default() {
            self.subject.report(&path, EventKind::Created).await;
        }
        self.goes_on(found).await
    }

    /// Whether the way still leads through there.
    fn is_current(&self, place: &Place) -> bool {
        let Place::Above { entry, is_last } = place else { return true };
        let cover = lock(&self.cover);
        cover
            .anchors
            .get(&(entry.to_path_buf(), *is_last))
            .is_some_and(|(own, _)| Arc::ptr_eq(own, entry))
    }

    async fn goes_on(&self, found: Option<Found>) -> bool {
        let is_adrift = found.is_some_and(|found| found.is_blind && !found.exists);
        if is_adrift {
            self.subject.fail(Path::new(""), io::Error::from_raw_os_error(libc::ENOENT)).await;
        }
        !is_adrift
    }

    async fn entry_changed(&self, path: PathBuf, change: Change, is_directory: bool) {
        let kind = match change {
            Change::Appeared => EventKind::Created,
            Change::Vanished => EventKind::Removed,
            _ => EventKind::Modified,
        };
        // Covered first, so that whoever hears of a directory can count on hearing of its entries.
        let inside = match is_directory && self.subject.is_recursive && kind != EventKind::Modified
        {
            true => {
                let directory = path.clone();
                self.on_pool(&path, move |cover| cover.update(&directory, change)).await
            }
            false => None,
        };
        self.subject.report(&path, kind).await;
        for path in inside.unwrap_or_default() {
            self.subject.report(&path, EventKind::Created).await;
        }
    }

    /// An error is reported, as being about `path`.
    async fn on_pool<T: Send + 'static>(
        &self,
        path: &Path,
        work: impl FnOnce(&mut Cover) -> io::Result<T> + Send + 'static,
    ) -> Option<T> {
        let cover = Arc::clone(&self.cover);
        match pool::run(Effect::Looks, move || work(&mut lock(&cover))).await {
            Ok(done) => return Some(done),
            Err(error) => self.subject.fail(path, error).await,
        }
        None
    }
}

/// Each has the path that its letters carry, whose address tells them from those of a forerunner.
type Anchors = BTreeMap<(PathBuf, bool), (Arc<Path>, Subscription)>;

/// The directories that one watch listens to. Its methods block.
///
/// A subscription that is still right is kept, since a second one would repeat its notices.
struct Cover {
    subject: Subject,
    mailbox: Mailbox,
    /// Those above, as in [`Place::Above`].
    anchors: Anchors,
    /// Whether the last of them that is needed may not be read.
    is_blind: bool,
    /// The watched directory, and those below it.
    directories: BTreeMap<PathBuf, Subscription>,
}

#[derive(Clone, Copy)]
struct Found {
    exists: bool,
    is_blind: bool,
}

impl Cover {
    /// Listens to whatever the watched path is now, and lists what is `inside` if that is given.
    fn renew(&mut self, inside: Option<&mut Vec<PathBuf>>) -> io::Result<Found> {
        // A directory on the way has gone since it was looked at.
        while let Err(error) = self.renew_anchors() {
            if !is_gone(&error) {
                return Err(error);
            }
        }
        let root = retry(|| fs::metadata(&self.subject.root));
        let mut earlier = std::mem::take(&mut self.directories);
        if root.as_ref().is_ok_and(fs::Metadata::is_dir) {
            self.add(Path::new(""), &mut earlier, inside)?;
        }
        Ok(Found { exists: root.is_ok(), is_blind: self.is_blind })
    }

    fn is_anchored(&self) -> bool {
        self.anchors.keys().any(|&(_, is_last)| is_last)
    }

    /// Resolves the path as the kernel does.
    fn renew_anchors(&mut self) -> io::Result<()> {
        /// The kernel's limit.
        const MOST_LINKS: usize = 40;

        let steps_back = |path: &Path| path.iter().rev().map(OsStr::to_owned).collect::<Vec<_>>();
        let mut earlier = std::mem::take(&mut self.anchors);
        let (mut reached, mut steps, mut links) =
            (PathBuf::new(), steps_back(&self.subject.root), 0);
        while let Some(step) = steps.pop() {
            if step == ".." {
                reached.pop();
                continue;
            }
            let entry: PathBuf = reached.join(step).components().collect();
            // A directory that is in use says nothing of its own removal, but the one above it
            // does.
            if steps.len() <= 1 || !is_directory(&entry) {
                let anchored = self.anchor((entry.clone(), steps.is_empty()), &mut earlier);
                anchored.inspect_err(|_| self.anchors.append(&mut earlier))?;
            }
            // Looked at again, since only from here on would a change be noticed.
            match retry(|| fs::read_link(&entry)) {
                Ok(target) if links < MOST_LINKS => {
                    links += 1;
                    steps.extend(steps_back(&target));
                }
                _ if is_directory(&entry) => reached = entry,
                _ => break,
            }
        }
        Ok(())
    }

    fn anchor(&mut self, key: (PathBuf, bool), earlier: &mut Anchors) -> io::Result<()> {
        let Some(parent) = key.0.parent().filter(|_| !self.anchors.contains_key(&key)) else {
            return Ok(());
        };
        let kept = earlier.remove(&key).filter(|(_, anchor)| anchor.is_for(parent));
        let subscribe = || {
            let entry = Arc::from(key.0.as_path());
            let place = Place::Above { entry: Arc::clone(&entry), is_last: key.1 };
            Ok((entry, Subscription::new(parent, place, &self.mailbox)?))
        };
        let anchor: io::Result<_> = kept.map_or_else(subscribe, Ok);
        self.is_blind = anchor.is_err();
        match anchor {
            Ok(anchor) => drop(self.anchors.insert(key, anchor)),
            // Only a file cannot do without: a directory can be watched by itself.
            Err(error)
                if is_barred(&error)
                    && !retry(|| key.0.metadata()).is_ok_and(|found| found.is_file()) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Follows a directory that has come or gone, and gives what is in one that has come.
    fn update(&mut self, directory: &Path, change: Change) -> io::Result<Vec<PathBuf>> {
        let mut earlier = BTreeMap::new();
        while let Some((path, _)) = self
            .directories
            .range(directory.to_owned()..)
            .next()
            .filter(|(path, _)| path.starts_with(directory))
        {
            earlier.extend(self.directories.remove_entry(&path.clone()));
        }
        let mut inside = Vec::new();
        if change == Change::Appeared && is_directory(&join(&self.subject.root, directory)) {
            self.add(directory, &mut earlier, Some(&mut inside))?;
        }
        Ok(inside)
    }

    fn add(
        &mut self,
        start: &Path,
        earlier: &mut BTreeMap<PathBuf, Subscription>,
        mut inside: Option<&mut Vec<PathBuf>>,
    ) -> io::Result<()> {
        let mut listen = |directory: &Path| {
            let whole = join(&self.subject.root, directory);
            let subscription = match earlier.remove(directory).filter(|kept| kept.is_for(&whole)) {
                Some(kept) => kept,
                None => Subscription::new(&whole, Place::Within(directory.into()), &self.mailbox)?,
            };
            self.directories.insert(directory.to_owned(), subscription);
            Ok(())
        };
        let added = match self.subject.is_recursive || inside.is_some() {
            true => self
                .subject
                .walk(start, listen, |path, _| _ = inside.as_mut().map(|inside| inside.push(path))),
            false => {
                listen(start).or_else(|error| if is_gone(&error) { Ok(()) } else { Err(error) })
            }
        };
        // What was not reached may still be right.
        added.inspect_err(|_| self.directories.append(earlier))
    }
}

fn is_directory(path: &Path) -> bool {
    retry(|| fs::symlink_metadata(path)).is_ok_and(|found| found.is_dir())
}
