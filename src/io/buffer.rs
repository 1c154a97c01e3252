//! Received bytes that nobody has taken yet. When it is empty it owns no memory.

use std::cell::Cell;
use std::os::fd::BorrowedFd;
use std::{io, mem};

use bytes::{Buf, Bytes};

use crate::sys::socket;

/// The most that one read takes, unless its caller needs more.
pub(super) const READ_SIZE: usize = 64 << 10;

thread_local! {
    /// Reads land here, so that a stream retains memory in proportion to what came.
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

#[derive(Default)]
pub(super) struct Buffer {
    bytes: Vec<u8>,
    start: usize,
    /// How many bytes have ever been taken from the front.
    taken: u64,
}

/// How a read went.
#[derive(Clone, Copy)]
pub(super) struct Read {
    pub(super) count: usize,
    /// Whether it filled the space offered, so that there may be more.
    pub(super) was_full: bool,
}

impl Buffer {
    #[inline]
    pub(super) fn as_slice(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.bytes.len() - self.start
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The position of the first byte in the whole stream.
    #[inline]
    pub(super) fn position(&self) -> u64 {
        self.taken
    }

    #[inline]
    pub(super) fn consume(&mut self, count: usize) {
        self.start += count;
        self.taken += count as u64;
        if self.start == self.bytes.len() {
            (self.bytes, self.start) = (Vec::new(), 0);
        }
    }

    /// Moves as much as fits into `target`.
    pub(super) fn take_into(&mut self, target: &mut [u8]) -> usize {
        let count = self.peek_into(target);
        self.consume(count);
        count
    }

    pub(super) fn peek_into(&self, target: &mut [u8]) -> usize {
        let count = self.len().min(target.len());
        target[..count].copy_from_slice(&self.as_slice()[..count]);
        count
    }

    #[inline]
    pub(super) fn take_all(&mut self) -> Bytes {
        self.taken += self.len() as u64;
        if self.len() < self.bytes.capacity() / 2 {
            self.compact();
            self.bytes.shrink_to_fit();
        }
        let mut bytes = Bytes::from(mem::take(&mut self.bytes));
        bytes.advance(mem::take(&mut self.start));
        bytes
    }

    /// Reads once from `fd`, onto the end.
    #[inline]
    pub(super) fn fill(&mut self, fd: BorrowedFd<'_>) -> io::Result<Read> {
        if self.start >= self.len() {
            self.compact();
        }
        if self.len() >= READ_SIZE / 2 {
            self.bytes.reserve(READ_SIZE);
            return read_onto(fd, &mut self.bytes);
        }
        let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
        scratch.reserve_exact(READ_SIZE);
        let read = read_onto(fd, &mut scratch);
        if self.is_empty() && scratch.len() >= READ_SIZE / 2 {
            self.bytes = scratch;
            return read;
        }
        if self.is_empty() {
            self.bytes = scratch.clone();
        } else {
            self.bytes.extend_from_slice(&scratch);
        }
        scratch.clear();
        let _ = SCRATCH.try_with(|slot| slot.set(scratch));
        read
    }

    fn compact(&mut self) {
        if self.start > 0 {
            self.bytes.drain(..mem::take(&mut self.start));
        }
    }
}

#[inline]
fn read_onto(fd: BorrowedFd<'_>, bytes: &mut Vec<u8>) -> io::Result<Read> {
    let count = socket::recv_appending(fd, bytes)?;
    Ok(Read { count, was_full: bytes.len() == bytes.capacity() })
}
