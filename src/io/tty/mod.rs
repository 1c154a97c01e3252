//! Terminals: raw mode, and the window's size.

mod saved;

use std::future::poll_fn;
use std::io::IsTerminal;
use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::{fmt, io};

use once_cell::sync::OnceCell;
use saved::Saved;

use super::ByteStream;
use crate::combine::race;
use crate::error::{coded, explained};
use crate::lock::lock;
use crate::signal::{Signal, SignalKind};
use crate::sys::terminal;
use crate::waiters::Watch;

/// A terminal. It reads and writes through the [`ByteStream`] that it dereferences to.
///
/// The modes that it had are put back when the last clone is dropped, as by a panic, and at exit. A
/// signal that kills the process cannot do that, so watch for those that may come.
///
/// ```no_run
/// # uvtask::block_on(async {
/// let tty = uvtask::io::Tty::open()?;
/// tty.set_raw_mode(true)?;
/// uvtask::select! {
///     key = tty.recv() => println!("{:?}", key?),
///     size = tty.resized() => println!("now {} columns", size?.columns),
/// }
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Tty(Arc<Shared>);

struct Shared {
    /// Present while the mode is not the normal one.
    saved: Mutex<Option<Saved>>,
    stream: ByteStream,
    known_size: Mutex<WindowSize>,
    resizes: OnceCell<Signal>,
}

/// How a terminal treats what goes through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TtyMode {
    /// As it was found: usually whole lines, with echo and editing.
    Normal,
    /// Each key comes at once and is not echoed, and Ctrl-C is a byte. `\n` still starts a new
    /// line.
    Raw,
    /// Like `Raw`, and output is untouched too.
    Binary,
}

/// A terminal's size in characters. One that has no window has zeroes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WindowSize {
    /// Its width.
    pub columns: u16,
    /// Its height.
    pub rows: u16,
}

impl Tty {
    /// The terminal of `fd`, such as `std::io::stdin()`, through a descriptor of its own.
    ///
    /// # Errors
    ///
    /// `ENOTTY` if it is not a terminal. If descriptors have run out.
    pub fn new(fd: impl AsFd) -> io::Result<Self> {
        let fd = fd.as_fd();
        if !fd.is_terminal() {
            let message = "the descriptor is not a terminal";
            return Err(coded(io::ErrorKind::InvalidInput, -libc::ENOTTY, message));
        }
        let (known_size, stream) = (Mutex::new(size(fd)?), ByteStream::from_fd(fd)?);
        Ok(Self(Arc::new(Shared {
            saved: Mutex::default(),
            stream,
            known_size,
            resizes: OnceCell::new(),
        })))
    }

    /// The terminal that controls this process, even if the standard streams are redirected.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn open() -> io::Result<Self> {
        let file = std::fs::File::options().read(true).write(true).open("/dev/tty");
        Self::new(file.map_err(|error| explained(error, format_args!("open /dev/tty")))?)
    }

    /// Sets the mode, for everyone who uses the terminal. With several `Tty`s of one terminal, it
    /// is normal again once all of them are.
    ///
    /// # Errors
    ///
    /// If the stream is closed, or the terminal has hung up.
    pub fn set_mode(&self, mode: TtyMode) -> io::Result<()> {
        crate::fork::check()?;
        let mut saved = lock(&self.0.saved);
        if mode == TtyMode::Normal {
            *saved = None;
            return Ok(());
        }
        let fd = self.open_fd()?;
        let saved = match &mut *saved {
            Some(saved) => saved,
            empty => empty.insert(Saved::new(fd)?),
        };
        saved.modes.raw(mode == TtyMode::Raw).apply(fd)
    }

    /// Sets the mode to [`Raw`](TtyMode::Raw) or [`Normal`](TtyMode::Normal).
    ///
    /// # Errors
    ///
    /// As [`set_mode`](Self::set_mode).
    pub fn set_raw_mode(&self, is_raw: bool) -> io::Result<()> {
        self.set_mode(if is_raw { TtyMode::Raw } else { TtyMode::Normal })
    }

    /// The window's size.
    ///
    /// # Errors
    ///
    /// If the stream is closed, or the terminal has hung up.
    pub fn size(&self) -> io::Result<WindowSize> {
        size(self.open_fd()?)
    }

    /// Waits until the size differs from the one that this last gave, or had at the start.
    ///
    /// It relies on `SIGWINCH`, which the kernel sends for the process's controlling terminal.
    ///
    /// # Errors
    ///
    /// As [`size`](Self::size).
    ///
    /// # Cancel safety
    ///
    /// Dropping it loses no change.
    pub async fn resized(&self) -> io::Result<WindowSize> {
        let resizes = self.0.resizes.get_or_try_init(|| Signal::new(SignalKind::WindowChange))?;
        loop {
            let size = self.size()?;
            if std::mem::replace(&mut *lock(&self.0.known_size), size) != size {
                return Ok(size);
            }
            race(async { Ok(resizes.recv().await?) }, async { Err(self.closed().await) }).await?;
        }
    }

    /// Waits until the stream is closed, and gives the error that says so.
    fn closed(&self) -> impl Future<Output = io::Error> {
        // Closing wakes the outbox's waiters too, and one of the inbox's would count as a reader.
        let mut watch = Watch::new(&self.core.outbox);
        poll_fn(move |cx| {
            let _enlisted = watch.poll(cx, |_| None::<()>);
            self.open_fd().err().map_or(Poll::Pending, Poll::Ready)
        })
    }
}

fn size(fd: BorrowedFd<'_>) -> io::Result<WindowSize> {
    terminal::size(fd).map(|(columns, rows)| WindowSize { columns, rows })
}

impl Deref for Tty {
    type Target = ByteStream;

    fn deref(&self) -> &ByteStream {
        &self.0.stream
    }
}

impl AsFd for Tty {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.stream.as_fd()
    }
}

impl AsRawFd for Tty {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl fmt::Debug for Tty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tty").field("fd", &self.number()).field("size", &self.size().ok()).finish()
    }
}
