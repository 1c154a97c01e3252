//! A [`File`]'s calls that name their own offset, and so need no turn.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::{File, Shared};
use crate::error::closed;
use crate::fs::contents::{MOST_INLINE, read_up_to};
use crate::fs::pool::{self, Call, Effect};
use crate::io::buffer::READ_SIZE;
use crate::io::{ByteStream, IntoBytes, into_owned};
use crate::runtime::budget;
use crate::sync::OwnedSemaphorePermit;
use crate::sys::file::{self, append_cached};
use crate::sys::medium::{Medium, write_all_blocking};
use crate::task::Task;
use crate::uv::fs;

/// Reading and writing at an offset. These leave the file's position alone, and any number run at
/// once, in no set order with each other or the rest.
impl File {
    /// Reads `length` bytes from `offset`, or fewer if the file ends.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read), or if the file has no positions, as a FIFO has not.
    pub fn read_at(&self, length: usize, offset: u64) -> Task<io::Result<Vec<u8>>> {
        if let (1..=MOST_INLINE, Ok(fd)) = (length, self.0.fd()) {
            let mut bytes = Vec::with_capacity(length);
            if append_cached(fd, &mut bytes, length, Some(offset)) == length {
                budget::count_bytes(length);
                return Task::done_at_once(Ok(bytes));
            }
        }
        self.beside(Effect::Looks, move |_, fd| read_up_to(fd, length, Some(offset)))
    }

    /// Writes all of `data` at `offset`. In a file that was opened to append, Linux writes at the
    /// end.
    ///
    /// # Errors
    ///
    /// As [`write_all`](Self::write_all), or if the file has no positions.
    pub fn write_at(&self, data: impl IntoBytes, offset: u64) -> Task<io::Result<()>> {
        let data = into_owned(data);
        self.beside(Effect::Changes, move |shared, fd| {
            let written = fs::write_all(fd, &data, Some(offset));
            shared.is_ahead_stale.store(true, SeqCst);
            written
        })
    }

    /// Writes `length` bytes from `offset` to `stream`, with `sendfile` where the system can. It
    /// takes its turn among the stream's writes. Gives the count, which is less only if the file
    /// ends.
    ///
    /// # Errors
    ///
    /// As [`read_at`](Self::read_at) and [`ByteStream::write_all`].
    ///
    /// # Cancel safety
    ///
    /// As for [`ByteStream::write_all`]: stopping midway, also by an error, breaks the stream.
    pub async fn send_to(&self, stream: &ByteStream, offset: u64, length: u64) -> io::Result<u64> {
        let permit = self.admit()?;
        let mut floor = stream.take_floor().await?;
        // A call on the pool may outlive the stream.
        let target = Arc::new((floor.fd().try_clone_to_owned()?, self.clone(), permit));
        let (medium, mut sent) = (floor.medium(), 0);
        while sent < length {
            floor.set_midway(true);
            let (target, from) = (Arc::clone(&target), offset.saturating_add(sent));
            let send = move || {
                let (to, file, _permit) = &*target;
                Ok(send_some(file.0.fd()?, (to.as_fd(), medium), from, length - sent))
            };
            let (count, outcome) =
                pool::run(Effect::Looks, send).await.unwrap_or_else(|error| (0, Err(error)));
            sent += count;
            floor.set_midway(sent > 0);
            match floor.check(outcome) {
                Ok(Stop::Ended) => break,
                Ok(Stop::Paused) => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    floor.wait_for_room(sent).await?
                }
                Err(error) => return Err(error),
            }
        }
        floor.set_midway(false);
        Ok(sent)
    }

    /// Holds `close` off.
    fn admit(&self) -> io::Result<OwnedSemaphorePermit> {
        self.0.fd()?;
        Arc::clone(&self.0.positional).try_acquire_owned().ok_or_else(|| closed("file"))
    }

    /// Runs `work` on the pool at once.
    fn beside<T: Send + 'static>(
        &self,
        effect: Effect,
        work: impl FnOnce(&Shared, BorrowedFd<'_>) -> io::Result<T> + Send + 'static,
    ) -> Task<io::Result<T>> {
        Call::with(effect, |call| match self.admit() {
            Ok(permit) => {
                let shared = Arc::clone(&self.0);
                call.run(move || {
                    let (shared, _permit) = (shared, permit);
                    work(&shared, shared.fd()?)
                });
            }
            Err(error) => call.finish(Err(error)),
        })
    }
}

enum Stop {
    /// The file has.
    Ended,
    Paused,
}

/// Sends until the target is full, or for a while. It blocks for the disk, and for no peer but a
/// foreign terminal.
fn send_some(
    from: BorrowedFd<'_>,
    to: (BorrowedFd<'_>, Medium),
    offset: u64,
    length: u64,
) -> (u64, io::Result<Stop>) {
    /// So that a stream that has been closed is noticed.
    const MOST_AT_ONCE: u64 = 4 << 20;

    let (length, mut sent) = (length.min(MOST_AT_ONCE), 0);
    while sent < length {
        match send_once(from, to, offset.saturating_add(sent), (length - sent) as usize) {
            Ok(0) => return (sent, Ok(Stop::Ended)),
            Ok(count) => sent += count as u64,
            Err(error) => return (sent, Err(error)),
        }
    }
    (sent, Ok(Stop::Paused))
}

fn send_once(
    from: BorrowedFd<'_>,
    (to, medium): (BorrowedFd<'_>, Medium),
    offset: u64,
    length: usize,
) -> io::Result<usize> {
    let start = fs::offset(Some(offset))?;
    if let Some(sent) =
        (!medium.is_foreign()).then(|| file::send(to, from, start, length)).flatten()
        && !sent.as_ref().is_err_and(crate::sys::is_refusal)
    {
        return sent;
    }
    let bytes = read_up_to(from, length.min(READ_SIZE), Some(offset))?;
    if medium == Medium::ForeignTerminal {
        return write_all_blocking(to, &bytes).map(|()| bytes.len());
    }
    match medium.write(to, &[IoSlice::new(&bytes)])? {
        0 if !bytes.is_empty() => Err(io::ErrorKind::WouldBlock.into()),
        count => Ok(count),
    }
}
