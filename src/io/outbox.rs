//! The sending side's state: what is queued, who is writing, and who waits for what.
//!
//! Its methods run under a lock, so they gather what must be woken or dropped in an [`Aftermath`].

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::os::fd::BorrowedFd;
use std::task::Waker;

use bytes::Bytes;

use super::backlog::Backlog;
use super::fault::Fault;
use super::outgoing::Outgoing;
use super::sharing::Sharing;
use crate::config::settings;
use crate::hook;
use crate::promise::{self, Resolver};
use crate::runtime::budget;
use crate::sys::medium::Medium;
use crate::sys::socket::{self, SavedOptions};
use crate::task::spawn;
use crate::uv::Code;
use crate::waiters::{self, Waiters, Watched};

/// Above this many queued bytes, `feed` and `writable` wait.
pub(crate) const HIGH_WATER: usize = 64 << 10;

/// The most that one `uv_write` carries. The rest is written directly once the kernel has room
/// again, outside the loop's lock.
pub(super) const HAND_OVER: usize = 64 << 10;

/// The most that one direct write of queued bytes carries, so that it holds no thread for long.
const MOST_AT_ONCE: usize = 4 << 20;

/// What a queued send retains besides its bytes: its promise, and its place in the queue.
const SEND_OVERHEAD: usize = 128;

pub(super) type SendPromise = Resolver<io::Result<()>>;

type Congestion = Box<(Option<SavedOptions>, Outgoing)>;

/// Who may write to the descriptor.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Writer {
    /// Whoever holds the lock.
    #[default]
    Anyone,
    /// Nobody, until the write in flight ends.
    Libuv,
    /// The `write_all` whose turn is first.
    FirstTurn,
}

/// A `write_all`, which writes from its caller's buffer once the bytes before it are out.
pub(super) struct Turn {
    pub(super) id: u64,
    pub(super) position: u64,
    pub(super) waker: Option<Waker>,
}

#[derive(Default)]
pub(super) struct Outbox {
    pub(super) backlog: Backlog,
    /// Each send's promise, with the position at which it is done.
    pub(super) sends: VecDeque<(u64, SendPromise)>,
    pub(super) turns: VecDeque<Turn>,
    pub(super) writer: Writer,
    pub(super) medium: Medium,
    pub(super) sharing: Sharing,
    /// Why no more is accepted. What is queued still goes out.
    pub(super) refusal: Option<Fault>,
    /// Why the peer will not get every byte, and so must not see a clean end.
    pub(super) hole: Option<Fault>,
    /// Whether writing has failed, so that nothing more goes out.
    pub(super) is_dead: bool,
    pub(super) is_shutting_down: bool,
    pub(super) is_half_closed: bool,
    /// Whether the end of some thread's turn will flush the stream.
    pub(super) flush_is_due: bool,
    /// The promise of the latest write that failed, which tells whether anybody has heard of that.
    pub(super) unheard: Option<SendPromise>,
    /// Changes with each write past the backlog. Since the next waits for room, that shows
    /// progress.
    pub(super) attempts: u32,
    /// Present while the kernel is full and bytes wait.
    congestion: Option<Congestion>,
    waiters: Waiters,
}

impl Watched for Outbox {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.waiters
    }
}

/// What to do once the outbox is unlocked.
#[derive(Default)]
#[must_use = "waiters hang unless this is run"]
pub(super) struct Aftermath {
    wakers: Vec<Waker>,
    finished: Vec<(SendPromise, Result<(), Fault>)>,
    pub(super) spent: Vec<Bytes>,
    congestion: Option<Congestion>,
}

impl Aftermath {
    #[inline]
    pub(super) fn run(self) {
        if !(self.wakers.is_empty() && self.finished.is_empty() && self.spent.is_empty()) {
            self.run_some();
        }
    }

