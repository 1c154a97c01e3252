//! Where in the stream each read's bytes came from, so that they go back in their order.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;

use crate::io::ByteStream;

#[derive(Default)]
pub(super) struct Ledger {
    /// The offset of the first byte that has never been read.
    fresh: u64,
    /// What has come back, in order. It is the front of the stream's buffer.
    returned: VecDeque<Range<u64>>,
}

/// The bytes of one read, and their offsets.
pub(super) struct Piece {
    pub(super) bytes: Bytes,
    reread: Vec<Range<u64>>,
    fresh: Range<u64>,
}

impl Ledger {
    /// Records that `bytes` have just left the stream.
    #[inline]
    pub(super) fn lend(&mut self, bytes: Bytes) -> Piece {
        let mut left = bytes.len() as u64;
        let mut reread = Vec::new();
        while let Some(front) = self.returned.front_mut().filter(|_| left > 0) {
            let end = front.end.min(front.start + left);
            left -= end - front.start;
            reread.push(front.start..end);
            front.start = end;
            self.returned.pop_front_if(|front| front.is_empty());
        }
        self.fresh += left;
        Piece { bytes, reread, fresh: self.fresh - left..self.fresh }
    }

    pub(super) fn give_back(&mut self, piece: &Piece, stream: &ByteStream) {
        let length = |range: &Range<u64>| (range.end - range.start) as usize;
        let mut rest = &piece.bytes[..];
        for range in piece.reread.iter().chain([&piece.fresh]).filter(|range| !range.is_empty()) {
            let index = self.returned.partition_point(|other| other.start < range.start);
            let (bytes, after) = rest.split_at(length(range));
            stream.unread(self.returned.range(..index).map(length).sum(), bytes);
            self.returned.insert(index, range.clone());
            rest = after;
        }
    }
}
