//! Lets a system call fill hyper's read buffer, which is not initialised.

use bytes::BufMut;
use bytes::buf::UninitSlice;
use hyper::rt::ReadBufCursor;

pub(crate) struct Cursor<'a>(pub(crate) ReadBufCursor<'a>);

// SAFETY: the chunk is exactly the room that remains, and an `UninitSlice` cannot de-initialise it.
unsafe impl BufMut for Cursor<'_> {
    #[inline]
    fn remaining_mut(&self) -> usize {
        self.0.remaining()
    }

    #[inline]
    unsafe fn advance_mut(&mut self, count: usize) {
        // SAFETY: the caller has initialised that many bytes.
        unsafe { self.0.advance(count) }
    }

    #[inline]
    fn chunk_mut(&mut self) -> &mut UninitSlice {
        // SAFETY: as for the trait.
        UninitSlice::uninit(unsafe { self.0.as_mut() })
    }
}
