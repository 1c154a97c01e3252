//! What can be sent.

use bytes::{Bytes, BytesMut};

use super::backlog::SMALL;

/// Data for [`send`](super::ByteStream::send).
///
/// `Bytes`, `BytesMut`, `Vec<u8>`, `Box<[u8]>` and `String` are taken over. Arrays and anything
/// borrowed (`&[u8]`, `&str`, `b".."`) are copied, but only as far as the kernel cannot take them
/// at once. `Bytes` and `BytesMut` that must queue behind another send are copied too, since they
/// may be part of a far larger allocation, and the queue is bounded by the memory that it retains.
///
/// It is sealed. Pass another type by reference, or through [`Bytes::from_owner`].
pub trait IntoBytes: sealed::Sealed {
    /// Whether keeping the data may keep a larger allocation alive.
    #[doc(hidden)]
    const MAY_BE_A_SLICE: bool = false;

    /// Shows `send` the data and, if they are shared rather than borrowed, their owner.
    #[doc(hidden)]
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for bytes::Bytes {}
    impl Sealed for bytes::BytesMut {}
    impl Sealed for Vec<u8> {}
    impl Sealed for Box<[u8]> {}
    impl Sealed for String {}
    impl<const N: usize> Sealed for [u8; N] {}
    impl<T: AsRef<[u8]> + ?Sized> Sealed for &T {}
}

pub(crate) fn into_owned(data: impl IntoBytes) -> Bytes {
    data.show(|data, owner| owner.cloned().unwrap_or_else(|| Bytes::copy_from_slice(data)))
}

impl IntoBytes for Bytes {
    const MAY_BE_A_SLICE: bool = true;

    #[inline]
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R {
        send(&self, Some(&self))
    }
}

impl IntoBytes for Vec<u8> {
    #[inline]
    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R {
        match self.len() < SMALL {
            true => send(&self, None),
            false => Bytes::from(self.into_boxed_slice()).show(send),
        }
    }
}

impl IntoBytes for BytesMut {
    const MAY_BE_A_SLICE: bool = true;

    fn show<R>(self, send: impl FnOnce(&[u8], Option<&Bytes>) -> R) -> R {
        self.freeze().show(send)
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
