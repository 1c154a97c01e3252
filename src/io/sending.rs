//! Moves a stream's queued bytes into the kernel: directly while it has room, and through one
//! `uv_write` at a time when it has not.

use std::io::{self, IoSlice};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Wake, Waker};

use bytes::Bytes;

use super::fault::Fault;
use super::inbox::End;
use super::outbox::{Aftermath, HIGH_WATER, Outbox, Writer};
use super::stream::Core;
use crate::atomic::MutexGuard;
use crate::config::settings;
use crate::lock::lock;
use crate::promise::Pending;
use crate::runtime::{blocking, turn_end};
use crate::sys::medium;
use crate::task::{Task, spawn_inline};
use crate::uv::Code;
use crate::{fork, promise};

/// Bytes that go out as one unit.
#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    pub(super) parts: &'a [IoSlice<'a>],
    /// Each part's owner, if they have owners and so need not be copied.
    pub(super) owners: &'a [Bytes],
    /// Whether an owner may keep more memory alive than its length.
    pub(super) may_be_slices: bool,
}

impl Core {
    /// Locks the outbox, with everything that has been fed in its backlog.
    #[inline]
    pub(super) fn lock_outbox(&self) -> MutexGuard<'_, Outbox> {
        let mut outbox = lock(&self.outbox);
        if self.has_fed.load(Relaxed) {
            self.has_fed.store(false, Relaxed);
            outbox.backlog.push_gathered(self.gather.take());
        }
        outbox
    }

    /// Unlocks the outbox, and then does what its changes call for.
    #[inline]
    pub(super) fn unlock(&self, outbox: MutexGuard<'_, Outbox>, after: Aftermath) {
        if outbox.unheard.is_some() {
            self.has_failed_send.store(true, Relaxed);
        }
        drop(outbox);
        after.run();
    }

    /// Sends what can be sent, and unlocks the outbox.
    pub(super) fn pump(self: &Arc<Self>, mut outbox: MutexGuard<'_, Outbox>, mut after: Aftermath) {
        let rest = outbox.advance(self.uv.fd(), &mut after);
        self.unlock(outbox, after);
        if let Some(bytes) = rest {
            spawn_inline(Arc::clone(self).write_through_libuv(bytes)).detach();
        }
    }

    /// Writes all of `bytes`. A descriptor that may block cannot be left to the loop.
    pub(super) fn write_when_possible(self: &Arc<Self>, bytes: Bytes) -> Pending<Result<(), Code>> {
        if !self.medium().is_foreign() {
            return self.uv.write(bytes);
        }
        let ((promise, pending), core) = (promise::pair(), Arc::clone(self));
        let started = blocking::errands::run(promise, move |promise| {
            let written = medium::write_all_blocking(core.uv.fd(), &bytes);
            drop((core, bytes));
            promise.resolve(written.map_err(|error| Code::of(&error)));
        });
        if let Err((promise, error)) = started {
            promise.resolve(Err(Code::of(&error)));
        }
        pending
    }

    fn write_through_libuv(
        self: Arc<Self>,
        bytes: Bytes,
    ) -> impl Future<Output = ()> + Send + 'static {
        let count = bytes.len();
        let write = self.write_when_possible(bytes.clone());
        async move {
            let outcome = write.await;
            let (mut outbox, mut after) = (self.lock_outbox(), Aftermath::default());
            outbox.writer = Writer::Anyone;
            // While the backlog has these bytes too, dropping them runs no user code.
            after.spent.extend(Some(bytes).filter(|_| outbox.is_dead));
            match outcome {
                _ if outbox.is_dead => {}
                Ok(()) => outbox.count_written(count, &mut after),
                Err(code) => outbox.fail(Fault::Code(code), self.uv.fd(), &mut after),
            }
            self.pump(outbox, after);
        }
    }

    #[inline]
    pub(super) fn send(self: &Arc<Self>, message: Message<'_>) -> Task<io::Result<()>> {
        if let Err(error) = fork::check() {
            return Task::ready(Err(error));
        }
        let (mut outbox, mut after) = (self.lock_outbox(), Aftermath::default());
        let queued = outbox
            .admit_within_limit(&mut after)
            .and_then(|()| self.queue(&mut outbox, message, &mut after));
        let Err(fault) = queued else { return self.finish_queued(outbox, after) };
        let (promise, pending) = promise::pair();
        promise.resolve(Err(fault.into()));
        outbox.unheard = Some(promise);
        self.unlock(outbox, after);
        Task::promised(pending)
    }

    pub(super) fn flush(self: &Arc<Self>) -> Task<io::Result<()>> {
        if let Err(error) = fork::check() {
            return Task::ready(Err(error));
        }
        let mut outbox = self.lock_outbox();
        match outbox.hole {
            Some(fault) => {
                outbox.unheard = None;
                Task::ready(Err(fault.into()))
            }
            None => self.finish_queued(outbox, Aftermath::default()),
        }
    }

    /// A task for the bytes that are queued now.
    #[inline]
    pub(super) fn finish_queued(
        self: &Arc<Self>,
        mut outbox: MutexGuard<'_, Outbox>,
        after: Aftermath,
    ) -> Task<io::Result<()>> {
        if outbox.backlog.len() == 0 {
            drop(outbox);
            return Task::done_at_once(Ok(()));
        }
        let (promise, pending) = promise::pair();
        outbox.promise_queued(promise);
        self.pump(outbox, after);
        Task::promised(pending)
    }

    /// Writes `message` at once if nothing is before it, and queues what is left.
    #[inline(always)]
    pub(super) fn queue(
        &self,
        outbox: &mut Outbox,
        message: Message<'_>,
        after: &mut Aftermath,
    ) -> Result<(), Fault> {
        let goes_first = outbox.is_flushed();
        let mut written = match goes_first && message.parts.iter().any(|part| !part.is_empty()) {
            true => outbox.write_now(self.uv.fd(), message.parts, after)?,
            false => 0,
        };
        for (index, part) in message.parts.iter().enumerate() {
            let rest = part.get(written..).unwrap_or_default();
            written = written.saturating_sub(part.len());
            if !rest.is_empty() {
                // What fills the queue by itself has nothing after it, so it cannot add up.
                let may_share = goes_first
                    || !message.may_be_slices
                    || rest.len() >= settings().config.send_queue_limit;
                outbox.backlog.push(rest, message.owners.get(index).filter(|_| may_share));
            }
        }
        Ok(())
    }

    /// Starts gathering with `data`, to go out when this thread has run its ready tasks.
    pub(super) fn begin_run(self: &Arc<Self>, mut outbox: MutexGuard<'_, Outbox>, data: &[u8]) {
        self.gather.open(data, HIGH_WATER - outbox.backlog.len());
        self.has_fed.store(true, Relaxed);
        if !std::mem::replace(&mut outbox.flush_is_due, true) {
            drop(outbox);
            turn_end::defer(Waker::from(Arc::clone(self)));
        }
    }

    /// Under another executor, a read that has to wait is the best sign that a batch is complete.
    /// Our own threads do better to flush all their streams together, which wakes peers less often.
    #[inline]
    pub(super) fn flush_fed_if_turns_are_unseen(self: &Arc<Self>) {
        if self.has_fed.load(Relaxed) && !turn_end::is_seen() {
            self.pump(self.lock_outbox(), Aftermath::default());
        }
    }

    /// Ends all writing with `fault`, and gives the stream's first failure.
    #[cold]
    pub(super) fn fail(&self, fault: Fault) -> Fault {
        let (mut outbox, mut after) = (self.lock_outbox(), Aftermath::default());
        outbox.fail(fault, self.uv.fd(), &mut after);
        let first = outbox.hole.unwrap_or(fault);
        self.unlock(outbox, after);
        first
    }

    /// Gives a reader, once, the failure of a send that nobody awaited.
    #[cold]
    pub(super) fn report_unheard_failure(&self) -> io::Result<()> {
        let mut outbox = self.lock_outbox();
        match (outbox.unheard.take_if(|promise| promise.is_ignored()), outbox.refusal) {
            (Some(_), Some(fault)) => Err(fault.into()),
            _ => Ok(()),
        }
    }

    /// Judges a read of 0. The kernel gives out a reset once, so a write may have taken it.
    #[cold]
    pub(super) fn verify_end(&self) -> End {
        let outbox = self.lock_outbox();
        match outbox.hole {
            // A write gets EPIPE only after the peer has ended its side cleanly.
            Some(Fault::Code(Code::BROKEN_PIPE)) => End::Clean,
            Some(fault @ Fault::Code(_)) if outbox.is_dead => End::Failed(fault),
            // libuv may have the error in hand, or have had it for a write that was abandoned.
            _ if (outbox.writer != Writer::Anyone || outbox.is_dead)
                && outbox.medium.is_disconnected(self.uv.fd()) =>
            {
                End::Failed(Fault::Code(Code::RESET))
            }
            _ => End::Clean,
        }
    }
}

/// The end of the turn in which the stream was fed.
impl Wake for Core {
    fn wake(self: Arc<Self>) {
        let mut outbox = self.lock_outbox();
        outbox.flush_is_due = false;
        self.pump(outbox, Aftermath::default());
    }
}
