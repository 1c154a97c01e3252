//! The process's standard streams.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};

use once_cell::sync::OnceCell;

use super::pipe::foreign_transport;
use super::{ByteStream, Sharing};
use crate::fork;
use crate::sys::{descriptor, sigpipe};

/// Standard input, whether it is a terminal, a pipe, a socket or a file. If it is closed, it is
/// empty.
///
/// Every call gives a clone of one stream. It reads only while somebody waits, so a read that has
/// timed out takes nothing from a child process and does not hold up exit. It has a buffer of its
/// own, apart from that of [`std::io::stdin`]. Once it has ended, as by Ctrl-D, it stays so.
///
/// # Panics
///
/// If descriptors have run out at the first call, or in a child forked after the runtime's first
/// use.
///
/// ```no_run
/// # uvtask::block_on(async {
/// let (input, output) = (uvtask::io::stdin(), uvtask::io::stdout());
/// while let Some(line) = input.read_line(4096).await? {
///     output.send(line.to_uppercase() + "\n").await?;
/// }
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[track_caller]
pub fn stdin() -> ByteStream {
    Standard::Input.stream()
}

/// Standard output. If it is closed, what is sent is discarded.
///
/// Every call gives a clone of one stream. The descriptor is never made non-blocking, so `println!`
/// works beside it, and comes after any send that has been awaited. Exit does not wait for a slow
/// reader: await the last send, [`flush`](ByteStream::flush) or [`drain`](crate::drain).
///
/// If it is a pipe, [`shutdown`](ByteStream::shutdown) closes it for the whole process, so that its
/// reader sees the end.
///
/// # Panics
///
/// As [`stdin`].
#[track_caller]
pub fn stdout() -> ByteStream {
    Standard::Output.stream()
}

/// Standard error, which is like [`stdout`].
///
/// # Panics
///
/// As [`stdin`].
#[track_caller]
pub fn stderr() -> ByteStream {
    Standard::Error.stream()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standard {
    Input,
    Output,
    Error,
}

impl Standard {
    pub(super) fn name(self) -> &'static str {
        ["stdin", "stdout", "stderr"][self as usize]
    }

    fn with_fd<T>(self, call: impl FnOnce(BorrowedFd<'_>) -> T) -> T {
        match self {
            Self::Input => call(io::stdin().as_fd()),
            Self::Output => call(io::stdout().as_fd()),
            Self::Error => call(io::stderr().as_fd()),
        }
    }

    #[track_caller]
    fn stream(self) -> ByteStream {
        static STREAMS: [OnceCell<ByteStream>; 3] = [const { OnceCell::new() }; 3];

        fork::assert_parent();
        let open = || {
            // This fills the number if it is closed.
            descriptor::open_null()?;
            let transport = self.with_fd(foreign_transport)?;
            io::Result::Ok(ByteStream::standing_for(Some(self), transport, Sharing::Shared))
        };
        match STREAMS[self as usize].get_or_try_init(open) {
            Ok(stream) => stream.clone(),
            Err(error) => panic!("cannot open {}: {error}", self.name()),
        }
    }

    /// Writes out what `print!` has buffered.
    pub(super) fn flush_std(self) {
        if let Self::Output = self {
            // A failure is that of the pipe, which the stream reports for its own bytes.
            let _ = sigpipe::suppress(|| io::stdout().flush());
        }
    }

    /// Closes the process's own copy, but keeps its number from going to another file.
    pub(super) fn silence(self) -> io::Result<()> {
        self.with_fd(descriptor::silence_standard)
    }
}
