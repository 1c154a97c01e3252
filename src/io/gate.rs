//! A descriptor on which each call is whole, such as a listener or a UDP socket: try the call, and
//! if it would block, wait for libuv to say when.

use std::future::poll_fn;
use std::io;
use std::ops::Deref;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};
use std::task::ready;

use super::readiness::Readiness;
use crate::error::closed;
use crate::lock::lock;
use crate::registry::{HandleInfo, Registry};
use crate::runtime::{self, budget, choice};
use crate::uv::{self, Code, ForReading, Held, Interest, Source};
use crate::waiters::{Waiters, Watch, Watched};
use crate::{fork, sys};

/// A burst after a trickle is noticed within this many turns of the loop.
const PROBE_GAP: u8 = 4;

/// Its owner calls [`close`](Self::close). Dropping it closes the file only a little later, and a
/// `dump` may be the one to drop it.
pub(crate) struct Gate<S: Source>(uv::Watcher<S, Promise>);

/// What libuv resolves when the descriptor is ready.
struct Promise(Mutex<State>);

impl Promise {
    fn new(kind: &'static str, is_foreign: bool) -> Self {
        Self(Mutex::new(State {
            readiness: Readiness::new(),
            end: None,
            is_just_reported: false,
            lone_arrivals: 0,
            is_foreign,
            kind,
        }))
    }
}

struct State {
    readiness: Readiness,
    /// Why it can no longer be used.
    end: Option<Code>,
    /// Whether no call has been tried since libuv's last report.
    is_just_reported: bool,
    /// How many items in a row have each needed a report of their own.
    lone_arrivals: u8,
    /// Whether the descriptor is somebody else's, so that nothing may be taken from it.
    is_foreign: bool,
    /// What to call it in errors and dumps.
    kind: &'static str,
}

impl Watched for State {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.readiness.waiters
    }
}

impl uv::Readable for Promise {
    fn resolve(&self, _fd: BorrowedFd<'_>, event: Result<(), Code>, held: &Held) -> Interest {
        let mut state = lock(&self.0);
        state.end = state.end.or(event.err());
        state.is_just_reported = true;
        state.lone_arrivals =
            if state.readiness.ready { 0 } else { state.lone_arrivals.wrapping_add(1) };
        state.readiness.report(held)
    }
}

impl State {
    fn check_open(&self) -> io::Result<()> {
        match self.end {
            None => Ok(()),
            Some(Code::CANCELLED) => Err(closed(self.kind)),
            Some(code) => Err(code.into()),
        }
    }

    /// The lock keeps `close` from returning while `call` is under way.
    #[inline]
    fn attempt<T>(
        &mut self,
        fd: BorrowedFd<'_>,
        call: impl FnOnce(BorrowedFd<'_>) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        self.check_open()?;
        let was_just_reported = std::mem::take(&mut self.is_just_reported);
        match call(fd) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                if was_just_reported && !self.is_foreign {
                    sys::socket::discard_error_queue(fd);
                    if sys::socket::is_shut_down(fd) {
                        return Err(io::Error::from_raw_os_error(libc::ESHUTDOWN));
                    }
                }
                self.readiness.ready = false;
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// While items come one at a time, the call that would find no second one is mostly left out. A
    /// wait that has a rival, such as a timeout, makes it: it must not lose while an item is there.
    fn may_skip_probe(&self) -> bool {
        self.lone_arrivals > PROBE_GAP
            && !self.lone_arrivals.is_multiple_of(PROBE_GAP)
            && !self.is_just_reported
            && !choice::is_rivalled()
    }
}

impl<S: Source> Gate<S> {
    pub(crate) fn new(fd: OwnedFd, kind: &'static str) -> io::Result<Self> {
        Ok(Self(uv::Watcher::new(runtime::event_loop()?, fd, Promise::new(kind, false))))
    }

    /// A gate on a duplicate of `fd`, which may be blocking, and stays so.
    pub(crate) fn foreign(fd: BorrowedFd<'_>, kind: &'static str) -> io::Result<Self> {
        uv::Watcher::foreign(runtime::event_loop()?, fd, Promise::new(kind, true)).map(Self)
    }

    fn state(&self) -> &Mutex<State> {
        &self.0.promise().0
    }

    #[inline]
    pub(crate) fn fd(&self) -> BorrowedFd<'_> {
        self.0.fd()
    }

    /// The descriptor, for a query or an option, unless it is closed.
    pub(crate) fn open_fd(&self) -> io::Result<BorrowedFd<'_>> {
        fork::check()?;
        lock(self.state()).check_open().map(|()| self.fd())
    }

