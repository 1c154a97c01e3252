//! What a byte stream's descriptor is, and how to read and write it without blocking or `SIGPIPE`.

use std::io::{self, IoSlice, IsTerminal};
use std::os::fd::{AsRawFd, BorrowedFd};

use bytes::BufMut;

use super::unix::{self, Arrivals};
use super::{descriptor, sigpipe, socket, syscall};

/// A pipe that is ready has room for this much.
const PIPE_ROOM: usize = libc::PIPE_BUF;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Medium {
    #[default]
    Tcp,
    Unix,
    /// A pipe or a terminal that is non-blocking.
    Pipe,
    /// A non-blocking FIFO that may have had no writer yet. A read would give the end, so it polls
    /// first.
    Fifo,
    /// A socket whose flags and options belong to others.
    ForeignSocket,
    /// A terminal that may be blocking. Being ready promises no amount of room, so it is never
    /// written here.
    ForeignTerminal,
    /// Anything else that can be polled. It may be blocking, so each call polls first.
    ForeignPipe,
    /// What cannot be polled, and is always ready.
    File,
}

impl Medium {
    /// For a pollable descriptor that may be blocking.
    pub(crate) fn foreign(fd: BorrowedFd<'_>) -> io::Result<Self> {
        Ok(match descriptor::file_type(fd)? {
            libc::S_IFSOCK => Self::ForeignSocket,
            _ if fd.is_terminal() => Self::ForeignTerminal,
            _ => Self::ForeignPipe,
        })
    }

    #[inline]
    pub(crate) fn is_socket(self) -> bool {
        matches!(self, Self::Tcp | Self::Unix | Self::ForeignSocket)
    }

    /// Whether a plain `read` or `write` may block.
    #[inline]
    pub(crate) fn is_foreign(self) -> bool {
        matches!(self, Self::ForeignSocket | Self::ForeignTerminal | Self::ForeignPipe | Self::File)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Tcp => "tcp stream",
            Self::Unix => "unix stream",
            Self::ForeignSocket => "socket",
            Self::Pipe | Self::Fifo | Self::ForeignTerminal | Self::ForeignPipe => "pipe",
            Self::File => "file stream",
        }
    }

    /// Reads into the room that `buffer` has, which need not be initialised.
    #[inline(always)]
    pub(crate) fn read(
        self,
        fd: BorrowedFd<'_>,
        buffer: impl BufMut,
        arrivals: &mut Arrivals,
    ) -> io::Result<usize> {
        // SAFETY: the read initialises as many of those bytes as it says.
        unsafe { super::fill(buffer, |start, length| self.read_to(fd, start, length, arrivals)) }
    }

    /// Reads into the spare capacity of `buffer`, and lengthens it.
    #[inline(always)]
    pub(crate) fn read_appending(
        self,
        fd: BorrowedFd<'_>,
        buffer: &mut Vec<u8>,
        arrivals: &mut Arrivals,
    ) -> io::Result<usize> {
        // SAFETY: the read initialises as many of those bytes as it says.
        unsafe { super::append(buffer, |start, length| self.read_to(fd, start, length, arrivals)) }
    }

    /// # Safety
    ///
    /// `start` must be valid for writing `length` bytes.
    #[inline(always)]
    unsafe fn read_to(
        self,
        fd: BorrowedFd<'_>,
        start: *mut u8,
        length: usize,
        arrivals: &mut Arrivals,
    ) -> io::Result<usize> {
        // SAFETY: the caller vouches for the buffer.
        unsafe {
            match self {
                Self::Tcp | Self::ForeignSocket => socket::recv_to(fd, start, length, 0),
                Self::Unix => unix::recv_to(fd, start, length, arrivals),
                Self::Fifo | Self::ForeignTerminal | Self::ForeignPipe if read_would_wait(fd) => {
                    Err(would_block())
                }
                _ => syscall(|| libc::read(fd.as_raw_fd(), start.cast(), length)),
            }
        }
    }

    /// 0 at the end of a socket's stream, and otherwise 1 if a read would not wait. Takes nothing.
    pub(crate) fn probe(self, fd: BorrowedFd<'_>) -> io::Result<usize> {
        match self {
            _ if self.is_socket() => socket::peek(fd),
            _ if read_would_wait(fd) => Err(would_block()),
            _ => Ok(1),
        }
    }

    /// Writes what the kernel has room for, which may be nothing.
    #[inline(always)]
    pub(crate) fn write(self, fd: BorrowedFd<'_>, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        if self.is_socket() { socket::send(fd, parts) } else { self.write_unless_socket(fd, parts) }
    }

    fn write_unless_socket(self, fd: BorrowedFd<'_>, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        match self {
            Self::ForeignTerminal => Ok(0),
            Self::ForeignPipe => match parts.iter().find(|part| !part.is_empty()) {
                Some(first) if !write_would_wait(fd) => {
                    write(fd, &[IoSlice::new(&first[..first.len().min(PIPE_ROOM)])])
                }
                _ => Ok(0),
            },
            _ => write(fd, parts),
        }
    }

    /// Whether a TCP connection is over: reset, timed out, or ended by both sides.
    pub(crate) fn is_disconnected(self, fd: BorrowedFd<'_>) -> bool {
        self == Self::Tcp && socket::is_disconnected(fd)
    }

    /// How many written bytes could still be lost. Anything but TCP has delivered what it has
    /// taken.
    pub(crate) fn unacknowledged(self, fd: BorrowedFd<'_>, is_half_closed: bool) -> usize {
        if self == Self::Tcp { socket::unacknowledged(fd, is_half_closed) } else { 0 }
    }
}

// A descriptor is never ready in a direction that it is not open in, where the call fails at once.

fn read_would_wait(fd: BorrowedFd<'_>) -> bool {
    !descriptor::is_ready(fd, libc::POLLIN) && descriptor::directions(fd).0
}

fn write_would_wait(fd: BorrowedFd<'_>) -> bool {
    !descriptor::is_ready(fd, libc::POLLOUT) && descriptor::directions(fd).1
}

fn would_block() -> io::Error {
    io::ErrorKind::WouldBlock.into()
}

fn write(fd: BorrowedFd<'_>, parts: &[IoSlice<'_>]) -> io::Result<usize> {
    let count = parts.len().min(socket::MOST_PARTS) as libc::c_int;
    // SAFETY: an `IoSlice` is an `iovec`, and there are at least `count`.
    let call = || unsafe { libc::writev(fd.as_raw_fd(), parts.as_ptr().cast(), count) };
    match sigpipe::suppress(|| syscall(call)) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(0),
        written => written,
    }
}

/// Blocks until all of `bytes` are written, whether or not `fd` is blocking.
pub(crate) fn write_all_blocking(fd: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match write(fd, &[IoSlice::new(bytes)])? {
            0 => descriptor::wait_until_ready(fd, libc::POLLOUT)?,
            count => bytes = &bytes[count..],
        }
    }
    Ok(())
}
