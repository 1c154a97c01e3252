//! Other crates' traits, so that hyper, rustls and the like run on uvtask.
//!
//! Call `compat()` on a stream or a file. The traits are on the wrapper that it gives, so that
//! their extension methods never hide the handle's own, which are safe to cancel.
//!
//! | Feature | What it adds |
//! |---|---|
//! | none | `AsyncRead`, `AsyncWrite` and, for files, `AsyncSeek` of futures-io |
//! | `tokio-io` | The same three of tokio, without its runtime |
//! | `hyper` | hyper's `Read` and `Write`, and `Executor` and `Timer` here |

mod futures;
#[cfg(feature = "hyper")]
mod hyper;
#[cfg(feature = "tokio-io")]
mod tokio;

use std::fmt;

#[cfg(feature = "hyper")]
pub use self::hyper::{Executor, Timer};
use crate::fs::{File, PolledFile};
use crate::io::{ByteStream, PolledStream};
use crate::net::{TcpStream, UnixStream};

mod sealed {
    pub trait Handle: Unpin {
        type Polled: crate::io::Polled;
    }
}
use sealed::Handle;

/// A stream or a file with the I/O traits of [other crates](self).
///
/// It holds a clone of the handle, and keeps no input of its own, so the two can be used in turn.
///
/// A write may take part of its bytes, so writes through different handles can interleave. What it
/// has taken goes out by itself, also if this is dropped. A flush waits until that is in the
/// kernel, and reports a failure; if a file is dropped unflushed, the [error
/// hook](crate::set_error_hook) hears instead. Closing or shutting it down flushes, and for a
/// stream then does [`shutdown`](ByteStream::shutdown).
///
/// # Cancel safety
///
/// A read or a write that is pending has taken nothing. Extension methods that make several, such
/// as `read_exact` and `write_all`, are not safe to drop. A seek that is given up still happens.
/// futures-io cannot tell a new seek from a poll of the last, so an equal one only waits for it,
/// unless this has read or written in between.
///
/// ```
/// use futures::io::{AsyncReadExt, AsyncWriteExt};
///
/// # uvtask::block_on(async {
/// let (near, far) = uvtask::net::UnixStream::pair()?;
/// let (mut near, mut far) = (near.compat(), far.compat());
/// near.write_all(b"hello").await?;
/// near.close().await?;
/// let mut text = String::new();
/// far.read_to_string(&mut text).await?;
/// assert_eq!(text, "hello");
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub struct Compat<T: Handle> {
    polled: T::Polled,
    handle: T,
}

impl<T: Handle> Compat<T> {
    /// The handle, for its addresses, options and the like.
    pub fn get_ref(&self) -> &T {
        &self.handle
    }

    /// Gives the handle back. No byte is lost in either direction.
    pub fn into_inner(self) -> T {
        self.handle
    }
}

impl<T: Handle + fmt::Debug> fmt::Debug for Compat<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Compat").field(&self.handle).finish()
    }
}

macro_rules! adapt {
    ($($handle:ty => $polled:ident($inner:ty)),*) => {$(
        impl Handle for $handle {
            type Polled = $polled;
        }

        impl $handle {
            /// A clone with the I/O traits of [other crates](crate::compat).
            pub fn compat(&self) -> Compat<Self> {
                Compat { polled: $polled::new(<$inner>::clone(self)), handle: self.clone() }
            }
        }
    )*};
}
adapt!(
    ByteStream => PolledStream(ByteStream),
    TcpStream => PolledStream(ByteStream),
    UnixStream => PolledStream(ByteStream),
    crate::io::Tty => PolledStream(ByteStream),
    File => PolledFile(File)
);

/// The writing half of a trait. All three have the same one, but for the name of its last step.
macro_rules! write_methods {
    ($close:ident) => {
        #[inline]
        fn poll_write(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            bytes: &[u8],
        ) -> Poll<io::Result<usize>> {
            self.get_mut().polled.poll_write(cx, &[io::IoSlice::new(bytes)])
        }

        #[inline]
        fn poll_write_vectored(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            parts: &[io::IoSlice<'_>],
        ) -> Poll<io::Result<usize>> {
            self.get_mut().polled.poll_write(cx, parts)
        }

        #[inline]
        fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.get_mut().polled.poll_flush(cx)
        }

        fn $close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.get_mut().polled.poll_shutdown(cx)
        }
    };
}
use write_methods;
