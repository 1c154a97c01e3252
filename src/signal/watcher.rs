//! [`Signal`], one watcher of one signal.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use futures_core::Stream;

use super::SignalKind;
use super::line::{self, Line, NO_LAST, State};
use crate::error::Stopped;
use crate::fork;
use crate::lock::lock;
use crate::runtime::budget;
use crate::waiters::{self, Watch};

/// Watches for one signal, from the moment that it is made.
///
/// Any number may watch the same signal, and each hears every delivery. Clones are one watcher, and
/// share its deliveries between them. When a signal's last watcher is stopped or dropped, whatever
/// the signal did before applies again. It is also a [`Stream`], which ends when it is stopped.
///
/// ```no_run
/// use uvtask::signal::{Signal, SignalKind};
///
/// # uvtask::block_on(async {
/// let reload = Signal::new(SignalKind::Hangup)?;
/// while reload.recv().await.is_ok() {
///     println!("reloading");
/// }
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub struct Signal {
    shared: Arc<Shared>,
    /// This clone's wait as a stream.
    next: Watch<'static, State>,
}

/// Its atomics are used only under the line's lock.
struct Shared {
    kind: SignalKind,
    line: &'static Line,
    is_one_shot: bool,
    /// The line's deliveries that came before this watcher, or that it has taken.
    seen: AtomicU64,
    stopped: AtomicBool,
    /// Whether a one-shot has been given as a stream's item.
    is_streamed: AtomicBool,
}

impl Signal {
    /// Watches for `kind` until it is stopped or dropped. Every delivery is kept until it is
    /// received, though the kernel merges those that come faster than it can deliver them.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput), naming the signal, for `SIGKILL`, `SIGSTOP`,
    /// a fault such as `SIGSEGV`, or a number that is no signal.
    pub fn new(kind: SignalKind) -> io::Result<Self> {
        Self::start(kind, false)
    }

    /// Watches for one delivery of `kind`, and then stops watching by itself, so that a second
    /// Ctrl-C can end the process. From then on every [`recv`](Self::recv) succeeds at once.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    pub fn once(kind: SignalKind) -> io::Result<Self> {
        Self::start(kind, true)
    }

    fn start(kind: SignalKind, is_one_shot: bool) -> io::Result<Self> {
        let (line, seen) = line::join(kind, is_one_shot)?;
        let shared = Shared {
            kind,
            line,
            is_one_shot,
            seen: seen.into(),
            stopped: false.into(),
            is_streamed: false.into(),
        };
        Ok(Self { shared: Arc::new(shared), next: Watch::new(&line.0) })
    }

    /// Waits for a delivery that has not been received yet.
    ///
    /// # Errors
    ///
    /// [`Stopped`] once the watcher is stopped.
    ///
    /// # Panics
    ///
    /// In a child forked after the runtime's first use.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no delivery.
    pub async fn recv(&self) -> Result<(), Stopped> {
        let mut watch = Watch::new(&self.shared.line.0);
        poll_fn(|cx| self.shared.poll_take(cx, &mut watch)).await
    }

    /// Waits until there has been a delivery, and takes nothing.
    pub(super) async fn first_delivery(&self) -> Result<(), Stopped> {
        poll_fn(|cx| budget::poll_spend(cx)).await;
        waiters::until(&self.shared.line.0, |state| self.shared.look(state)).await
    }

    /// Stops watching, for all clones. Waiting and later receives end with [`Stopped`], except on a
    /// one-shot that has fired.
    pub fn stop(&self) {
        self.shared.stop();
    }

    /// The signal that it watches.
    pub fn kind(&self) -> SignalKind {
        self.shared.kind
    }
}

impl Shared {
    fn look(&self, state: &State) -> Option<Result<(), Stopped>> {
        match self.stopped.load(Relaxed) {
            true => Some(Err(Stopped)),
            false => (state.deliveries > self.seen.load(Relaxed)).then_some(Ok(())),
        }
    }

    fn poll_take(
        &self,
        cx: &Context<'_>,
        watch: &mut Watch<'_, State>,
    ) -> Poll<Result<(), Stopped>> {
        ready!(budget::poll_spend(cx));
        watch.poll(cx, |state| {
            let outcome = self.look(state);
            if outcome == Some(Ok(())) && !self.is_one_shot {
                self.seen.fetch_add(1, Relaxed);
            }
            outcome
        })
    }

    fn stop(&self) {
        if fork::is_child() {
            return;
        }
        let mut state = lock(&self.line.0);
        let has_fired = self.is_one_shot && state.deliveries > self.seen.load(Relaxed);
        if !has_fired && !self.stopped.swap(true, Relaxed) {
            state.leave(if self.is_one_shot { self.seen.load(Relaxed) + 1 } else { NO_LAST });
            let waiters = state.waiters.take();
            drop(state);
            waiters.wake();
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Stream for Signal {
    type Item = ();

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<()>> {
        let Self { shared, next } = &mut *self;
        let delivery = ready!(shared.poll_take(cx, next)).ok();
        Poll::Ready(
            delivery.filter(|()| !(shared.is_one_shot && shared.is_streamed.swap(true, Relaxed))),
        )
    }
}

impl Clone for Signal {
    fn clone(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), next: Watch::new(&self.shared.line.0) }
    }
}

impl fmt::Debug for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signal")
            .field("kind", &self.shared.kind)
            .field("one_shot", &self.shared.is_one_shot)
            .finish()
    }
}
