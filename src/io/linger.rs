//! A closed stream's last job: seeing its bytes to the peer before the socket goes.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::buffer::Buffer;
use super::fault::Fault;
use super::inbox::Received;
use super::outbox::{Outbox, SendPromise};
use super::outgoing::Outgoing;
use super::sharing::Sharing;
use super::stream::Core;
use crate::hook::{self, Unhandled};
use crate::lock::lock;
use crate::sys::medium::Medium;
use crate::task::spawn_inline;
use crate::time::{Sleep, sleep};
use crate::uv::Code;
use crate::waiters::Watch;

/// A closed TCP stream gives up on a peer that acknowledges nothing for this long. No other kind
/// does: it cannot send a reset, so its reader would take the end for a clean one.
const PATIENCE: Duration = Duration::from_secs(30);

/// A peer that is still writing gets this long to read what it has acknowledged. Its next write
/// would fail, and many programs then stop reading.
const GRACE: Duration = Duration::from_secs(2);

/// The kernel does not announce acknowledgements, so they are checked for, ever less often.
pub(super) struct Checks(Duration);

impl Checks {
    pub(super) fn new() -> Self {
        Self(Duration::from_millis(1))
    }

    pub(super) fn next(&mut self) -> Sleep {
        self.0 = (self.0 * 2).min(Duration::from_millis(250));
        sleep(self.0)
    }
}

/// Delivers what is left, and then frees the socket. `flushed` hears when all is in the kernel.
pub(super) fn linger(core: Arc<Core>, flushed: Option<SendPromise>) {
    let outgoing = Outgoing::begin();
    let deliver = async move {
        let is_whole = Lingering::new(&core, flushed).deliver().await;
        // Otherwise dropping `core` closes the socket, with fewer system calls.
        if !is_whole || core.handles.load(Acquire) > 0 {
            core.never_block_on_close();
            core.uv.release();
        }
        drop((core, outgoing));
    };
    spawn_inline(deliver).detach();
}

struct Lingering<'a> {
    core: &'a Core,
    medium: Medium,
    input: Watch<'a, Received>,
    output: Watch<'a, Outbox>,
    promise: Option<SendPromise>,
    is_flushed: bool,
    /// Whether the peer has sent something that nobody will read.
    is_peer_writing: bool,
    acknowledged_at: Option<Instant>,
}

impl<'a> Lingering<'a> {
    fn new(core: &'a Core, promise: Option<SendPromise>) -> Self {
        Self {
            core,
            medium: core.medium(),
            input: Watch::new(core.inbox()),
            output: Watch::new(&core.outbox),
            promise,
            is_flushed: false,
            is_peer_writing: core.uv.promise().has_unread(),
            acknowledged_at: None,
        }
    }

    /// Ends when there is no reason left to keep the socket, and says whether all went well.
    async fn deliver(mut self) -> bool {
        let mut progress = (None, Instant::now());
        let mut checks = Checks::new();
        loop {
            let mut next_check = checks.next();
            let step = poll_fn(|cx| match self.poll_done(cx) {
                Poll::Pending => next_check.poll_deadline(cx).map(|()| None),
                done => done.map(Some),
            });
            if let Some(is_whole) = step.await {
                return is_whole;
            }
            let fd = self.core.uv.fd();
            let written = {
                let outbox = self.core.lock_outbox();
                (outbox.backlog.written, outbox.attempts)
            };
            let mark = Some((written, self.medium.unacknowledged(fd, false)));
            if self.medium.is_disconnected(fd) {
                return self.give_up(Code::RESET);
            } else if mark != progress.0 {
                progress = (mark, Instant::now());
            } else if progress.1.elapsed() >= PATIENCE && self.medium == Medium::Tcp {
                return self.give_up(Code::TIMED_OUT);
            }
        }
    }

    fn poll_done(&mut self, cx: &Context<'_>) -> Poll<bool> {
        let core = self.core;
        let is_exclusive = core.lock_outbox().sharing == Sharing::Exclusive;
        if !self.is_flushed {
            let end = |outbox: &mut Outbox| match is_exclusive {
                _ if !outbox.is_flushed() => None,
                true => Some(core.half_close(outbox)),
                false => Some(outbox.hole.map_or(Ok(()), Err)),
            };
            if let Poll::Ready(outcome) = self.output.poll(cx, end) {
                self.is_flushed = true;
                self.tell(outcome);
            }
        }
        let (is_dead, has_hole, is_half_closed) = {
            let outbox = core.lock_outbox();
            (outbox.is_dead, outbox.hole.is_some(), outbox.is_half_closed)
        };
        if is_dead && self.is_flushed {
            return Poll::Ready(false);
        }
        if self.is_flushed && self.medium.unacknowledged(core.uv.fd(), is_half_closed) == 0 {
            self.acknowledged_at.get_or_insert_with(Instant::now);
        }
        let peer_has_ended = is_exclusive && self.discard_input(cx);
        let may_go = match self.acknowledged_at {
            Some(_) if has_hole || !is_exclusive || !self.is_peer_writing => true,
            Some(time) => peer_has_ended || time.elapsed() >= GRACE,
            None => self.is_flushed && peer_has_ended && !has_hole,
        };
        if may_go {
            return Poll::Ready(!has_hole);
        }
        if is_exclusive && !peer_has_ended && lock(core.inbox()).readiness.claim_watch() {
            core.uv.watch();
        }
        Poll::Pending
    }

    /// Throws away one read's worth, since closing on unread input resets the connection, and a
    /// peer may not read until it has written. Says whether the input has ended.
    fn discard_input(&mut self, cx: &Context<'_>) -> bool {
        let has_ended = self.input.poll(cx, |received| {
            if received.end.is_none() {
                let (fd, arrivals) = (self.core.uv.fd(), &mut Default::default());
                let outcome =
                    Buffer::default().fill(|bytes| self.medium.read_appending(fd, bytes, arrivals));
                self.is_peer_writing |= received.record(outcome) > 0;
                // Go through the loop for the next, so that a flood cannot hold this thread.
                received.readiness.ready = false;
            }
            received.end.map(drop)
        });
        has_ended.is_ready()
    }

    fn give_up(&mut self, code: Code) -> bool {
        if self.is_flushed && self.core.lock_outbox().sharing == Sharing::Shared {
            return true;
        }
        let fault = self.core.fail(Fault::Code(code));
        let is_awaited = self.promise.as_ref().is_some_and(|promise| !promise.is_ignored());
        if code == Code::TIMED_OUT && !is_awaited {
            let message = format!("its peer acknowledged nothing for {PATIENCE:?}");
            hook::report(Unhandled::Undelivered(io::Error::new(io::ErrorKind::TimedOut, message)));
        }
        self.tell(Err(fault));
        false
    }

    fn tell(&mut self, outcome: Result<(), Fault>) {
        if let Some(promise) = self.promise.take() {
            promise.resolve(outcome.map_err(Into::into));
        }
    }
}
