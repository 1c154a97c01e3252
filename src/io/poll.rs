//! Readiness of a descriptor that somebody else reads and writes.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::sync::Arc;
use std::{fmt, io};

use once_cell::sync::OnceCell;

use super::gate::{Gate, Listed};
use crate::fork;
use crate::sys::descriptor;
use crate::uv::{ForHangUp, ForPriority, ForWriting, Source};

const KIND: &str = "poll";

/// Says when a descriptor of another library is ready, as `uv_poll_t` does.
///
/// It watches a duplicate, so the original may be closed at any time, and the file stays open until
/// the last clone of this is dropped. It leaves the descriptor's flags alone. Readiness is a level:
/// a wait ends at once for as long as the descriptor is ready, has an error, or has hung up.
///
/// ```
/// use std::io::{Read, Write};
///
/// let (mut ours, mut theirs) = std::os::unix::net::UnixStream::pair()?;
/// let poll = uvtask::io::Poll::new(&ours)?;
/// theirs.write_all(b"!")?;
/// assert_eq!(uvtask::block_on(poll.read_with(|| ours.read(&mut [0; 8])))?, 1);
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone)]
pub struct Poll(Arc<Gates>);

/// libuv allows one watcher for each number, so each has its own duplicate.
struct Gates {
    reading: Listed,
    writing: OnceCell<Gate<ForWriting>>,
    priority: OnceCell<Gate<ForPriority>>,
    hang_up: OnceCell<Gate<ForHangUp>>,
}

impl Poll {
    /// Watches `fd`.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if it cannot be polled, as a regular file
    /// cannot. If descriptors have run out.
    pub fn new(fd: impl AsFd) -> io::Result<Self> {
        let reading = Listed::new(Gate::foreign(fd.as_fd(), KIND)?);
        let (writing, priority, hang_up) = Default::default();
        Ok(Self(Arc::new(Gates { reading, writing, priority, hang_up })))
    }

    /// Waits until a read would not block.
    ///
    /// # Errors
    ///
    /// In a child forked after the runtime's first use.
    ///
    /// # Cancel safety
    ///
    /// It takes nothing.
    pub async fn readable(&self) -> io::Result<()> {
        wait(&self.0.reading, libc::POLLIN).await
    }

    /// Waits until a write would not block.
    ///
    /// # Errors
    ///
    /// If descriptors have run out at the first call.
    ///
    /// # Cancel safety
    ///
    /// It takes nothing.
    pub async fn writable(&self) -> io::Result<()> {
        wait(self.gate(&self.0.writing)?, libc::POLLOUT).await
    }

    /// Waits for urgent data, or for a change in a file of the kernel's, such as a GPIO value.
    ///
    /// # Errors
    ///
    /// If descriptors have run out at the first call.
    ///
    /// # Cancel safety
    ///
    /// It takes nothing.
    pub async fn prioritized(&self) -> io::Result<()> {
        wait(self.gate(&self.0.priority)?, libc::POLLPRI).await
    }

    /// Waits until the other end has gone or has ended its side, even if bytes are unread.
    ///
    /// # Errors
    ///
    /// If descriptors have run out at the first call.
    ///
    /// # Cancel safety
    ///
    /// It takes nothing.
    pub async fn hung_up(&self) -> io::Result<()> {
        wait(self.gate(&self.0.hang_up)?, descriptor::HUNG_UP).await
    }

    /// Calls `read` whenever the descriptor is readable, until it gives something other than
    /// [`WouldBlock`](io::ErrorKind::WouldBlock) or [`Interrupted`](io::ErrorKind::Interrupted).
    ///
    /// # Errors
    ///
    /// That of `read`, or as [`readable`](Self::readable).
    ///
    /// # Cancel safety
    ///
    /// It returns in the poll in which `read` succeeds, so dropping it loses nothing.
    pub async fn read_with<T>(&self, read: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        call_when_ready(&self.0.reading, libc::POLLIN, read).await
    }

    /// Like [`read_with`](Self::read_with), whenever it is writable. A large write to a blocking
    /// descriptor can still block.
    ///
    /// # Errors
    ///
    /// That of `write`, or as [`writable`](Self::writable).
    ///
    /// # Cancel safety
    ///
    /// As for [`read_with`](Self::read_with).
    pub async fn write_with<T>(&self, write: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        call_when_ready(self.gate(&self.0.writing)?, libc::POLLOUT, write).await
    }

    fn gate<'a, S: Source>(&self, cell: &'a OnceCell<Gate<S>>) -> io::Result<&'a Gate<S>> {
        fork::check()?;
        cell.get_or_try_init(|| Gate::foreign(self.as_fd(), KIND))
    }
}

fn wait<S: Source>(gate: &Gate<S>, events: libc::c_short) -> impl Future<Output = io::Result<()>> {
    gate.wait(move |fd| match descriptor::is_ready(fd, events) {
        true => Ok(()),
        false => Err(io::ErrorKind::WouldBlock.into()),
    })
}

async fn call_when_ready<S: Source, T>(
    gate: &Gate<S>,
    events: libc::c_short,
    mut call: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    use io::ErrorKind::{Interrupted, WouldBlock};

    loop {
        wait(gate, events).await?;
        match call() {
            Err(error) if matches!(error.kind(), WouldBlock | Interrupted) => {}
            outcome => return outcome,
        }
    }
}

impl Drop for Gates {
    fn drop(&mut self) {
        self.writing.get().into_iter().for_each(Gate::close);
        self.hang_up.get().into_iter().for_each(Gate::close);
        self.priority.get().into_iter().for_each(Gate::close);
    }
}

/// The duplicate.
impl AsFd for Poll {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.reading.fd()
    }
}

impl AsRawFd for Poll {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl fmt::Debug for Poll {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Poll").field("fd", &self.as_raw_fd()).finish()
    }
}
