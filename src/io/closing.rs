//! Ending a stream, so that its peer sees a clean end only if it got every byte.

use std::future::poll_fn;
use std::io;
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use socket2::SockRef;

use super::ByteStream;
use super::buffer::Buffer;
use super::fault::Fault;
use super::outbox::{Aftermath, Outbox, SendPromise};
use super::outgoing::Outgoing;
use super::stream::{Core, Sharing};
use crate::lock::lock;
use crate::sys::socket;
use crate::task::{Task, spawn_inline};
use crate::time::sleep;
use crate::uv::Code;
use crate::waiters::{self, Watch};
use crate::{fork, promise};

/// A closed stream gives up on a peer that takes nothing for this long.
const PATIENCE: Duration = Duration::from_secs(30);

/// The kernel does not announce acknowledgements, so they are checked for, ever less often.
const FIRST_CHECK: Duration = Duration::from_millis(2);
const SLOWEST_CHECK: Duration = Duration::from_millis(250);

/// Ending.
impl ByteStream {
    /// Ends the writing side once everything before it is out, so that the peer reads the end of
    /// the stream. Reading goes on. Dropping the task stops nothing, and a second call is harmless.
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
        spawn_inline(async move {
            let end = |outbox: &mut Outbox| outbox.is_flushed().then(|| core.half_close(outbox));
            Ok(waiters::until(&core.outbox, end).await?)
        })
    }

    /// Closes the stream for all its clones, without losing what was sent.
    ///
    /// Waiting reads, and later calls, fail at once; bytes that the stream had already buffered can
    /// still be read. Writes that have begun go on, and the task ends when they are in the kernel.
    /// Then the stream half-closes, and discards input until the peer has ended its side or
    /// acknowledged everything. After 30 s without progress it resets the connection instead.
    /// Dropping the task stops none of this, and [`drain`](crate::drain) waits for all of it.
    ///
    /// A stream made with `from_std` may share its connection, so it is only flushed and closed.
    ///
    /// # Errors
    ///
    /// If a write has failed, or the peer took nothing for 30 s.
    pub fn close(&self) -> Task<io::Result<()>> {
        if let Err(error) = fork::check() {
            return Task::ready(Err(error));
        }
        if !self.core.mark_closed() {
            return self.flush();
        }
        let (promise, pending) = promise::pair();
        self.core.linger(Some(promise));
        Task::promised(pending)
    }

    /// Closes the stream for all its clones and resets the connection. What has not been delivered
    /// is lost, and every waiting read and write fails.
    pub fn close_reset(&self) {
        if !fork::is_child() {
            self.core.mark_closed();
            self.core.fail(Fault::Closed);
            self.core.uv.release();
        }
    }

    /// Like [`close`](Self::close), but the peer sees a reset after the last byte.
    pub(super) fn close_as_failed(&self, why: &io::Error) {
        if !fork::is_child() {
            let mut outbox = lock(&self.core.outbox);
            outbox.hole.get_or_insert(Fault::from(why));
            socket::reset_on_close(self.core.uv.fd(), true);
            drop(outbox);
            self.close().detach();
        }
    }
}

impl Core {
    /// For the last handle's destructor.
    pub(super) fn close_unattended(self: &Arc<Self>) {
        let peer_has_ended = lock(self.inbox()).end.is_some();
        let outbox = lock(&self.outbox);
        let is_whole = outbox.is_flushed() && outbox.hole.is_none();
        drop(outbox);
        // No more input can come to turn a plain close into a reset, so the kernel does the rest.
        if !(peer_has_ended && is_whole) && self.mark_closed() {
            self.linger(None);
        }
    }

    /// Fails waiting and later calls. Returns `false` if that was done before.
    fn mark_closed(self: &Arc<Self>) -> bool {
        let mut received = lock(self.inbox());
        let is_first = !std::mem::replace(&mut received.closed, true);
        let readers = received.readiness.waiters.take();
        drop(received);
        readers.wake();
        self.stop_accepting(Fault::Closed);
        is_first
    }

    fn stop_accepting(self: &Arc<Self>, why: Fault) {
        let (mut outbox, mut after) = (lock(&self.outbox), Aftermath::default());
        outbox.refuse(why, &mut after);
        self.pump(outbox, after);
    }

