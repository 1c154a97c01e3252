//! [`ByteStream`], the handle, and the state that its clones share.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use super::fault::Fault;
use super::gather::Gather;
use super::inbox::{Inbox, Received};
use super::outbox::Outbox;
use super::outgoing::Listing;
use crate::lock::lock;
use crate::sys::socket;
use crate::{fork, runtime, uv};

/// A two-way stream of bytes. [`TcpStream`](crate::net::TcpStream) dereferences to it.
///
/// Clones share the stream, and every method takes `&self`, so tasks can read and write at once
/// with no splitting. Dropping the last clone does what [`close`](Self::close) does.
pub struct ByteStream {
    pub(super) core: Arc<Core>,
}

/// A socket as libuv has it, before it is a [`ByteStream`].
pub(crate) type Transport = uv::Stream<Inbox>;

pub(crate) fn transport(socket: OwnedFd) -> io::Result<Transport> {
    Ok(Transport::tcp(runtime::event_loop()?, socket, Inbox::new()))
}

/// Whether other descriptors may refer to the same connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sharing {
    Exclusive,
    /// Closing must then neither half-close the connection nor take its input.
    Shared,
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
    pub(super) handles: AtomicUsize,
    pub(super) sharing: Sharing,
    /// Whether `gather` has a run. Changed only under the outbox's lock.
    pub(super) has_fed: AtomicBool,
    /// Saves readers a look at the outbox.
    pub(super) has_failed_send: AtomicBool,
    _listing: Listing,
}

impl Drop for Core {
    fn drop(&mut self) {
        if !fork::is_child() {
            socket::never_block_on_close(self.uv.fd());
        }
    }
}

impl Core {
    #[inline]
    pub(super) fn inbox(&self) -> &Mutex<Received> {
        &self.uv.promise().received
    }
}

impl ByteStream {
    pub(crate) fn new(uv: Transport, sharing: Sharing) -> Self {
        let core = Arc::new_cyclic(|core| Core {
            uv,
            outbox: Mutex::default(),
            gather: Gather::new(),
            handles: AtomicUsize::new(1),
            sharing,
            has_fed: AtomicBool::new(false),
            has_failed_send: AtomicBool::new(false),
            _listing: Listing::new(core),
        });
        Self { core }
    }

    /// The descriptor, for a query or an option, unless the stream is closed.
    pub(crate) fn open_fd(&self) -> io::Result<BorrowedFd<'_>> {
        fork::check()?;
        if lock(self.core.inbox()).closed { Err(Fault::Closed.into()) } else { Ok(self.as_fd()) }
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
/// to stand for `/dev/null`.
impl AsFd for ByteStream {
    fn as_fd(&self) -> BorrowedFd<'_> {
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
            .field("fd", &self.as_raw_fd())
            .field("queued_bytes", &self.queued_bytes())
            .finish()
    }
}
