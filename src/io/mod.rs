//! The byte stream behind every connection; pipes, the standard streams and terminals; and
//! readiness of other descriptors.

mod backlog;
pub(crate) mod buffer;
mod closing;
mod copy;
mod direct;
mod fault;
mod frame;
pub(crate) mod gate;
mod gather;
mod inbox;
mod into_bytes;
pub(crate) mod line;
mod linger;
mod options;
mod outbox;
pub(crate) mod outgoing;
mod pipe;
mod poll;
mod polled;
mod read;
mod readiness;
mod receiving;
mod sending;
pub(crate) mod sharing;
mod stdio;
mod stream;
mod tty;
mod turn;
mod write;

pub use copy::{copy, copy_bidirectional};
pub use into_bytes::IntoBytes;
pub(crate) use into_bytes::into_owned;
pub(crate) use outbox::HIGH_WATER;
pub use pipe::{fifo_reader, fifo_writer, pipe};
pub(crate) use pipe::{own_pipe, retry_while, unix_transport};
pub use poll::Poll;
pub(crate) use polled::{Polled, PolledStream, poll_request};
pub(crate) use read::ended_early;
pub(crate) use sharing::Sharing;
pub use stdio::{stderr, stdin, stdout};
pub use stream::ByteStream;
pub(crate) use stream::{Transport, describe_all, queued_by_each, transport};
pub use tty::{Tty, TtyMode, WindowSize};
