//! The process's one inotify instance, and who hears of each directory. A user may have only 128
//! instances.

use std::collections::HashMap;
use std::ffi::{OsString, c_int};
use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use once_cell::sync::OnceCell;
use slab::Slab;

use crate::fork;
use crate::fs::pool::to_c;
use crate::io::gate::Gate;
use crate::lock::lock;
use crate::sync::channel::{self, Receiver, Sender};
use crate::sys::descriptor;
use crate::sys::inotify::{self, Change, Notice};
use crate::task::spawn_inline;
use crate::uv::ForReading;

/// As many as the kernel keeps by default.
const MOST_UNREAD: usize = 16_384;

/// It is never closed, since that takes the kernel many milliseconds.
static HUB: OnceCell<Hub> = OnceCell::new();

struct Hub {
    gate: Gate<ForReading>,
    /// Held while the kernel's list changes, which may wait for a disk. Reading does not take it.
    changing: Mutex<()>,
    /// Held from reading a batch until it is posted, which keeps the letters in order.
    buffer: Mutex<Vec<u8>>,
    listeners: Mutex<HashMap<c_int, Slab<Listener>>>,
}

#[derive(Clone)]
struct Listener {
    place: Place,
    mailbox: Mailbox,
}

/// What a directory is to its watcher.
#[derive(Clone)]
pub(super) enum Place {
    /// Only its entry at this path matters: a step on the way to the watched path, or the last.
    Above { entry: Arc<Path>, is_last: bool },
    /// It is the watched path, or this far below it.
    Within(Arc<Path>),
}

pub(super) struct Letter {
    pub(super) place: Place,
    pub(super) change: Change,
    /// Empty if it is about the directory itself.
    pub(super) name: OsString,
    pub(super) is_directory: bool,
}

/// Where one watcher's letters go.
#[derive(Clone)]
pub(super) struct Mailbox {
    letters: Sender<Option<Letter>>,
    has_overflowed: Arc<AtomicBool>,
}

pub(super) struct Reader {
    letters: Receiver<Option<Letter>>,
    has_overflowed: Arc<AtomicBool>,
}

pub(super) fn mailbox() -> (Mailbox, Reader) {
    let ((sender, receiver), flag) = (channel::bounded(MOST_UNREAD), Arc::<AtomicBool>::default());
    (
        Mailbox { letters: sender, has_overflowed: Arc::clone(&flag) },
        Reader { letters: receiver, has_overflowed: flag },
    )
}

impl Mailbox {
    fn post(&self, letter: Option<Letter>) {
        if letter.is_none() || self.letters.try_send(letter).is_err() {
            self.has_overflowed.store(true, SeqCst);
            // If there is no room for this either, the reader has yet to run dry.
            let _ = self.letters.try_send(None);
        }
    }
}

impl Reader {
    /// `None` means that letters were lost. It comes after those that were kept.
    pub(super) async fn next(&self) -> Option<Letter> {
        loop {
            if self.letters.is_empty() && self.has_overflowed.swap(false, SeqCst) {
                return None;
            }
            match self.letters.recv().await.flatten() {
                Some(letter) => return Some(letter),
                // Without this, a flood that never lets up would hide the loss.
                None if self.has_overflowed.swap(false, SeqCst) => return None,
                None => {}
            }
        }
    }
}

/// One watcher's interest in one directory.
pub(super) struct Subscription {
    hub: &'static Hub,
    watch: c_int,
    key: usize,
}

impl Subscription {
    /// It blocks.
    pub(super) fn new(directory: &Path, place: Place, mailbox: &Mailbox) -> io::Result<Self> {
        let hub = Hub::get()?;
        let _changing = lock(&hub.changing);
        let watch = inotify::add(hub.gate.fd(), &to_c(directory)?)?;
        if lock(&hub.listeners).contains_key(&watch) {
            hub.catch_up();
        }
        let listener = Listener { place, mailbox: mailbox.clone() };
        let key = lock(&hub.listeners).entry(watch).or_default().insert(listener);
        Ok(Self { hub, watch, key })
    }

