//! Taking connections from a listening socket, whatever its clients do.
//!
//! libuv only says when, through a `uv_poll_t`: `uv_listen` would drop the whole backlog when
//! descriptors run out, and lose the peer's address.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use socket2::{SockAddr, SockRef, Socket};

use crate::hook::{self, Unhandled};
use crate::io::gate::{Gate, Listed};
use crate::lock::lock;
use crate::sys::socket;
use crate::time::sleep;

/// How long to wait before trying again when descriptors or memory have run out.
const BACK_OFF: Duration = Duration::from_millis(25);

/// How often the error hook hears of that.
const REPORT_GAP: Duration = Duration::from_secs(5);

/// Dead connections to pass over before giving the loop a turn.
const MOST_SKIPS: usize = 64;

pub(super) struct Acceptor {
    pub(super) gate: Listed,
    /// Whether a duplicate may exist, which could make the socket blocking.
    is_exposed: AtomicBool,
    last_report: Mutex<Option<Instant>>,
}

impl Acceptor {
    pub(super) fn new(socket: Socket, kind: &'static str, is_exposed: bool) -> io::Result<Self> {
        let gate = Listed::new(Gate::new(socket.into(), kind)?);
        Ok(Self { gate, is_exposed: is_exposed.into(), last_report: Mutex::default() })
    }

    pub(super) fn is_exposed(&self) -> bool {
        self.is_exposed.load(Relaxed)
    }

    pub(super) fn expose(&self) -> BorrowedFd<'_> {
        self.is_exposed.store(true, Relaxed);
        self.gate.fd()
    }

    pub(super) fn try_accept(&self) -> io::Result<Option<(Socket, SockAddr)>> {
        self.gate.try_now(|fd| self.take(fd))
    }

    pub(super) async fn accept(&self) -> io::Result<(Socket, SockAddr)> {
        loop {
            match self.gate.take(|fd| self.take(fd)).await {
                Err(error) if is_exhaustion(&error) => self.back_off(error).await,
                accepted => return accepted,
            }
        }
    }

    /// The next live connection.
    fn take(&self, fd: BorrowedFd<'_>) -> io::Result<(Socket, SockAddr)> {
        if self.is_exposed() {
            SockRef::from(&fd).set_nonblocking(true)?;
        }
        for _ in 0..MOST_SKIPS {
            match socket::accept(fd) {
                Ok((client, _)) if has_left_nothing(&client) => {}
                Err(error) if belongs_to_one_client(&error) => {}
                outcome => return outcome,
            }
        }
        Err(io::ErrorKind::WouldBlock.into())
    }

    async fn back_off(&self, error: io::Error) {
        let is_news = {
            let mut last_report = lock(&self.last_report);
            last_report.take_if(|last| last.elapsed() >= REPORT_GAP);
            last_report.is_none() && last_report.replace(Instant::now()).is_none()
        };
        if is_news {
            hook::report(Unhandled::Accept(error));
        }
        sleep(BACK_OFF).await;
        // The kernel refuses even with no client waiting, so let libuv say whether one is.
        self.gate.doubt_readiness();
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
