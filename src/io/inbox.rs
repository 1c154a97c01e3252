//! The receiving side's state, which is also the promise that libuv resolves when there is
//! something to read. Partial data and wake-ups live here, so a dropped future loses nothing.

use std::io;
use std::os::fd::BorrowedFd;

use bytes::BufMut;
use try_lock::TryLock;

use super::buffer::{Buffer, READ_SIZE, Read};
use super::fault::Fault;
use super::readiness::Readiness;
use crate::atomic::Mutex;
use crate::lock::{lock, try_lock};
use crate::runtime::{budget, guests};
use crate::sys::medium::Medium;
use crate::sys::unix::Arrivals;
use crate::uv::{self, Code, Held, Interest};
use crate::waiters::{Waiters, Watched};

pub(crate) struct Inbox {
    pub(super) received: Mutex<Received>,
    /// Where `read_frame` keeps the buffer.
    pub(super) shelf: TryLock<Buffer>,
}

pub(super) struct Received {
    pub(super) buffer: Buffer,
    pub(super) readiness: Readiness,
    pub(super) medium: Medium,
    /// Descriptors that came with the bytes.
    pub(super) arrivals: Arrivals,
    /// What follows the buffered bytes, once it is known.
    pub(super) end: Option<End>,
    /// Whether the buffer is on the shelf, and `buffer` an empty stand-in.
    pub(super) is_shelved: bool,
    /// Whether a reader has waited since the last read, and so will want the next bytes.
    pub(super) asked: bool,
    pub(super) reader: Whose,
    /// Whether the last read was a large one.
    is_in_bulk: bool,
    /// Whether the stream is closed, so that input is thrown away.
    pub(super) closed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    /// A read gave 0. That is also what it gives after a write has taken the socket's error.
    Unverified,
    Clean,
    Failed(Fault),
}

/// Which executor the last reader to wait was under.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Whose {
    Ours,
    Guest,
    /// One that has been woken, and that [`guests`] expects.
    ExpectedGuest,
}

/// Why a read gave nothing.
pub(super) enum Stall {
    /// Wait for libuv's report.
    Blocked,
    /// Let other tasks run first.
    Yield,
    /// Find out how the stream ended, and try again.
    Unverified,
    Failed(io::Error),
}

impl From<io::Error> for Stall {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl Inbox {
    pub(super) fn new(medium: Medium) -> Self {
        let received = Mutex::new(Received {
            buffer: Buffer::default(),
            readiness: Readiness::new(),
            medium,
            arrivals: Arrivals::default(),
            end: None,
            is_shelved: false,
            asked: false,
            reader: Whose::Ours,
            is_in_bulk: false,
            closed: false,
        });
        Self { received, shelf: TryLock::new(Buffer::default()) }
    }

    pub(super) fn has_unread(&self) -> bool {
        let mut received = lock(&self.received);
        self.reclaim(&mut received).is_err() || !received.buffer.is_empty()
    }

    /// Takes the buffer back from the shelf. It fails while a parser is looking at it.
    #[inline]
    pub(super) fn reclaim(&self, received: &mut Received) -> Result<(), Stall> {
        if received.is_shelved {
            received.buffer = std::mem::take(&mut *try_lock(&self.shelf).ok_or(Stall::Yield)?);
            received.is_shelved = false;
        }
        Ok(())
    }
}

impl Watched for Received {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.readiness.waiters
    }
}

impl Received {
    /// Reads more into the buffer. 0 is the end of the stream.
    #[inline(always)]
    pub(super) fn fill(&mut self, fd: BorrowedFd<'_>) -> Result<usize, Stall> {
        self.fill_up_to(READ_SIZE, fd)
    }

    /// Like [`fill`](Self::fill), with room for `most` bytes during a bulk transfer.
    #[inline(always)]
    pub(super) fn fill_up_to(&mut self, most: usize, fd: BorrowedFd<'_>) -> Result<usize, Stall> {
        let size = if self.is_in_bulk { most } else { READ_SIZE };
        self.pull(
            #[inline(always)]
            |received| received.read_now(size, fd),
        )
    }

