//! Telling a tree of work to stop.

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use super::tree;
use crate::error::{Cancelled, Reason};
use crate::runtime::budget;
use crate::runtime::choice::{self, Stage};
use crate::task::{self, Task};
use crate::time::sleep_until;

/// Its alarm is the task that cancels it at its deadline.
type Node = tree::Node<Task<()>>;

/// A node in a cancellation tree. Cancelling it cancels all below it, and nothing above or beside.
///
/// Cancelling interrupts nothing by itself: work awaits [`cancelled`](Self::cancelled), asks
/// [`is_cancelled`](Self::is_cancelled), or is wrapped in [`run`](Self::run). Clones are the same
/// node. Dropping one cancels nothing, and a node leaves the tree once nobody holds it or one below
/// it.
///
/// ```
/// use uvtask::sync::{Cancelled, Context, Reason};
///
/// let server = Context::new();
/// let request = server.with_timeout(std::time::Duration::from_secs(60));
/// let work = uvtask::spawn(async move { request.run(std::future::pending::<()>()).await });
/// server.cancel(Reason::Shutdown);
/// assert_eq!(work.wait(), Err(Cancelled(Reason::Shutdown)));
/// ```
#[derive(Clone)]
pub struct Context {
    node: Arc<Node>,
    /// The earliest one from here to the root.
    deadline: Option<Arc<Deadline>>,
}

struct Deadline {
    at: Instant,
    /// The node that it was set on.
    owner: Weak<Node>,
}

impl Deadline {
    fn strike(&self) {
        if let Some(owner) = self.owner.upgrade() {
            owner.cancel(Reason::Deadline);
        }
    }
}

/// Cancels its [`Context`] when it is dropped. See [`Context::cancel_on_drop`].
#[derive(Debug)]
#[must_use = "dropping it cancels the context at once"]
pub struct CancelOnDrop(Context);

impl Context {
    /// The root of a new tree.
    pub fn new() -> Self {
        Self { node: Node::new(None), deadline: None }
    }

    /// A context that is cancelled with this one, for the same reason; at once, if this one has
    /// been.
    pub fn child(&self) -> Self {
        Self { node: Node::new(Some(&self.node)), deadline: self.deadline.clone() }
    }

    /// A [child](Self::child) that is also cancelled at `deadline`, with [`Reason::Deadline`].
    ///
    /// # Panics
    ///
    /// In a child forked after the runtime's first use.
    pub fn with_deadline(&self, deadline: Instant) -> Self {
        let mut child = self.child();
        if self.deadline().is_none_or(|inherited| deadline < inherited) {
            crate::runtime::start();
            let deadline = Arc::new(Deadline { at: deadline, owner: Arc::downgrade(&child.node) });
            child.deadline = Some(Arc::clone(&deadline));
            let alarm = task::spawn_inline(async move {
                sleep_until(deadline.at).await;
                deadline.strike();
            });
            child.node.set_alarm(alarm.cancel_on_drop());
        }
        child
    }

    /// Like [`with_deadline`](Self::with_deadline), `limit` from now. `Duration::MAX` is no limit.
    ///
    /// # Panics
    ///
    /// In a child forked after the runtime's first use.
    pub fn with_timeout(&self, limit: Duration) -> Self {
        Instant::now().checked_add(limit).map_or_else(|| self.child(), |at| self.with_deadline(at))
    }

    /// A context for work that must outlive this one, such as cleaning up after it. It is a new
    /// root: neither this one's cancellation nor its deadline reaches it.
    pub fn disown(&self) -> Self {
        Self::new()
    }

    /// Cancels this context and all below it, and says whether it was still alive. Those that were
    /// cancelled before keep their reasons.
    pub fn cancel(&self, reason: Reason) -> bool {
        self.check_deadline();
        self.node.cancel(reason)
    }

    /// A guard that cancels this context, with [`Reason::Cancel`], however its scope is left.
    pub fn cancel_on_drop(&self) -> CancelOnDrop {
        CancelOnDrop(self.clone())
    }

    /// Whether it has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.check_deadline();
        self.node.is_cancelled()
    }

    /// Why it was cancelled, if it has been.
    pub fn reason(&self) -> Option<Reason> {
        self.check_deadline();
        self.node.reason()
    }

    /// The earliest deadline of this context and those above it.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline.as_ref().map(|deadline| deadline.at)
    }

    /// How many contexts from this one down are in the tree and not cancelled. It helps to find a
    /// leak.
    pub fn count_alive(&self) -> usize {
        self.check_deadline();
        self.node.count_alive()
    }

    /// Waits until it is cancelled, and gives the reason.
    ///
    /// # Cancel safety
    ///
    /// It has no effect to lose.
    pub async fn cancelled(&self) -> Reason {
        let (mut cancelled, mut is_first_poll) = (pin!(self.node.cancelled()), true);
        poll_fn(|cx| {
            ready!(budget::poll_spend_little(cx));
            // Otherwise the alarm will wake it, which saves reading the clock in every poll.
            if std::mem::take(&mut is_first_poll) || choice::is_last_try() {
                self.check_deadline();
            }
            cancelled.as_mut().poll(cx)
        })
        .await
    }

    /// Awaits `future`, unless this context is cancelled first. Then the future is dropped, as by a
    /// timeout; in a context that is already cancelled, it is never polled.
    ///
    /// # Errors
    ///
    /// If the context is cancelled.
    ///
    /// # Cancel safety
    ///
    /// That of `future`.
    pub async fn run<F: IntoFuture>(&self, future: F) -> Result<F::Output, Cancelled> {
        let (mut cancelled, mut future) = (pin!(self.cancelled()), pin!(future.into_future()));
        poll_fn(|cx| {
            ready!(budget::poll_spend_little(cx));
            if let Poll::Ready(reason) = budget::lend(|| cancelled.as_mut().poll(cx)) {
                return Poll::Ready(Err(Cancelled(reason)));
            }
            choice::during(Stage::Rivalled, || budget::lend(|| future.as_mut().poll(cx))).map(Ok)
        })
        .await
    }

    /// Spawns the future that `work` makes from a [child](Self::child) of this context. The child
    /// is cancelled with [`Reason::Cancel`] when the task ends, however it ends, and so is all
    /// below it.
    ///
    /// # Panics
    ///
    /// In a child forked after the runtime's first use.
    #[track_caller]
    pub fn spawn<F>(&self, work: impl FnOnce(Self) -> F) -> Task<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let child = self.child();
        let guard = child.cancel_on_drop();
        let future = work(child);
        task::spawn(async move {
            let _guard = guard;
            future.await
        })
    }

    /// The alarm rings a little late, and a caller that has read the clock must not see that.
    fn check_deadline(&self) {
        if let Some(deadline) = &self.deadline
            && deadline.at <= Instant::now()
        {
            deadline.strike();
        }
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("reason", &self.reason())
            .field("deadline", &self.deadline())
            .finish()
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel(Reason::Cancel);
    }
}