    /// Makes `call` once. It runs under a lock that the loop takes, so it must be brief.
    pub(crate) fn try_now<T>(
        &self,
        call: impl FnOnce(BorrowedFd<'_>) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        fork::check()?;
        lock(self.state()).attempt(self.fd(), call)
    }

    /// Like [`try_now`](Self::try_now), until `call` gives something other than `WouldBlock`.
    pub(crate) fn wait<T>(
        &self,
        call: impl FnMut(BorrowedFd<'_>) -> io::Result<T>,
    ) -> impl Future<Output = io::Result<T>> {
        self.wait_for::<false, T>(call)
    }

    /// Like [`wait`](Self::wait), for a `call` that takes a datagram or a connection off a queue.
    pub(crate) fn take<T>(
        &self,
        call: impl FnMut(BorrowedFd<'_>) -> io::Result<T>,
    ) -> impl Future<Output = io::Result<T>> {
        self.wait_for::<true, T>(call)
    }

    async fn wait_for<const TAKES: bool, T>(
        &self,
        mut call: impl FnMut(BorrowedFd<'_>) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut watch = Watch::new(self.state());
        poll_fn(|cx| {
            fork::check()?;
            ready!(budget::poll_spend(cx));
            let mut starts_watch = false;
            let outcome = watch.poll(cx, |state| {
                if TAKES && state.may_skip_probe() {
                    state.readiness.ready = false;
                }
                let is_worth_trying = state.readiness.is_worth_trying() || state.end.is_some();
                let may_be_lone = TAKES && state.is_just_reported;
                let outcome = is_worth_trying
                    .then(|| state.attempt(self.fd(), &mut call).transpose())
                    .flatten();
                if outcome.is_some() && !may_be_lone {
                    state.lone_arrivals = 0;
                }
                starts_watch = outcome.is_none() && state.readiness.claim_watch();
                outcome
            });
            if starts_watch {
                self.0.watch();
            }
            outcome
        })
        .await
    }

    /// Makes the next wait go through libuv.
    pub(crate) fn doubt_readiness(&self) {
        lock(self.state()).readiness.ready = false;
    }

    /// Ends the waits, and closes the file before it returns.
    pub(crate) fn close(&self) {
        if fork::is_child() {
            return;
        }
        let mut state = lock(self.state());
        state.end = Some(Code::CANCELLED);
        let waiters = state.readiness.waiters.take();
        drop(state);
        self.0.release();
        waiters.wake();
    }

    pub(crate) fn describe(&self) -> HandleInfo {
        let state = lock(self.state());
        let info = match state.end {
            None => HandleInfo::new(state.kind, "open", Some(self.fd())),
            // A query in flight would keep the port bound past `close`.
            Some(_) => HandleInfo {
                fd: Some(self.fd().as_raw_fd()),
                ..HandleInfo::new(state.kind, "closed", None)
            },
        };
        HandleInfo { waiting_readers: state.readiness.waiters.len(), ..info }
    }
}

static LISTED: Registry<Gate<ForReading>> = Registry::new();

/// The owner of a gate that `dump` shows. Dropping it closes the gate.
pub(crate) struct Listed {
    gate: Arc<Gate<ForReading>>,
    key: usize,
    closes_at_once: bool,
}

impl Listed {
    pub(crate) fn new(gate: Gate<ForReading>) -> Self {
        let (gate, key) = LISTED.add_part(gate);
        Self { gate, key, closes_at_once: true }
    }

    /// For a file that nobody waits to see closed. It takes fewer system calls.
    pub(crate) fn close_soon(mut self) {
        self.closes_at_once = false;
    }

    pub(crate) fn describe_all() -> impl Iterator<Item = HandleInfo> {
        LISTED.each().map(|gate| gate.describe())
    }
}

impl Deref for Listed {
    type Target = Gate<ForReading>;

    fn deref(&self) -> &Self::Target {
        &self.gate
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        LISTED.remove(self.key);
        if self.closes_at_once {
            self.gate.close();
        }
    }
}
