//! Bytes that are accepted for sending but not yet in the kernel. Small pieces are copied together;
//! large ones are shared. When it is empty it owns no memory.

use std::collections::VecDeque;
use std::io::IoSlice;
use std::mem;

use bytes::{Buf, Bytes};

/// Pieces of less than this are copied together.
pub(super) const SMALL: usize = 16 << 10;

/// The size at which gathered pieces become a chunk.
const CHUNK: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Backlog {
    chunks: VecDeque<Bytes>,
    /// Comes after the chunks.
    tail: Vec<u8>,
    /// How many bytes have ever been pushed, and how many of those consumed.
    pub(super) accepted: u64,
    pub(super) written: u64,
}

impl Backlog {
    #[inline]
    pub(super) fn len(&self) -> usize {
        (self.accepted - self.written) as usize
    }

    /// Appends `data`, which is part of `owner` if there is one.
    #[inline]
    pub(super) fn push(&mut self, data: &[u8], owner: Option<&Bytes>) {
        self.accepted += data.len() as u64;
        if data.len() >= SMALL {
            self.seal();
            self.chunks.push_back(
                owner.map_or_else(|| Bytes::copy_from_slice(data), |owner| owner.slice_ref(data)),
            );
        } else if !data.is_empty() {
            if self.tail.len() + data.len() > CHUNK {
                self.seal();
            }
            self.tail.extend_from_slice(data);
        }
    }

    pub(super) fn push_gathered(&mut self, bytes: Vec<u8>) {
        if self.len() == 0 && !bytes.is_empty() {
            self.accepted += bytes.len() as u64;
            self.tail = bytes;
        } else {
            self.push(&bytes, None);
        }
    }

    fn seal(&mut self) {
        if !self.tail.is_empty() {
            self.chunks.push_back(mem::take(&mut self.tail).into_boxed_slice().into());
        }
    }

    /// Shows `write` the first bytes, at most `limit` of them.
    pub(super) fn show<R>(&self, mut limit: usize, write: impl FnOnce(&[IoSlice<'_>]) -> R) -> R {
        if self.chunks.is_empty() {
            return write(&[IoSlice::new(&self.tail[..limit.min(self.tail.len())])]);
        }
        let mut slices = [IoSlice::new(&[]); 64];
        let pieces = self.chunks.iter().map(|chunk| &chunk[..]).chain([&self.tail[..]]);
        let mut count = 0;
        for (slice, piece) in slices.iter_mut().zip(pieces) {
            *slice = IoSlice::new(&piece[..limit.min(piece.len())]);
            limit -= slice.len();
            count += 1;
        }
        write(&slices[..count])
    }

    /// The first bytes, at most `limit` of them, in a form that outlives a lock.
    pub(super) fn share_front(&mut self, limit: usize) -> Bytes {
        if self.chunks.is_empty() {
            self.seal();
        }
        self.chunks.front().map_or_else(Bytes::new, |front| front.slice(..limit.min(front.len())))
    }

    /// Removes the first `count` bytes. A chunk's destructor may be user code, so it goes to
    /// `spent`.
    pub(super) fn consume(&mut self, mut count: usize, spent: &mut Vec<Bytes>) {
        self.written += count as u64;
        while let Some(front) = self.chunks.front_mut() {
            if count < front.len() {
                return front.advance(count);
            }
            count -= front.len();
            spent.extend(self.chunks.pop_front());
        }
        self.chunks = VecDeque::new();
        if count == self.tail.len() {
            super::gather::recycle(mem::take(&mut self.tail));
        } else {
            self.tail.drain(..count);
        }
    }
}