    /// Whether `directory` is still the one that it hears of. It blocks.
    pub(super) fn is_for(&self, directory: &Path) -> bool {
        let _changing = lock(&self.hub.changing);
        let found =
            to_c(directory).and_then(|directory| inotify::add(self.hub.gate.fd(), &directory));
        if let Ok(watch) = found
            && !lock(&self.hub.listeners).contains_key(&watch)
        {
            inotify::remove(self.hub.gate.fd(), watch);
        }
        found.is_ok_and(|watch| watch == self.watch)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if fork::is_child() {
            return;
        }
        let _listener;
        let _changing = lock(&self.hub.changing);
        let mut all = lock(&self.hub.listeners);
        let Some(listeners) = all.get_mut(&self.watch) else { return };
        _listener = listeners.remove(self.key);
        if listeners.is_empty() {
            all.remove(&self.watch);
            inotify::remove(self.hub.gate.fd(), self.watch);
        }
    }
}

impl Hub {
    fn get() -> io::Result<&'static Self> {
        let mut is_new = false;
        let hub = HUB.get_or_try_init(|| {
            crate::runtime::event_loop()?;
            let gate = Gate::new(inotify::create()?, "watch")?;
            is_new = true;
            let buffer = Mutex::new(vec![0; 16 << 10]);
            io::Result::Ok(Self {
                gate,
                buffer,
                changing: Mutex::default(),
                listeners: Mutex::default(),
            })
        })?;
        if is_new {
            spawn_inline(hub.deliver()).detach();
        }
        Ok(hub)
    }

    async fn deliver(&self) {
        let has_notices = |fd: BorrowedFd<'_>| match descriptor::is_ready(fd, libc::POLLIN) {
            true => Ok(()),
            false => Err(io::ErrorKind::WouldBlock.into()),
        };
        while self.gate.wait(has_notices).await.is_ok() {
            // It fails only if a new listener has just emptied the queue.
            let _ = self.post_batch();
            // One batch a turn, so that a flood cannot hold the thread that drives the loop.
            self.gate.doubt_readiness();
        }
    }

    /// Posts what the kernel has kept, so that a new listener does not hear of what came before it.
    fn catch_up(&self) {
        // A flood would never let it finish.
        let mut posted = 0;
        while let (..MOST_UNREAD, Ok(count)) = (posted, self.post_batch()) {
            posted += count;
        }
    }

    /// Gives the count of notices.
    fn post_batch(&self) -> io::Result<usize> {
        let mut buffer = lock(&self.buffer);
        let length = inotify::read(self.gate.fd(), &mut buffer)?;
        let notices: Vec<_> = inotify::parse(&buffer[..length]).collect();
        let letters: Vec<_> = {
            let all = lock(&self.listeners);
            notices.iter().flat_map(|notice| address(&all, notice)).collect()
        };
        letters.into_iter().for_each(|(mailbox, letter)| mailbox.post(letter));
        Ok(notices.len())
    }
}

fn address(
    all: &HashMap<c_int, Slab<Listener>>,
    notice: &Notice<'_>,
) -> Vec<(Mailbox, Option<Letter>)> {
    let &Notice { watch, change, name, is_directory } = notice;
    if change == Change::Overflow {
        return all
            .values()
            .flatten()
            .map(|(_, listener)| (listener.mailbox.clone(), None))
            .collect();
    }
    let concerned =
        all.get(&watch).into_iter().flatten().filter(|(_, listener)| match &listener.place {
            Place::Above { entry, .. } => change == Change::Gone || entry.file_name() == Some(name),
            Place::Within(_) => true,
        });
    let letter = |place: &Place| Letter {
        place: place.clone(),
        change,
        name: name.to_owned(),
        is_directory,
    };
    concerned
        .map(|(_, listener)| (listener.mailbox.clone(), Some(letter(&listener.place))))
        .collect()
}