    fn run_some(mut self) {
        for (promise, outcome) in self.finished {
            promise.resolve(outcome.map_err(Into::into));
        }
        self.wakers.into_iter().for_each(waiters::wake);
        // Shared bytes may have an owner with a destructor, and this thread may be one that only
        // happens to drive the loop, while it holds a lock that the destructor wants.
        self.spent.retain(|chunk| !chunk.is_unique());
        if !self.spent.is_empty() {
            let spent = self.spent;
            spawn(async { spent.into_iter().for_each(|chunk| hook::contain(|| drop(chunk))) })
                .detach();
        }
    }
}

impl Outbox {
    pub(super) fn new(medium: Medium, sharing: Sharing) -> Self {
        Self { medium, sharing, ..Self::default() }
    }

    /// Whether everything accepted is in the kernel, or lost.
    #[inline]
    pub(super) fn is_flushed(&self) -> bool {
        self.is_dead
            || self.writer == Writer::Anyone && self.backlog.len() == 0 && self.turns.is_empty()
    }

    #[inline]
    pub(super) fn has_room(&self) -> bool {
        self.backlog.len() < HIGH_WATER
    }

    /// Unfinished writes, and futures that wait on the outbox.
    pub(super) fn waiting(&self) -> usize {
        self.sends.len() + self.turns.len() + self.waiters.len()
    }

    /// The end of a wait for room, if it has come.
    pub(super) fn room(&mut self) -> Option<Result<(), Fault>> {
        (self.refusal.is_some() || self.has_room()).then(|| self.admit())
    }

    /// Whether a new write is accepted.
    #[inline]
    pub(super) fn admit(&mut self) -> Result<(), Fault> {
        self.refusal.map_or(Ok(()), Err)
    }

    /// Like [`admit`](Self::admit), for a caller that gets the failure itself, so that no read need
    /// report it.
    #[inline]
    pub(super) fn admit_or_tell(&mut self) -> Result<(), Fault> {
        self.admit().inspect_err(|_| self.unheard = None)
    }

    /// Like [`admit`](Self::admit) for a write that does not wait for room, and so meets the limit.
    #[inline]
    pub(super) fn admit_within_limit(&mut self, after: &mut Aftermath) -> Result<(), Fault> {
        if let (Some(&(in_progress_end, _)), None) = (self.sends.front(), self.refusal) {
            let behind = (self.backlog.accepted - in_progress_end) as usize
                + (self.sends.len() - 1) * SEND_OVERHEAD;
            if behind >= settings().config.send_queue_limit {
                self.refuse(Fault::Code(Code::NO_BUFFER_SPACE), after);
                self.hole = self.refusal;
            }
        }
        self.admit()
    }

    /// Has `promise` resolved once the bytes that are queued now are in the kernel.
    pub(super) fn promise_queued(&mut self, promise: SendPromise) {
        let end = self.backlog.accepted;
        // Flushes that were given up on must not pile up.
        let is_twin_ignored =
            |(position, earlier): &mut (u64, SendPromise)| *position == end && earlier.is_ignored();
        self.sends.pop_back_if(is_twin_ignored);
        self.sends.push_back((end, promise));
    }

    pub(super) fn refuse(&mut self, why: Fault, after: &mut Aftermath) {
        if self.refusal.is_none() || why == Fault::Closed && self.hole.is_none() {
            self.refusal = Some(why);
        }
        self.wake_waiters(after);
    }