    /// Reads into the buffer, ready or not. The caller must [`record`](Self::record) the outcome.
    #[inline(always)]
    pub(super) fn read_now(&mut self, size: usize, fd: BorrowedFd<'_>) -> io::Result<Read> {
        self.buffer.fill_up_to(
            size,
            #[inline(always)]
            |bytes| self.medium.read_appending(fd, bytes, &mut self.arrivals),
        )
    }

    /// Moves bytes into `target`: buffered ones, or else straight from the kernel.
    #[inline(always)]
    pub(super) fn read_into(
        &mut self,
        fd: BorrowedFd<'_>,
        target: impl BufMut,
    ) -> Result<usize, Stall> {
        let room = target.remaining_mut();
        if room == 0 || !self.buffer.is_empty() {
            return Ok(self.buffer.take_into(target));
        }
        self.pull(
            #[inline(always)]
            |received| {
                let count = received.medium.read(fd, target, &mut received.arrivals)?;
                Ok(Read { count, was_full: count == room })
            },
        )
    }

    /// Finds out whether a byte is waiting in the kernel, and leaves it there.
    pub(super) fn probe(&mut self, fd: BorrowedFd<'_>) -> Result<usize, Stall> {
        let found = self
            .pull(|received| received.medium.probe(fd).map(|count| Read { count, was_full: true }));
        self.asked = false;
        found
    }

    #[inline(always)]
    fn pull(&mut self, read: impl FnOnce(&mut Self) -> io::Result<Read>) -> Result<usize, Stall> {
        if self.closed {
            return Err(Stall::Failed(Fault::Closed.into()));
        }
        if self.end.is_none() && self.readiness.is_worth_trying() {
            if !budget::spend() {
                return Err(Stall::Yield);
            }
            let outcome = read(self);
            if let count @ 1.. = self.record(outcome) {
                return Ok(count);
            }
        }
        match self.end {
            None => {
                self.asked = true;
                Err(Stall::Blocked)
            }
            Some(End::Unverified) => Err(Stall::Unverified),
            Some(End::Clean) => Ok(0),
            Some(End::Failed(fault)) => {
                // The kernel had no memory for that one read, and the connection is unharmed.
                if matches!(fault, Fault::Code(Code::NO_MEMORY | Code::NO_BUFFER_SPACE)) {
                    (self.end, self.readiness.ready) = (None, true);
                }
                Err(Stall::Failed(fault.into()))
            }
        }
    }

    /// Learns what it can from a read, and gives its count.
    #[inline]
    pub(super) fn record(&mut self, outcome: io::Result<Read>) -> usize {
        self.asked = false;
        match outcome {
            Ok(Read { count: 0, .. }) => self.end = Some(End::Unverified),
            Ok(Read { count, was_full }) => {
                // A short read has emptied the socket, which saves the read that would say so. But
                // during a long one more has probably come. A file is always ready.
                self.readiness.ready =
                    was_full || count >= budget::BULK || self.medium == Medium::File;
                self.is_in_bulk = count >= READ_SIZE;
                budget::count_bytes(count);
                return count;
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.readiness.ready = false,
            Err(error) => self.end = Some(End::Failed(Fault::from(&error))),
        }
        0
    }
}

impl uv::Readable for Inbox {
    #[inline]
    fn resolve(&self, fd: BorrowedFd<'_>, event: Result<(), Code>, held: &Held) -> Interest {
        let mut received = lock(&self.received);
        if let Err(code) = event {
            received.end.get_or_insert(End::Failed(Fault::Code(code)));
            received.readiness.ready = true;
        } else if received.readiness.ready
            && received.asked
            && !(received.is_shelved || received.closed || received.medium.is_foreign())
        {
            // Its reader is woken but still queued. Reading for it quiets the socket more cheaply
            // than stopping the watch and starting it again.
            let outcome = received.read_now(READ_SIZE, fd);
            if received.record(outcome) > 0 {
                return Interest::Keep;
            }
            received.readiness.ready = true;
        }
        if received.reader == Whose::Guest && !received.readiness.waiters.is_empty() {
            received.reader = Whose::ExpectedGuest;
            guests::expect();
        }
        received.readiness.report(held)
    }
}
