//! Watching files and directories for changes.

mod hub;
mod notified;
mod polled;
mod walk;

use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_core::Stream;

use super::pool::{Effect, failed_to, from_c, on_path};
use crate::error::{closed, invalid_input};
use crate::fork;
use crate::sync::channel::{self, Receiver, Sender};
use crate::sys::inotify;
use crate::task::{Task, spawn};

/// How often to look where the system gives no notice of changes.
const DEFAULT_PERIOD: Duration = Duration::from_millis(100);

/// Starts watching the file or directory at `path`. Once the task has ended, no change is missed.
///
/// It is the path that is watched, not the file that is there now. So it goes on when an editor
/// saves by renaming, when a link on the way is changed, and when the file or its directory is
/// removed and comes back. Only polling notices the renaming of a directory two or more levels up.
///
/// For a directory it reports the entries too.
///
/// ```no_run
/// # uvtask::block_on(async {
/// let watcher = uvtask::fs::watch("settings.toml").await?;
/// while let Ok(event) = watcher.recv().await {
///     println!("{:?}: {:?}", event.path, event.kind);
/// }
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
///
/// # Errors
///
/// If `path` does not exist or may not be read. `ENOSPC` at the system's limit on watched
/// directories, `fs.inotify.max_user_watches`.
pub fn watch(path: impl AsRef<Path>) -> Task<io::Result<Watcher>> {
    WatchOptions::new().watch(path)
}

/// Other ways to [`watch`].
#[derive(Clone, Debug, Default)]
pub struct WatchOptions {
    is_recursive: bool,
    period: Option<Duration>,
}

impl WatchOptions {
    /// Those of [`watch`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Watches all below a directory, also what is added later. Links are not followed, and
    /// directories that may not be read are passed over. An entry of a new directory may be
    /// reported as created twice.
    pub fn recursive(&mut self, is_recursive: bool) -> &mut Self {
        self.is_recursive = is_recursive;
        self
    }

    /// Compares metadata each `period`, instead of relying on the system's notices, which network
    /// file systems do not give. Changes within one period are seen as one, or, if they cancel out,
    /// not at all.
    pub fn poll_every(&mut self, period: Duration) -> &mut Self {
        self.period = Some(period);
        self
    }

    /// Starts watching `path`.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if the period is zero. Otherwise as [`watch`].
    pub fn watch(&self, path: impl AsRef<Path>) -> Task<io::Result<Watcher>> {
        let Self { is_recursive, period } = *self;
        on_path(Effect::Looks, "watch", path, move |path| {
            // Polling needs it too, and could not say so later.
            crate::runtime::event_loop()?;
            let (events, receiver) = channel::bounded(64);
            let given = from_c(path).to_owned();
            let subject =
                Subject { root: std::path::absolute(&given)?, given, is_recursive, events };
            let task = match period.or((!inotify::is_available()).then_some(DEFAULT_PERIOD)) {
                Some(Duration::ZERO) => return Err(invalid_input("the period is zero")),
                Some(period) => spawn(polled::start(subject, period)?),
                None => spawn(notified::start(subject)?),
            };
            Ok(Watcher { events: receiver, _task: Arc::new(task.cancel_on_drop()) })
        })
    }
}

/// One change that a [`Watcher`] saw.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The watched path as it was given, or something below it.
    pub path: PathBuf,
    /// What happened there.
    pub kind: EventKind,
}

/// What happened to a path. A rename removes one path and creates another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// Something has come to be there. In a directory, it may have replaced something, as a save by
    /// rename does.
    Created,
    /// Its contents or metadata changed, or the watched path itself was replaced. One save may give
    /// several.
    Modified,
    /// It has gone. If it is a directory that was moved away, its entries may not be reported one
    /// by one.
    Removed,
    /// Changes came faster than they were received, and some are lost. Look at everything again.
    Overflow,
}

/// The changes to a path, in order. Clones share them, and dropping the last one stops the watch.
///
/// It is also a [`Stream`], which ends with the watch.
#[derive(Clone, Debug)]
pub struct Watcher {
    events: Receiver<io::Result<Event>>,
    _task: Arc<Task<()>>,
}

impl Watcher {
    /// Waits for the next change. About 16,000 are kept for it, and then comes an
    /// [`Overflow`](EventKind::Overflow).
    ///
    /// # Errors
    ///
    /// If something new cannot be watched; the rest of the watch goes on. It ends only if the path
    /// has gone and the directory above may not be read, and later calls then give
    /// [`NotConnected`](io::ErrorKind::NotConnected).
    ///
    /// # Cancel safety
    ///
    /// Dropping it loses no event.
    pub async fn recv(&self) -> io::Result<Event> {
        fork::check()?;
        self.events.recv().await.unwrap_or_else(|| Err(closed("watch")))
    }
}

impl Stream for Watcher {
    type Item = io::Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        fork::check()?;
        Pin::new(&mut self.events).poll_next(cx)
    }
}

/// What is watched, and where its events go. Paths below it are relative, and it is the empty one.
#[derive(Clone)]
struct Subject {
    given: PathBuf,
    /// Absolute, so that a change of directory does not move it.
    root: PathBuf,
    is_recursive: bool,
    events: Sender<io::Result<Event>>,
}

impl Subject {
    // A send fails only when the watcher has gone, which also cancels the sender.

    async fn report(&self, below: &Path, kind: EventKind) {
        let _ = self.events.send(Ok(Event { path: join(&self.given, below), kind })).await;
    }

    async fn fail(&self, below: &Path, error: io::Error) {
        let _ = self.events.send(Err(failed_to("watch", &join(&self.given, below), error))).await;
    }
}

/// Unlike `Path::join`, it adds no `/` for an empty path.
fn join(base: &Path, below: &Path) -> PathBuf {
    if below.as_os_str().is_empty() { base.to_owned() } else { base.join(below) }
}
