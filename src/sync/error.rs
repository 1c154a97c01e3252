//! The errors of sending, which both kinds of channel share.

use std::error::Error;
use std::{fmt, io};

const CLOSED: &str = "the channel is closed";

/// The channel is closed. It holds the value that was not sent.
///
/// As an [`io::Error`] it is of kind [`BrokenPipe`](io::ErrorKind::BrokenPipe).
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T>(pub T);

/// Why `try_send` did not send. It holds the value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrySendError<T> {
    /// Sending would have to wait.
    Full(T),
    /// The channel is closed.
    Closed(T),
}

impl<T> TrySendError<T> {
    /// The value that was not sent.
    pub fn into_inner(self) -> T {
        let (Self::Full(value) | Self::Closed(value)) = self;
        value
    }

    /// For a send that can wait: `wait` deals with a full channel.
    #[inline]
    pub(super) fn or_wait<U>(
        self,
        wait: impl FnOnce(T) -> Result<U, SendError<T>>,
    ) -> Result<U, SendError<T>> {
        match self {
            Self::Full(value) => wait(value),
            Self::Closed(value) => Err(SendError(value)),
        }
    }
}

// These leave the value out, so that `unwrap` and `?` work whatever its type.
impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SendError(..)")
    }
}

impl<T> fmt::Debug for TrySendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full(_) => "Full(..)",
            Self::Closed(_) => "Closed(..)",
        })
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(CLOSED)
    }
}

impl<T> fmt::Display for TrySendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full(_) => "the channel is full",
            Self::Closed(_) => CLOSED,
        })
    }
}

impl<T> Error for SendError<T> {}

impl<T> Error for TrySendError<T> {}

impl<T> From<SendError<T>> for io::Error {
    fn from(_: SendError<T>) -> Self {
        crate::error::coded(io::ErrorKind::BrokenPipe, -libc::EPIPE, CLOSED)
    }
}
