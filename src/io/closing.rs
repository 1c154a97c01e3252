//! Ending a stream, so that its peer sees a clean end only if it got every byte.

use std::io;
use std::net::Shutdown;
use std::sync::Arc;

use socket2::SockRef;

use super::ByteStream;
use super::fault::Fault;
use super::linger::linger;
use super::outbox::{Aftermath, Outbox};
use super::stdio::Standard;
use super::stream::Core;
use crate::lock::lock;
use crate::sys::medium::Medium;
use crate::sys::{descriptor, socket};
use crate::task::{Task, spawn_inline};
use crate::uv::Code;
use crate::{fork, promise, waiters};

/// Ending.
impl ByteStream {
    /// Ends the writing side once everything before it is out, so that the peer reads the end of
    /// the stream. Reading goes on. Dropping the task stops nothing, and a second call is harmless.
    ///
    /// A pipe is closed to that end. A terminal or a file only refuses further writes.
    ///
    /// # Errors
    ///
    /// If an earlier write has failed, or the stream is closed.
    pub fn shutdown(&self) -> Task<io::Result<()>> {
        if let Err(error) = self.open_fd() {
            return Task::ready(Err(error));
        }
        self.core.stop_accepting(Fault::ShutDown);
        let core = Arc::clone(&self.core);
        let standard = self.core.standard.inspect(|standard| standard.flush_std());
        let is_repeat = std::mem::replace(&mut core.lock_outbox().is_shutting_down, true);
        let (promise, pending) = promise::pair();
        let shut_down = async move {
            // Each call wakes the earlier ones, so repeats that nobody awaits do not pile up.
            let end = |outbox: &mut Outbox| match outbox.is_flushed() {
                true => Some(Some(core.half_close(outbox))),
                false => (is_repeat && promise.is_ignored()).then_some(None),
            };
            let Some(outcome) = waiters::until(&core.outbox, end).await else { return };
            let mut silenced = Ok(());
            if !core.medium().is_socket() && descriptor::is_write_end_of_pipe(core.uv.fd()) {
                core.uv.release();
                silenced = standard.map_or(Ok(()), Standard::silence);
            }
            // So that the caller's drop is the last.
            drop(core);
            promise.resolve(silenced.and(outcome.map_err(Into::into)));
        };
        spawn_inline(shut_down).detach();
        Task::promised(pending)
    }

    /// Closes the stream for all its clones, without losing what was sent.
    ///
    /// Waiting reads, and later reads and writes, fail at once; bytes that the stream had already
    /// buffered can still be read. Writes that have begun go on, and the task ends when they are in
    /// the kernel. Then the stream half-closes, and discards input until the peer has ended its
    /// side or acknowledged everything; a peer that is still writing then gets 2 s more to read it.
    /// If a TCP peer acknowledges nothing for 30 s, the connection is reset instead, and if nobody
    /// is awaiting this task the [error hook](crate::set_error_hook) hears. Dropping the task stops
    /// none of this, and [`drain`](crate::drain) waits for all of it.
    ///
    /// A pipe, and a connection that others may [share](Self::share), as one from `from_std` may,
    /// is only flushed and closed. A pipe or a Unix socket cannot be reset, so it waits for its
    /// reader however long that takes; [`close_reset`](Self::close_reset) ends that.
    ///
    /// # Errors
    ///
    /// If a write has failed, or a TCP peer took nothing for 30 s.
    pub fn close(&self) -> Task<io::Result<()>> {
        if let Err(error) = fork::check() {
            return Task::ready(Err(error));
        }
        if !self.core.mark_closed() {
            return self.flush();
        }
        let (promise, pending) = promise::pair();
        linger(Arc::clone(&self.core), Some(promise));
        Task::promised(pending)
    }

    /// Closes the stream for all its clones and resets the connection. What has not been delivered
    /// is lost, and every waiting read and write fails. Bytes that the stream had already buffered
    /// can still be read.
    pub fn close_reset(&self) {
        if !fork::is_child() {
            self.core.mark_closed();
            self.core.fail(Fault::Closed);
            self.core.uv.release();
        }
    }

    /// For the last handle of a stream whose bytes no longer matter: closes it with no wait for the
    /// peer.
    #[cfg(feature = "http")]
    pub(crate) fn abandon(&self) {
        if !fork::is_child() && self.core.mark_closed() && !self.core.lock_outbox().is_flushed() {
            self.close_reset();
        }
    }

    /// Like [`close`](Self::close), but the peer sees a reset after the last byte. The standard
    /// streams stay open for the rest of the program.
    pub(super) fn close_as_failed(&self, why: &io::Error) {
        if !fork::is_child() && !self.is_standard() {
            let mut outbox = self.core.lock_outbox();
            outbox.hole.get_or_insert(Fault::from(why));
            if outbox.medium == Medium::Tcp {
                socket::reset_on_close(self.core.uv.fd());
            }
            drop(outbox);
            self.close().detach();
        }
    }
}

impl Core {
    /// For the last handle's destructor.
    pub(super) fn close_unattended(self: &Arc<Self>) {
        let peer_has_ended = lock(self.inbox()).end.is_some();
        let outbox = self.lock_outbox();
        let is_whole = outbox.is_flushed() && outbox.hole.is_none();
        drop(outbox);
        // No more input can come to turn a plain close into a reset, so the kernel does the rest.
        if !(peer_has_ended && is_whole) && self.mark_closed() {
            linger(Arc::clone(self), None);
        }
    }

    /// Fails waiting and later calls. Returns `false` if that was done before.
    fn mark_closed(self: &Arc<Self>) -> bool {
        let mut received = lock(self.inbox());
        let is_first = !std::mem::replace(&mut received.closed, true);
        let readers = received.readiness.waiters.take();
        let _unclaimed = std::mem::take(&mut received.arrivals);
        drop(received);
        readers.wake();
        self.stop_accepting(Fault::Closed);
        is_first
    }

    fn stop_accepting(self: &Arc<Self>, why: Fault) {
        let (mut outbox, mut after) = (self.lock_outbox(), Aftermath::default());
        outbox.refuse(why, &mut after);
        self.pump(outbox, after);
    }

    /// The outbox must be flushed.
    pub(super) fn half_close(&self, outbox: &mut Outbox) -> Result<(), Fault> {
        if let Some(fault) = outbox.hole {
            return Err(fault);
        }
        if !outbox.is_half_closed && outbox.medium.is_socket() {
            SockRef::from(&self.uv.fd()).shutdown(Shutdown::Write).map_err(|error| match error
                .kind()
            {
                io::ErrorKind::NotConnected => Fault::Code(Code::RESET),
                _ => Fault::from(&error),
            })?;
            outbox.is_half_closed = true;
        }
        Ok(())
    }
}
