//! The byte stream behind every connection, and copying between streams.

mod backlog;
mod buffer;
mod closing;
mod copy;
mod fault;
mod frame;
pub(crate) mod gate;
mod gather;
mod inbox;
mod into_bytes;
mod linger;
mod outbox;
pub(crate) mod outgoing;
mod read;
mod readiness;
mod receiving;
mod sending;
mod stream;
mod turn;
mod write;

pub use copy::{copy, copy_bidirectional};
pub use into_bytes::IntoBytes;
pub use stream::ByteStream;
pub(crate) use stream::{Sharing, Transport, describe_all, queued_by_each, transport};
