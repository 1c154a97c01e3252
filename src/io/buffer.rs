//! Received bytes that nobody has taken yet. When it is empty it owns no memory.

use std::cell::Cell;
use std::{io, mem};

use bytes::{Buf, BufMut, Bytes};

/// The room that a read gets at first.
pub(crate) const READ_SIZE: usize = 64 << 10;

/// The room that `recv` gets after a read that filled the first. It is under glibc's threshold for
/// `mmap`.
pub(super) const BULK_READ_SIZE: usize = 112 << 10;

thread_local! {
    /// Reads land here, so that a stream retains memory in proportion to what came.
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

#[derive(Default)]
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    start: usize,
    /// How many bytes have ever been taken from the front.
    taken: u64,
}

/// How a read went.
#[derive(Clone, Copy)]
pub(crate) struct Read {
    pub(crate) count: usize,
    /// Whether it filled the space offered, so that there may be more.
    pub(crate) was_full: bool,
}

impl Buffer {
    #[inline]
    pub(crate) fn as_slice(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len() - self.start
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The position of the first byte in the whole stream.
    #[inline]
    pub(crate) fn position(&self) -> u64 {
        self.taken
    }

    #[inline]
    pub(crate) fn consume(&mut self, count: usize) {
        self.start += count;
        self.taken += count as u64;
        if self.start == self.bytes.len() {
            (self.bytes, self.start) = (Vec::new(), 0);
        }
    }

    /// Moves as much as fits into `target`.
    pub(crate) fn take_into(&mut self, target: impl BufMut) -> usize {
        let count = self.peek_into(target);
        self.consume(count);
        count
    }

    pub(crate) fn peek_into(&self, mut target: impl BufMut) -> usize {
        let count = self.len().min(target.remaining_mut());
        target.put_slice(&self.as_slice()[..count]);
        count
    }

    #[inline]
    pub(crate) fn take_all(&mut self) -> Bytes {
        self.taken += self.len() as u64;
        if self.len() < self.bytes.capacity() / 2 {
            self.compact();
            self.bytes.shrink_to_fit();
        }
        let mut bytes = Bytes::from(mem::take(&mut self.bytes));
        bytes.advance(mem::take(&mut self.start));
        bytes
    }

    /// Puts `bytes` back, `offset` from the front. Every earlier position is then in the past.
    #[cfg(feature = "capi")]
    pub(crate) fn insert(&mut self, offset: usize, bytes: &[u8]) {
        let at = self.start + offset.min(self.len());
        self.taken += self.len() as u64 + 1;
        let end = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.bytes.copy_within(at..end, at + bytes.len());
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
    }

    /// Has `read` append to the spare capacity of a vector, once.
    #[inline]
    pub(crate) fn fill(
        &mut self,
        read: impl FnOnce(&mut Vec<u8>) -> io::Result<usize>,
    ) -> io::Result<Read> {
        self.fill_up_to(READ_SIZE, read)
    }

    /// Like [`fill`](Self::fill), with room for at least `size` bytes.
    #[inline(always)]
    pub(crate) fn fill_up_to(
        &mut self,
        size: usize,
        read: impl FnOnce(&mut Vec<u8>) -> io::Result<usize>,
    ) -> io::Result<Read> {
        if self.start >= self.len() {
            self.compact();
        }
        let mut scratch = self.scratch_for(size);
        let bytes = scratch.as_mut().unwrap_or(&mut self.bytes);
        let read =
            read(bytes).map(|count| Read { count, was_full: bytes.len() == bytes.capacity() });
        if let Some(scratch) = scratch {
            self.take_from(scratch, size);
        }
        read
    }

    /// Room for `size` bytes: in a scratch vector, unless this one is large already.
    fn scratch_for(&mut self, size: usize) -> Option<Vec<u8>> {
        if self.len() >= READ_SIZE / 2 {
            self.bytes.reserve(size);
            return None;
        }
        let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
        scratch.reserve_exact(size);
        Some(scratch)
    }

    fn take_from(&mut self, mut scratch: Vec<u8>, size: usize) {
        if self.is_empty() && scratch.len() >= scratch.capacity() / 2 {
            self.bytes = scratch;
            return;
        }
        if self.is_empty() {
            self.bytes = scratch.clone();
        } else {
            self.bytes.extend_from_slice(&scratch);
        }
        if size == READ_SIZE {
            scratch.clear();
            let _ = SCRATCH.try_with(|slot| slot.set(scratch));
        }
    }

    fn compact(&mut self) {
        if self.start > 0 {
            self.bytes.drain(..mem::take(&mut self.start));
        }
    }
}
