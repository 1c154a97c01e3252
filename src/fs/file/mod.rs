//! [`File`], the handle, and the line in which its sequential calls take turns.

mod polled;
mod positional;
mod read;
mod write;

use std::io::{Seek, SeekFrom};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{fmt, io};

pub(crate) use self::polled::PolledFile;
use super::OpenOptions;
use super::pool::{Call, Effect};
use crate::error::closed;
use crate::fork;
use crate::io::buffer::Buffer;
use crate::lock::BriefLock;
use crate::sync::{OwnedSemaphorePermit, Semaphore};
use crate::task::{Task, spawn_inline};

/// An open file. Clones share it and its position, and dropping the last one closes it.
///
/// Its calls run one at a time, in the order in which they were made; a read counts as made when it
/// is first polled. Only [`read_at`](Self::read_at), [`write_at`](Self::write_at) and
/// [`send_to`](Self::send_to) run beside the rest. Nothing is kept back, so there is no `flush`.
/// Errors are the system's own, with no path.
///
/// ```
/// use std::io::SeekFrom;
///
/// # uvtask::block_on(async {
/// let (file, path) = uvtask::fs::create_temp_file(std::env::temp_dir().join("log-")).await?;
/// file.write_all("one\r\ntwo").await?;
/// file.seek(SeekFrom::Start(0)).await?;
/// assert_eq!(file.read_line(80).await?.as_deref(), Some("one"));
/// assert_eq!(file.read_at(3, 5).await?, b"two");
/// # uvtask::fs::remove_file(path).await }).unwrap();
/// ```
#[derive(Clone)]
pub struct File(Arc<Shared>);

const ALL_POSITIONAL: usize = usize::MAX / 2;

struct Shared {
    file: std::fs::File,
    /// It has one permit.
    turns: Arc<Semaphore>,
    /// Each positional call holds one of its [`ALL_POSITIONAL`] permits, and `close` takes them
    /// all.
    positional: Arc<Semaphore>,
    /// Bytes before the kernel's position that nobody has taken. Only the holder of the turn waits
    /// for its lock. A reader may try it, and use it if there are no `claims`.
    ahead: BriefLock<Buffer>,
    /// How many calls have the turn, or are in line for it.
    claims: AtomicUsize,
    /// Whether a positional write may have changed those bytes in the file.
    is_ahead_stale: AtomicBool,
    is_closed: AtomicBool,
}

/// The right to use the file's position.
struct Turn {
    _permit: OwnedSemaphorePermit,
    _claim: Claim,
}

struct Claim(Arc<Shared>);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.claims.fetch_sub(1, SeqCst);
    }
}

impl File {
    /// Opens the file at `path` to read.
    ///
    /// # Errors
    ///
    /// If it does not exist, or may not be read.
    pub fn open(path: impl AsRef<Path>) -> Task<io::Result<Self>> {
        Self::options().read(true).open(path)
    }

    /// Opens the file at `path` to write, and creates or empties it.
    ///
    /// # Errors
    ///
    /// If its directory does not exist, or it may not be written.
    pub fn create(path: impl AsRef<Path>) -> Task<io::Result<Self>> {
        Self::options().write(true).create(true).truncate(true).open(path)
    }

    /// Creates a file at `path`, to read and write.
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](io::ErrorKind::AlreadyExists) if anything is there. Otherwise as
    /// [`create`](Self::create).
    pub fn create_new(path: impl AsRef<Path>) -> Task<io::Result<Self>> {
        Self::options().read(true).write(true).create_new(true).open(path)
    }

    /// For any other way to open a file.
    pub fn options() -> OpenOptions {
        OpenOptions::new()
    }

    /// Takes over a file that was opened elsewhere.
    pub fn from_std(file: std::fs::File) -> Self {
        let (ahead, (claims, is_ahead_stale, is_closed)) =
            (BriefLock::new(Buffer::default()), Default::default());
        let [turns, positional] =
            [1, ALL_POSITIONAL].map(|permits| Arc::new(Semaphore::new(permits)));
        Self(Arc::new(Shared { file, turns, positional, ahead, claims, is_ahead_stale, is_closed }))
    }

    fn join_line(&self) -> impl Future<Output = Turn> + use<> {
        self.0.claims.fetch_add(1, SeqCst);
        let (_claim, permit) = (Claim(Arc::clone(&self.0)), Arc::clone(&self.0.turns).join_line(1));
        async { Turn { _permit: permit.await, _claim } }
    }

    /// Runs `work` on the pool, after the calls that were made before.
    fn in_turn<T: Send + 'static>(
        &self,
        effect: Effect,
        work: impl FnOnce(&Shared) -> io::Result<T> + Send + 'static,
    ) -> Task<io::Result<T>> {
        self.in_turn_after(0, effect, work)
    }

    /// Like [`in_turn`](Self::in_turn), and also waits for that many `positional` permits.
    fn in_turn_after<T: Send + 'static>(
        &self,
        positional: usize,
        effect: Effect,
        work: impl FnOnce(&Shared) -> io::Result<T> + Send + 'static,
    ) -> Task<io::Result<T>> {
        Call::with(effect, |call| {
            let (shared, turn) = (Arc::clone(&self.0), self.join_line());
            let start = async move {
                let turn = (turn.await, Arc::clone(&shared.positional).join_line(positional).await);
                call.run(move || {
                    // Both go before the task ends, so that the caller's drop is the last.
                    let (shared, _turn) = (shared, turn);
                    shared.fd().and_then(|_| work(&shared))
                });
            };
            spawn_inline(start).detach();
        })
    }
}

impl Shared {
    fn fd(&self) -> io::Result<BorrowedFd<'_>> {
        fork::check()?;
        if self.is_closed.load(SeqCst) { Err(closed("file")) } else { Ok(self.file.as_fd()) }
    }

    /// Moves the kernel's position back to the caller's, for the holder of the turn. What cannot
    /// seek, as a FIFO or a terminal, has no position to be wrong.
    fn unread(&self) {
        let mut ahead = self.ahead.lock();
        if !ahead.is_empty() && (&self.file).seek(SeekFrom::Current(-(ahead.len() as i64))).is_ok()
        {
            *ahead = Buffer::default();
        }
    }
}

impl From<std::fs::File> for File {
    fn from(file: std::fs::File) -> Self {
        Self::from_std(file)
    }
}

/// Unless a call is under way, this gives back what has been read ahead, so that the descriptor's
/// position is the file's. After [`File::close`], its number stands for `/dev/null`.
impl AsFd for File {
    fn as_fd(&self) -> BorrowedFd<'_> {
        if let Some(_turn) = self.0.fd().ok().and_then(|_| self.0.turns.try_acquire()) {
            self.0.unread();
        }
        self.0.file.as_fd()
    }
}

impl AsRawFd for File {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.file.fmt(f)
    }
}
