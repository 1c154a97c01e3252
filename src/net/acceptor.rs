//! Taking connections from a listening socket, whatever its clients do.
//!
//! libuv only says when, through a `uv_poll_t`: `uv_listen` would drop the whole backlog when
//! descriptors run out, and lose the peer's address.

use std::future::poll_fn;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::ready;
use std::time::{Duration, Instant};

use socket2::{SockAddr, SockRef, Socket};

use crate::error::closed;
use crate::fork;
use crate::hook::{self, Unhandled};
use crate::io::readiness::Readiness;
use crate::lock::lock;
use crate::runtime::{self, budget};
use crate::sys::socket;
use crate::time::sleep;
use crate::uv::{self, Code, Held, Interest};
use crate::waiters::{Waiters, Watch, Watched};

/// How long to wait before trying again when descriptors or memory have run out.
const BACK_OFF: Duration = Duration::from_millis(25);

/// How often the error hook hears of that.
const REPORT_GAP: Duration = Duration::from_secs(5);

/// Dead connections to pass over before giving the loop a turn.
const MOST_SKIPS: usize = 64;

pub(super) struct Acceptor {
    poll: uv::Poll<Gate>,
    /// Whether a duplicate may exist, which could make the socket blocking.
    is_exposed: AtomicBool,
}

/// The promise that libuv resolves when a client is waiting.
struct Gate(Mutex<State>);

struct State {
    readiness: Readiness,
    /// Why accepting has ended for good.
    end: Option<Code>,
    last_report: Option<Instant>,
}

impl Watched for State {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.readiness.waiters
    }
}

impl uv::Readable for Gate {
    fn resolve(&self, _fd: BorrowedFd<'_>, event: Result<(), Code>, held: &Held) -> Interest {
        let mut state = lock(&self.0);
        state.end = state.end.or(event.err());
        state.readiness.report(held)
    }
}

impl Acceptor {
    pub(super) fn new(socket: Socket, is_exposed: bool) -> io::Result<Self> {
        let gate =
            Gate(Mutex::new(State { readiness: Readiness::new(), end: None, last_report: None }));
        let poll = uv::Poll::new(runtime::event_loop()?, socket.into(), gate);
        Ok(Self { poll, is_exposed: is_exposed.into() })
    }

    fn state(&self) -> &Mutex<State> {
        &self.poll.promise().0
    }

    pub(super) fn expose(&self) -> BorrowedFd<'_> {
        self.is_exposed.store(true, Relaxed);
        self.poll.fd()
    }

    pub(super) fn open_fd(&self) -> io::Result<BorrowedFd<'_>> {
        fork::check()?;
        lock(self.state()).check_open().map(|()| self.poll.fd())
    }

    pub(super) fn try_accept(&self) -> io::Result<Option<(Socket, SockAddr)>> {
        fork::check()?;
        self.take(&mut lock(self.state()))
    }

    pub(super) async fn accept(&self) -> io::Result<(Socket, SockAddr)> {
        fork::check()?;
        let mut watch = Watch::new(self.state());
        loop {
            let next = poll_fn(|cx| {
                ready!(budget::poll_spend(cx));
                let mut starts_watch = false;
                let taken = watch.poll(cx, |state| {
                    let is_worth_trying = state.readiness.ready || state.end.is_some();
                    let taken = is_worth_trying.then(|| self.take(state).transpose()).flatten();
                    starts_watch = taken.is_none() && state.readiness.claim_watch();
                    taken
                });
                if starts_watch {
                    self.poll.watch();
                }
                taken
            });
            match next.await {
                Err(error) if is_exhaustion(&error) => self.back_off(error).await,
                accepted => return accepted,
            }
        }
    }

    /// The next live connection. The lock keeps `close` from returning while this is under way.
    fn take(&self, state: &mut State) -> io::Result<Option<(Socket, SockAddr)>> {
        state.check_open()?;
        let fd = self.poll.fd();
        if self.is_exposed.load(Relaxed) {
            SockRef::from(&fd).set_nonblocking(true)?;
        }
        for _ in 0..MOST_SKIPS {
            match socket::accept(fd) {
                Ok((client, _)) if has_left_nothing(&client) => {}
                Ok(accepted) => return Ok(Some(accepted)),
                Err(error) if belongs_to_one_client(&error) => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        state.readiness.ready = false;
        Ok(None)
    }

    async fn back_off(&self, error: io::Error) {
        let is_news = {
            let mut state = lock(self.state());
            let is_news = state.last_report.is_none_or(|last| last.elapsed() >= REPORT_GAP);
            if is_news {
                state.last_report = Some(Instant::now());
            }
            is_news
        };
        if is_news {
            hook::report(Unhandled::Accept(error));
        }
        sleep(BACK_OFF).await;
        // The kernel refuses even with no client waiting, so let libuv say whether one is.
        lock(self.state()).readiness.ready = false;
    }

    /// Ends the waits, and frees the port before it returns.
    pub(super) fn close(&self) {
        if fork::is_child() {
            return;
        }
        let mut state = lock(self.state());
        state.end = Some(Code::CANCELLED);
        let waiters = state.readiness.waiters.take();
        drop(state);
        self.poll.release();
        waiters.wake();
    }
}

impl Drop for Acceptor {
    fn drop(&mut self) {
        self.close();
    }
}

impl State {
    fn check_open(&self) -> io::Result<()> {
        match self.end {
            None => Ok(()),
            Some(Code::CANCELLED) => Err(closed("listener")),
            Some(code) => Err(code.into()),
        }
    }
}

/// Whether the client reset its connection before it was accepted, and sent nothing first.
fn has_left_nothing(client: &Socket) -> bool {
    socket::is_disconnected(client.as_fd()) && !matches!(socket::peek(client.as_fd()), Ok(1..))
}

/// The errors that Linux passes on from a new connection, as accept(2) lists them.
fn belongs_to_one_client(error: &io::Error) -> bool {
    use libc::{
        ECONNABORTED, ECONNRESET, EHOSTDOWN, EHOSTUNREACH, ENETDOWN, ENETUNREACH, ENOPROTOOPT,
        EPROTO, ETIMEDOUT,
    };
    matches!(
        error.raw_os_error(),
        Some(
            ECONNABORTED
                | ECONNRESET
                | EHOSTDOWN
                | EHOSTUNREACH
                | ENETDOWN
                | ENETUNREACH
                | ENOPROTOOPT
                | EPROTO
                | ETIMEDOUT
        )
    )
}

fn is_exhaustion(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOBUFS | libc::ENOMEM))
}
