//! The crate's error types, and I/O errors that the operating system did not raise.

use std::{error::Error, fmt, io};

macro_rules! unit_error {
    ($(#[$doc:meta])* $name:ident, $kind:ident, $message:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name;

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str($message)
            }
        }

        impl Error for $name {}

        impl From<$name> for io::Error {
            fn from(error: $name) -> Self {
                io::Error::new(io::ErrorKind::$kind, error)
            }
        }
    };
}

unit_error!(
    /// A future did not finish in time. Converts to [`io::ErrorKind::TimedOut`].
    TimedOut, TimedOut, "timed out"
);
unit_error!(
    /// Every clone of a [`Promise`](crate::Promise) was dropped before one resolved it.
    Dropped, Other, "the promise was dropped before it was resolved"
);
unit_error!(
    /// A [`Timer`](crate::time::Timer) or [`Interval`](crate::time::Interval) was stopped.
    Stopped, Other, "the timer was stopped"
);

/// Why a [`Context`](crate::sync::Context) was cancelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Its time ran out.
    Deadline,
    /// The program or a server is stopping.
    Shutdown,
    /// Its work is no longer wanted.
    Cancel,
    /// A reason in the caller's words.
    Custom(String),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Deadline => "deadline",
            Self::Shutdown => "shutdown",
            Self::Cancel => "cancel",
            Self::Custom(words) => words,
        })
    }
}

/// A [`Context`](crate::sync::Context) was cancelled before its work ended.
///
/// As an [`io::Error`] it is of kind [`TimedOut`](io::ErrorKind::TimedOut) after a deadline, and
/// otherwise `ECANCELED`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cancelled(pub Reason);

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Reason::Cancel => f.write_str("cancelled"),
            reason => write!(f, "cancelled: {reason}"),
        }
    }
}

impl Error for Cancelled {}

impl From<Cancelled> for io::Error {
    fn from(error: Cancelled) -> Self {
        match error.0 {
            Reason::Deadline => io::Error::new(io::ErrorKind::TimedOut, error),
            _ => io::Error::other(error),
        }
    }
}

/// The payload of an error that has a libuv code and words of its own.
#[derive(Debug)]
struct Coded {
    code: i32,
    message: String,
    source: Option<io::Error>,
}

impl fmt::Display for Coded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Coded {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_ref().map(|error| error as _)
    }
}

/// An error with its own words, which [`code_of`] maps to libuv's negative `code`.
pub(crate) fn coded(kind: io::ErrorKind, code: i32, message: impl Into<String>) -> io::Error {
    let message = message.into();
    io::Error::new(kind, Coded { code, message, source: None })
}

/// `error`, with what was being tried in its message. It keeps its kind and libuv's code, and has
/// the original as its source.
pub(crate) fn explained(error: io::Error, attempt: fmt::Arguments<'_>) -> io::Error {
    let code = code_of(&error).unwrap_or(libuv_sys2::uv_errno_t_UV_UNKNOWN);
    let message = format!("cannot {attempt}: {error}");
    io::Error::new(error.kind(), Coded { code, message, source: Some(error) })
}

/// An error with the kind, the code and the words of `error`, which cannot be cloned. If it has no
/// code, the copy's is `fallback`.
pub(crate) fn copy_of(error: &io::Error, fallback: i32) -> io::Error {
    match error.raw_os_error() {
        Some(errno) => io::Error::from_raw_os_error(errno),
        None => coded(error.kind(), code_of(error).unwrap_or(fallback), error.to_string()),
    }
}

pub(crate) fn invalid_input(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message.into())
}

pub(crate) fn closed(what: &str) -> io::Error {
    let message = format!("the {what} is closed");
    coded(io::ErrorKind::NotConnected, -libc::ECANCELED, message)
}

/// The negative libuv code that stands for `error`, if one does.
pub(crate) fn code_of(error: &io::Error) -> Option<i32> {
    if let Some(errno) = error.raw_os_error() {
        return errno.checked_neg();
    }
    if let Some(inner) = error.get_ref() {
        if let Some(coded) = inner.downcast_ref::<Coded>() {
            return Some(coded.code);
        }
        let is_cancelled = inner.is::<Cancelled>() && error.kind() != io::ErrorKind::TimedOut;
        if is_cancelled || inner.is::<Dropped>() || inner.is::<Stopped>() {
            return Some(-libc::ECANCELED);
        }
    }
    match error.kind() {
        io::ErrorKind::InvalidData => Some(-libc::EPROTO),
        io::ErrorKind::InvalidInput => Some(-libc::EINVAL),
        io::ErrorKind::OutOfMemory => Some(-libc::ENOMEM),
        io::ErrorKind::TimedOut => Some(-libc::ETIMEDOUT),
        io::ErrorKind::UnexpectedEof => Some(libuv_sys2::uv_errno_t_UV_EOF),
        io::ErrorKind::WouldBlock => Some(-libc::EAGAIN),
        _ => None,
    }
}