    /// Ends all writing, and every wait for it, with `fault`.
    pub(super) fn fail(&mut self, fault: Fault, fd: BorrowedFd<'_>, after: &mut Aftermath) {
        if std::mem::replace(&mut self.is_dead, true) {
            return;
        }
        if self.medium == Medium::Tcp {
            socket::reset_on_close(fd);
        }
        (self.refusal, self.hole) = (Some(fault), Some(fault));
        self.unheard = match self.sends.back() {
            Some((_, promise)) => Some(promise.clone()),
            // Fed bytes have no task, which is the same as one that was dropped.
            None => (self.backlog.len() > 0).then(|| promise::pair().0),
        };
        self.backlog.consume(self.backlog.len(), &mut after.spent);
        after.finished.extend(
            std::mem::take(&mut self.sends).into_iter().map(|(_, promise)| (promise, Err(fault))),
        );
        after
            .wakers
            .extend(std::mem::take(&mut self.turns).into_iter().filter_map(|turn| turn.waker));
        after.congestion = self.congestion.take();
        self.wake_waiters(after);
    }

    #[inline]
    pub(super) fn count_attempt(&mut self) {
        self.attempts = self.attempts.wrapping_add(1);
    }

    /// Writes what the kernel takes at once. A failure is the caller's to report.
    #[inline(always)]
    pub(super) fn write_now(
        &mut self,
        fd: BorrowedFd<'_>,
        parts: &[IoSlice<'_>],
        after: &mut Aftermath,
    ) -> Result<usize, Fault> {
        self.count_attempt();
        self.medium.write(fd, parts).inspect(|&count| budget::count_bytes(count)).map_err(|error| {
            let fault = Fault::from(&error);
            self.fail(fault, fd, after);
            fault
        })
    }

    /// Writes queued bytes until the next turn. Returns those that libuv must write.
    pub(super) fn advance(&mut self, fd: BorrowedFd<'_>, after: &mut Aftermath) -> Option<Bytes> {
        if self.writer != Writer::Anyone || self.is_dead {
            return None;
        }
        let barrier = self.turns.front().map_or(self.backlog.accepted, |turn| turn.position);
        let mut due = (barrier - self.backlog.written) as usize;
        if due > 0 {
            match self.backlog.show(due.min(MOST_AT_ONCE), |slices| self.medium.write(fd, slices)) {
                Ok(count) => {
                    due -= count;
                    self.count_written(count, after);
                }
                Err(error) => {
                    self.fail(Fault::from(&error), fd, after);
                    return None;
                }
            }
        }
        if due > 0 {
            self.begin_congestion(fd);
            self.writer = Writer::Libuv;
            return Some(self.backlog.share_front(due.min(HAND_OVER)));
        }
        if let Some(turn) = self.turns.front_mut() {
            self.writer = Writer::FirstTurn;
            after.wakers.extend(turn.waker.take());
        } else {
            self.end_congestion(fd, after);
            self.wake_waiters(after);
        }
        None
    }

    pub(super) fn count_written(&mut self, count: usize, after: &mut Aftermath) {
        self.backlog.consume(count, &mut after.spent);
        while let Some((_, promise)) =
            self.sends.pop_front_if(|(end, _)| *end <= self.backlog.written)
        {
            after.finished.push((promise, Ok(())));
        }
        if self.has_room() {
            self.wake_waiters(after);
        }
    }

    /// Until it ends, exit would cut the stream short, so closing the socket must reset it.
    pub(super) fn begin_congestion(&mut self, fd: BorrowedFd<'_>) {
        if self.congestion.is_none() {
            let is_ours = self.medium.is_socket() && !self.medium.is_foreign();
            let saved = is_ours.then(|| SavedOptions::begin_backlog(fd));
            self.congestion = Some(Box::new((saved, Outgoing::begin())));
        }
    }

    fn end_congestion(&mut self, fd: BorrowedFd<'_>, after: &mut Aftermath) {
        if let Some(congestion) = self.congestion.take() {
            congestion.0.iter().for_each(|saved| saved.restore(fd, self.hole.is_some()));
            after.congestion = Some(congestion);
            (self.sends, self.turns) = Default::default();
        }
    }

    #[inline]
    fn wake_waiters(&mut self, after: &mut Aftermath) {
        if !self.waiters.is_empty() {
            self.waiters.take().for_each(|waker| after.wakers.push(waker));
        }
    }
}
