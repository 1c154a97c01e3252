//! Streams over pipes, FIFOs, and descriptors from elsewhere.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::inbox::Inbox;
use super::linger::Checks;
use super::{ByteStream, Sharing, Transport};
use crate::error::{explained, invalid_input};
use crate::runtime;
use crate::sys::medium::Medium;
use crate::sys::{descriptor, retry};
use crate::task::{Task, spawn_inline};

/// An anonymous pipe: its reading end, and its writing end.
///
/// # Errors
///
/// If descriptors have run out.
///
/// ```
/// let (reader, writer) = uvtask::io::pipe()?;
/// writer.send("hello\n").detach();
/// assert_eq!(uvtask::block_on(reader.read_line(80))?.as_deref(), Some("hello"));
/// # std::io::Result::Ok(())
/// ```
pub fn pipe() -> io::Result<(ByteStream, ByteStream)> {
    runtime::event_loop()?;
    let (reader, writer) = io::pipe()?;
    Ok((own_pipe(reader.into())?, own_pipe(writer.into())?))
}

/// Opens the FIFO at `path` to read. Reads wait for its first writer, and end when the last has
/// gone.
///
/// # Errors
///
/// If it cannot be opened, or is not a FIFO. The message names the path.
pub fn fifo_reader(path: impl AsRef<Path>) -> Task<io::Result<ByteStream>> {
    let opened = open_fifo(path.as_ref(), false).and_then(|fd| non_blocking(fd, Medium::Fifo));
    Task::done_at_once(opened.map(|transport| ByteStream::new(transport, Sharing::Shared)))
}

/// Opens the FIFO at `path` to write, once it has a reader. Dropping the task abandons the wait.
///
/// # Errors
///
/// If it cannot be opened, or is not a FIFO. The message names the path.
pub fn fifo_writer(path: impl AsRef<Path>) -> Task<io::Result<ByteStream>> {
    let path = path.as_ref().to_owned();
    retry_while(libc::ENXIO, move || own_pipe(open_fifo(&path, true)?))
}

fn open_fifo(path: &Path, writes: bool) -> io::Result<OwnedFd> {
    use std::os::unix::fs::FileTypeExt;

    let check = |metadata: std::fs::Metadata| match metadata.file_type().is_fifo() {
        true => Ok(()),
        false => Err(invalid_input("it is not a FIFO")),
    };
    let open = || {
        // Before, since opening a device can have effects; after, since libuv aborts on a file.
        check(retry(|| path.metadata())?)?;
        let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
        let fifo = File::options().read(!writes).write(writes).custom_flags(flags).open(path)?;
        check(retry(|| fifo.metadata())?).map(|()| fifo.into())
    };
    open().map_err(|error| explained(error, format_args!("open {path:?}")))
}

/// For what the kernel refuses with `errno` until some moment that it does not announce.
pub(crate) fn retry_while<T: Send + 'static>(
    errno: i32,
    mut attempt: impl FnMut() -> io::Result<T> + Send + 'static,
) -> Task<io::Result<T>> {
    if let Err(error) = runtime::event_loop() {
        return Task::ready(Err(error));
    }
    let retrying = async move {
        let mut checks = Checks::new();
        loop {
            match attempt() {
                Err(error) if crate::error::code_of(&error) == Some(-errno) => checks.next().await,
                outcome => return outcome,
            }
        }
    };
    spawn_inline(retrying).cancel_on_drop()
}

/// An end of a pipe whose flags nobody shares.
pub(crate) fn own_pipe(fd: OwnedFd) -> io::Result<ByteStream> {
    descriptor::set_nonblocking(fd.as_fd(), true)?;
    Ok(ByteStream::new(non_blocking(fd, Medium::Pipe)?, Sharing::Shared))
}

pub(crate) fn unix_transport(socket: OwnedFd) -> io::Result<Transport> {
    non_blocking(socket, Medium::Unix)
}

fn non_blocking(fd: OwnedFd, medium: Medium) -> io::Result<Transport> {
    Ok(Transport::pipe(runtime::event_loop()?, fd, Inbox::new(medium)))
}

/// A transport for whatever `fd` is, which leaves its flags as they are.
pub(super) fn foreign_transport(fd: BorrowedFd<'_>) -> io::Result<Transport> {
    let event_loop = runtime::event_loop()?;
    // Closing a stream changes what its number stands for, so every check is of a duplicate.
    let duplicate = fd.try_clone_to_owned()?;
    let fd = duplicate.as_fd();
    if let Some(own) = descriptor::reopen(fd) {
        return non_blocking(own, Medium::Pipe);
    }
    if !descriptor::is_pollable(fd)? {
        return Ok(Transport::file(event_loop, duplicate, Inbox::new(Medium::File)));
    }
    Transport::foreign(event_loop, fd, Inbox::new(Medium::foreign(fd)?))
}

/// Adopting.
impl ByteStream {
    /// A stream over a duplicate of any descriptor: a pipe, a terminal, a socket, a device or a
    /// file.
    ///
    /// Its flags are left as they are, and closing the stream only flushes it, so others may go on
    /// using it. A regular file is read and written on the calling thread;
    /// [`fs::File`](crate::fs::File) is better for those.
    ///
    /// # Errors
    ///
    /// If descriptors have run out.
    pub fn from_fd(fd: impl AsFd) -> io::Result<Self> {
        Ok(Self::new(foreign_transport(fd.as_fd())?, Sharing::Shared))
    }

    /// Whether it is a terminal, and so can be given to [`Tty::new`](super::Tty::new).
    pub fn is_terminal(&self) -> bool {
        self.open_fd().is_ok_and(|fd| io::IsTerminal::is_terminal(&fd))
    }
}
