//! [`ByteStream`], the handle, and the state that its clones share.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use super::fault::Fault;
use super::gather::Gather;
use super::inbox::{End, Inbox, Received};
use super::outbox::Outbox;
use super::outgoing::STREAMS;
use super::sharing::Sharing;
use super::stdio::Standard;
use crate::lock::lock;
use crate::registry::HandleInfo;
use crate::sys::medium::Medium;
use crate::sys::{descriptor, socket};
use crate::{fork, runtime, uv};

/// A stream of bytes: a pipe, a standard stream, or what [`TcpStream`](crate::net::TcpStream),
/// [`UnixStream`](crate::net::UnixStream) and [`Tty`](super::Tty) dereference to.
///
/// Clones share the stream, and every method takes `&self`, so tasks can read and write at once
/// with no splitting. Dropping the last clone does what [`close`](Self::close) does.
pub struct ByteStream {
    pub(super) core: Arc<Core>,
}

/// A descriptor as libuv has it, before it is a [`ByteStream`].
pub(crate) type Transport = uv::Stream<Inbox>;

pub(crate) fn transport(socket: OwnedFd) -> io::Result<Transport> {
    Ok(Transport::tcp(runtime::event_loop()?, socket, Inbox::new(Medium::Tcp)))
}

/// Outlives the handles for as long as it has bytes to deliver.
///
/// The inbox and the outbox are never locked together, and neither is held across a call that
/// submits to the loop.
pub(super) struct Core {
    pub(super) uv: Transport,
    /// Lock it with [`Core::lock_outbox`], except to wait on it.
    pub(super) outbox: Mutex<Outbox>,
    pub(super) gather: Gather,
    pub(super) handles: AtomicU32,
    pub(super) standard: Option<Standard>,
    /// Whether a user has had its descriptor.
    pub(super) is_exposed: AtomicBool,
    /// Whether `gather` has a run. Changed only under the outbox's lock.
    pub(super) has_fed: AtomicBool,
    /// Saves readers a look at the outbox.
    pub(super) has_failed_send: AtomicBool,
    pub(super) key: usize,
}

impl Drop for Core {
    fn drop(&mut self) {
        self.end_exposure();
        STREAMS.remove(self.key);
        if !fork::is_child() {
            self.never_block_on_close();
        }
    }
}

impl Core {
    pub(super) fn never_block_on_close(&self) {
        if matches!(self.medium(), Medium::Tcp | Medium::ForeignSocket) {
            socket::never_block_on_close(self.uv.fd());
        }
    }

    pub(super) fn medium(&self) -> Medium {
        lock(&self.outbox).medium
    }

    #[inline]
    pub(super) fn inbox(&self) -> &Mutex<Received> {
        &self.uv.promise().received
    }
}

/// Each stream's queued bytes, with no system call.
pub(crate) fn queued_by_each() -> impl Iterator<Item = usize> {
    STREAMS.each().map(|core| core.lock_outbox().backlog.len())
}

/// What `dump` says of the streams.
pub(crate) fn describe_all() -> impl Iterator<Item = HandleInfo> {
    STREAMS.each().map(|core| {
        let outbox = core.lock_outbox();
        let (queued_bytes, waiting_writers) = (outbox.backlog.len(), outbox.waiting());
        let (is_flushed, has_failed) = (outbox.is_flushed(), outbox.hole.is_some());
        drop(outbox);
        let mut received = lock(core.inbox());
        let _unless_being_parsed = core.uv.promise().reclaim(&mut received);
        let state = match received.end {
            _ if received.closed && is_flushed && core.handles.load(Ordering::Relaxed) > 0 => {
                "closed"
            }
            _ if received.closed => "closing",
            _ if has_failed => "failed",
            Some(End::Failed(_)) => "failed",
            _ if received.end.is_some() || socket::has_peer_ended(core.uv.fd()) => "peer ended",
            _ => "open",
        };
        let (unread_bytes, waiting_readers) =
            (received.buffer.len(), received.readiness.waiters.len());
        let kind = core.standard.map_or(received.medium.name(), Standard::name);
        drop(received);
        let info = HandleInfo::new(kind, state, Some(core.uv.fd()));
        HandleInfo { queued_bytes, unread_bytes, waiting_readers, waiting_writers, ..info }
    })
}

impl ByteStream {
    pub(crate) fn new(uv: Transport, sharing: Sharing) -> Self {
        Self::standing_for(None, uv, sharing)
    }

    pub(super) fn standing_for(
        standard: Option<Standard>,
        uv: Transport,
        sharing: Sharing,
    ) -> Self {
        let medium = lock(&uv.promise().received).medium;
        let core = STREAMS.add(|key| Core {
            uv,
            outbox: Mutex::new(Outbox::new(medium, sharing)),
            gather: Gather::new(),
            handles: AtomicU32::new(1),
            standard,
            is_exposed: AtomicBool::new(false),
            has_fed: AtomicBool::new(false),
            has_failed_send: AtomicBool::new(false),
            key,
        });
        Self { core }
    }

    /// The descriptor, for a query or an option, unless the stream is closed.
    pub(crate) fn open_fd(&self) -> io::Result<BorrowedFd<'_>> {
        fork::check()?;
        if lock(self.core.inbox()).closed {
            Err(Fault::Closed.into())
        } else {
            Ok(self.core.uv.fd())
        }
    }

    /// Whether it is for reading, and whether for writing.
    pub(crate) fn directions(&self) -> (bool, bool) {
        match self.core.standard {
            Some(standard) => (standard == Standard::Input, standard != Standard::Input),
            None if fork::is_child() || self.core.medium().is_socket() => (true, true),
            None => descriptor::directions(self.core.uv.fd()),
        }
    }

    pub(crate) fn is_standard(&self) -> bool {
        self.core.standard.is_some()
    }

    /// Its number, for a message.
    pub(crate) fn number(&self) -> RawFd {
        self.core.uv.fd().as_raw_fd()
    }
}

impl Clone for ByteStream {
    fn clone(&self) -> Self {
        self.core.handles.fetch_add(1, Ordering::Relaxed);
        Self { core: Arc::clone(&self.core) }
    }
}

impl Drop for ByteStream {
    fn drop(&mut self) {
        if self.core.handles.fetch_sub(1, Ordering::AcqRel) == 1 && !fork::is_child() {
            self.core.close_unattended();
        }
    }
}

/// The number stays valid until the last clone is dropped, but after [`ByteStream::close`] it comes
/// to stand for `/dev/null`. For a duplicate that outlives the stream, use [`ByteStream::share`].
impl AsFd for ByteStream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.core.expose();
        self.core.uv.fd()
    }
}

impl AsRawFd for ByteStream {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl fmt::Debug for ByteStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ByteStream")
            .field("fd", &self.number())
            .field("queued_bytes", &self.queued_bytes())
            .finish()
    }
}
