//! What can be sent.

use bytes::{Bytes, BytesMut};

/// Data for [`send`](super::ByteStream::send).
///
/// `Bytes`, `BytesMut`, `Vec<u8>`, `Box<[u8]>` and `String` are taken over. Arrays and anything
/// borrowed (`&[u8]`, `&str`, `b".."`) are copied, but only as far as the kernel cannot take them
/// at once.
pub trait IntoBytes {
    /// Shows `send` the data and, if they are shared rather than borrowed, their owner.
    #[doc(hidden)]
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R;
}

impl IntoBytes for Bytes {
    #[inline]
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R {
        send(&self, Some(&self))
    }
}

impl IntoBytes for Vec<u8> {
    #[inline]
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R {
        if is_worth_keeping(self.len(), self.capacity()) {
            Bytes::from(self).show(send)
        } else {
            send(&self, None)
        }
    }
}

impl IntoBytes for BytesMut {
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R {
        if is_worth_keeping(self.len(), self.capacity()) {
            self.freeze().show(send)
        } else {
            send(&self, None)
        }
    }
}

impl IntoBytes for Box<[u8]> {
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R {
        self.into_vec().show(send)
    }
}

impl IntoBytes for String {
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R {
        self.into_bytes().show(send)
    }
}

impl<const N: usize> IntoBytes for [u8; N] {
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R {
        send(&self, None)
    }
}

impl<T: AsRef<[u8]> + ?Sized> IntoBytes for &T {
    #[inline]
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R {
        send(self.as_ref(), None)
    }
}

/// Less than this is copied when it has to be queued, since it may be a small part of a large
/// allocation, and the queue is bounded by the memory that it retains.
pub(super) const SMALL: usize = 16 << 10;

fn is_worth_keeping(length: usize, capacity: usize) -> bool {
    length >= SMALL && length >= capacity / 2
}
