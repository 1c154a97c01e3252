//! Giving a stream's descriptor to another process.
//!
//! Closing a connection that is ours alone ends it for every duplicate. So when a descriptor is passed
//! on, the stream that it came from has to be found and told.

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
    /// A duplicate of the descriptor, for another library or process. From then on closing this stream
    /// only flushes it, and leaves the connection to the duplicate.
    ///
    /// [`Command`](crate::process::Command) and [`send_handle`](crate::net::UnixStream::send_handle) do
    /// this by themselves. Bytes that this stream has buffered, as `read_line` may, stay with it.
    ///
    /// # Errors
    ///
    /// If the stream is closed, or descriptors have run out.
    pub fn share(&self) -> io::Result<OwnedFd> {
        let duplicate = self.open_fd()?.try_clone_to_owned()?;
        self.core.mark_shared();
        Ok(duplicate)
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

    /// Whoever else has it may make it blocking.
    fn mark_shared(&self) {
        let mut outbox = self.lock_outbox();
        outbox.sharing = Sharing::Shared;
        if outbox.medium == Medium::Pipe {
            outbox.medium = Medium::ForeignPipe;
            drop(outbox);
            lock(self.inbox()).medium = Medium::ForeignPipe;
        }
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

/// Tells the stream that `fd` belongs to, if there is one, that it is being passed on.
pub(crate) fn pass_on(fd: BorrowedFd<'_>) -> io::Result<()> {
    streams_of(fd)?.iter().for_each(|core| core.mark_shared());
    Ok(())
}

/// A duplicate for a child process. A stream's is made blocking, as programs expect.
pub(crate) fn for_child(fd: impl AsFd) -> io::Result<OwnedFd> {
    let fd = fd.as_fd();
    for core in streams_of(fd)?.iter().filter(|core| !core.medium().is_foreign()) {
        let was_pipe = core.medium() == Medium::Pipe;
        core.mark_shared();
        // libuv's write would block the loop.
        if was_pipe && !core.lock_outbox().is_flushed() {
            return Err(invalid_input(
                "the pipe has bytes queued; flush it before a child gets it",
            ));
        }
        descriptor::set_nonblocking(core.uv.fd(), false)?;
    }
    fd.try_clone_to_owned()
}