    /// The outbox must be flushed.
    fn half_close(&self, outbox: &mut Outbox) -> Result<(), Fault> {
        if let Some(fault) = outbox.hole {
            return Err(fault);
        }
        if !outbox.is_half_closed {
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

    /// Delivers what is left, and then frees the socket. `flushed` hears when all is in the kernel.
    fn linger(self: &Arc<Self>, flushed: Option<SendPromise>) {
        let (core, outgoing) = (Arc::clone(self), Outgoing::begin());
        let deliver = async move {
            let is_delivered = Lingering::new(&core, flushed).deliver().await;
            // Otherwise dropping `core` closes the socket, with fewer system calls.
            if !is_delivered || core.handles.load(Acquire) > 0 {
                core.uv.release();
            }
            drop((core, outgoing));
        };
        spawn_inline(deliver).detach();
    }
}

struct Lingering<'a> {
    core: &'a Core,
    input: Watch<'a, super::inbox::Received>,
    output: Watch<'a, Outbox>,
    promise: Option<SendPromise>,
    is_flushed: bool,
}

impl<'a> Lingering<'a> {
    fn new(core: &'a Core, promise: Option<SendPromise>) -> Self {
        let (input, output) = (Watch::new(core.inbox()), Watch::new(&core.outbox));
        Self { core, input, output, promise, is_flushed: false }
    }

    /// Ends when there is no reason left to keep the socket, and says whether all went well.
    async fn deliver(mut self) -> bool {
        let mut progress = (None, Instant::now());
        let mut pause = FIRST_CHECK;
        loop {
            let mut next_check = sleep(pause);
            let step = poll_fn(|cx| match self.poll_done(cx) {
                Poll::Pending => next_check.poll_deadline(cx).map(|()| None),
                done => done.map(Some),
            });
            if let Some(is_delivered) = step.await {
                return is_delivered;
            }
            let (fd, written) = (self.core.uv.fd(), lock(&self.core.outbox).backlog.written);
            let mark = Some((written, socket::unacknowledged(fd, false)));
            if socket::is_disconnected(fd) {
                return self.give_up(Code::RESET);
            } else if mark != progress.0 {
                progress = (mark, Instant::now());
            } else if progress.1.elapsed() >= PATIENCE {
                return self.give_up(Code::TIMED_OUT);
            }
            pause = (pause * 2).min(SLOWEST_CHECK);
        }
    }

    fn poll_done(&mut self, cx: &Context<'_>) -> Poll<bool> {
        let core = self.core;
        let is_exclusive = core.sharing == Sharing::Exclusive;
        if !self.is_flushed {
            let end = |outbox: &mut Outbox| {
                outbox.is_flushed().then(|| {
                    if is_exclusive {
                        core.half_close(outbox)
                    } else {
                        outbox.hole.map_or(Ok(()), Err)
                    }
                })
            };
            if let Poll::Ready(outcome) = self.output.poll(cx, end) {
                self.is_flushed = true;
                self.tell(outcome);
            }
        }
        let (is_dead, has_hole, is_half_closed) = {
            let outbox = lock(&core.outbox);
            (outbox.is_dead, outbox.hole.is_some(), outbox.is_half_closed)
        };
        if is_dead && self.is_flushed {
            return Poll::Ready(false);
        }
        let is_acknowledged =
            self.is_flushed && socket::unacknowledged(core.uv.fd(), is_half_closed) == 0;
        let peer_has_ended = is_exclusive && self.discard_input(cx, is_acknowledged);
        match is_acknowledged || self.is_flushed && peer_has_ended && !has_hole {
            true => Poll::Ready(!has_hole),
            false => Poll::Pending,
        }
    }

    /// Throws away one read's worth, since closing on unread input resets the connection, and a
    /// peer may not read until it has written. Says whether the input has ended.
    fn discard_input(&mut self, cx: &Context<'_>, is_last_look: bool) -> bool {
        let mut starts_watch = false;
        let has_ended = self.input.poll(cx, |received| {
            if received.end.is_none() {
                received.record(Buffer::default().fill(self.core.uv.fd()));
                // Go through the loop for the next, so that a flood cannot hold this thread.
                received.readiness.ready = false;
            }
            starts_watch =
                received.end.is_none() && !is_last_look && received.readiness.claim_watch();
            received.end.map(drop)
        });
        if starts_watch {
            self.core.uv.watch();
        }
        has_ended.is_ready()
    }

    fn give_up(&mut self, code: Code) -> bool {
        let is_delivered = self.is_flushed && self.core.sharing == Sharing::Shared;
        if !is_delivered {
            let fault = self.core.fail(Fault::Code(code));
            self.tell(Err(fault));
        }
        is_delivered
    }

    fn tell(&mut self, outcome: Result<(), Fault>) {
        if let Some(promise) = self.promise.take() {
            promise.resolve(outcome.map_err(Into::into));
        }
    }
}
