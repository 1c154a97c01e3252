//! Giving a stream's descriptor to another process.
//!
//! Closing a connection that is ours alone ends it for every duplicate. So when a descriptor is
//! passed on, the stream that it came from has to be found and told. A pipe is opened anew where it
//! can be, so that the two do not share flags.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use super::ByteStream;
use super::stream::Core;
use crate::error::invalid_input;
use crate::fork;
use crate::lock::lock;
use crate::sys::descriptor::{self, Identity};
use crate::sys::medium::Medium;

/// The streams whose descriptors a user has had, by their keys.
static EXPOSED: Mutex<BTreeMap<usize, (Identity, Weak<Core>)>> = Mutex::new(BTreeMap::new());

/// Whether other descriptors may refer to the same connection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Sharing {
    #[default]
    Exclusive,
    /// Closing must then neither half-close the connection nor take its input.
    Shared,
}

/// Sharing.
impl ByteStream {
    /// A duplicate of the descriptor, for another library or process. From then on closing this
    /// stream only flushes it, and leaves the connection to the duplicate.
    ///
    /// [`Command`](crate::process::Command) and
    /// [`send_handle`](crate::net::UnixStream::send_handle) do this by themselves. Bytes that this
    /// stream has buffered, as `read_line` may, stay with it.
    ///
    /// # Errors
    ///
    /// If the stream is closed, or descriptors have run out. A pipe may have to be flushed first.
    pub fn share(&self) -> io::Result<OwnedFd> {
        duplicate(self.open_fd()?, std::slice::from_ref(&self.core), false)
    }
}

impl Core {
    pub(super) fn expose(self: &Arc<Self>) {
        if self.is_exposed.load(Relaxed) || fork::is_child() {
            return;
        }
        if let Ok(identity) = Identity::of(self.uv.fd().as_raw_fd()) {
            let mut exposed = lock(&EXPOSED);
            exposed.insert(self.key, (identity, Arc::downgrade(self)));
            self.is_exposed.store(true, Relaxed);
        }
    }

    pub(super) fn end_exposure(&mut self) {
        if *self.is_exposed.get_mut() && !fork::is_child() {
            lock(&EXPOSED).remove(&self.key);
        }
    }

    /// Gives up the descriptor's flags: whoever gets it may make it blocking. A socket's calls can
    /// say not to wait, so it needs that only if it `must_block`.
    fn give_up(&self, must_block: bool) -> io::Result<()> {
        let (fd, medium) = (self.uv.fd(), self.medium());
        self.lock_outbox().sharing = Sharing::Shared;
        if medium.is_foreign() || medium.is_socket() && !must_block {
            return Ok(());
        }
        let foreign = Medium::foreign(fd)?;
        self.uv.open_now();
        let mut outbox = self.lock_outbox();
        // libuv's write would block the loop.
        if !medium.is_socket() && (outbox.is_dead || !outbox.is_flushed()) {
            return Err(invalid_input("the pipe has writes that are unfinished, or have failed"));
        }
        outbox.medium = foreign;
        drop(outbox);
        if !medium.is_socket() {
            lock(self.inbox()).medium = foreign;
        }
        descriptor::set_nonblocking(fd, false)
    }
}

fn streams_of(fd: BorrowedFd<'_>) -> io::Result<Vec<Arc<Core>>> {
    fork::check()?;
    let wanted = Identity::of(fd.as_raw_fd())?;
    let exposed = lock(&EXPOSED);
    Ok(exposed
        .values()
        .filter(|entry| entry.0 == wanted)
        .filter_map(|entry| entry.1.upgrade())
        .collect())
}

/// A duplicate for another process. If `fd` is a stream's, the stream is told.
pub(crate) fn pass_on(fd: BorrowedFd<'_>) -> io::Result<OwnedFd> {
    duplicate(fd, &streams_of(fd)?, false)
}

/// Like [`pass_on`], but a stream's is made blocking, as programs expect.
pub(crate) fn for_child(fd: impl AsFd) -> io::Result<OwnedFd> {
    let fd = fd.as_fd();
    duplicate(fd, &streams_of(fd)?, true)
}

fn duplicate(fd: BorrowedFd<'_>, streams: &[Arc<Core>], must_block: bool) -> io::Result<OwnedFd> {
    let has_our_flags = streams.iter().any(|core| !core.medium().is_foreign());
    if let Some(apart) = has_our_flags.then(|| descriptor::reopen(fd)).flatten() {
        return descriptor::set_nonblocking(apart.as_fd(), false).map(|()| apart);
    }
    let duplicate = fd.try_clone_to_owned()?;
    streams.iter().try_for_each(|core| core.give_up(must_block)).map(|()| duplicate)
}
