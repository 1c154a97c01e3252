//! A server's tasks: they come and go, fail alone, and stop together.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, panic};

use super::members::Members;
use crate::combine::race;
use crate::error::Reason;
use crate::hook::{self, Unhandled};
use crate::runtime::budget;
use crate::sync::Context;
use crate::task::{BackgroundOutput, Outcome, Priority, Task, spawn_with};
use crate::time::sleep;

/// Tasks that fail alone and stop together. Dropping its last clone cancels them, and its
/// context with [`Reason::Cancel`].
///
/// A set from [`new`](Self::new) keeps each result for [`join_next`](Self::join_next). A server
/// that never asks for them uses [`background`](Self::background):
///
/// ```
/// use std::time::Duration;
///
/// let clients = uvtask::TaskSet::background();
/// let stopping = clients.context();
/// clients.spawn(async move { drop(stopping.cancelled().await) });
/// clients.spawn(std::future::pending());
/// let stragglers = clients.shutdown(Duration::from_millis(200)).wait();
/// assert!(stragglers >= 1);
/// ```
pub struct TaskSet<T>(Arc<Owner<T>>);

struct Owner<T> {
    members: Arc<Members<Outcome<T>>>,
    /// If results are not kept, what is done with them instead.
    report: Option<fn(T)>,
}

impl<T> TaskSet<T> {
    /// A set that keeps each child's result until it is joined. A panic that is never joined goes
    /// to the [error hook](crate::set_error_hook) when the set is dropped.
    pub fn new() -> Self {
        Self::reporting(None)
    }

    /// A set that keeps no results, so that its memory follows the number of children that are
    /// alive at once. An `Err` or a panic goes to the [error hook](crate::set_error_hook), as from
    /// [`background`](crate::background).
    pub fn background() -> Self
    where
        T: BackgroundOutput,
    {
        Self::reporting(Some(|output| {
            if let Some(error) = output.into_error() {
                hook::report(Unhandled::Background(error));
            }
        }))
    }

    fn reporting(report: Option<fn(T)>) -> Self {
        Self(Arc::new(Owner { members: Members::new(Context::new()), report }))
    }

    /// The context that [`shutdown`](Self::shutdown) cancels. Children watch it to end in good
    /// order.
    pub fn context(&self) -> Context {
        self.0.members.context.clone()
    }

    /// How many children are running, or have a result that has not been joined.
    pub fn len(&self) -> usize {
        let (alive, unjoined) = self.0.members.counts();
        alive + unjoined
    }

    /// Whether there is no such child.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for a child to end, and gives its result. `None` means that the set is empty; on a
    /// [`background`](Self::background) set it waits for that. A cancelled child has no result.
    ///
    /// ```
    /// let set = uvtask::TaskSet::new();
    /// set.spawn(async { 7 });
    /// assert_eq!(uvtask::block_on(set.join_next()), Some(7));
    /// assert_eq!(uvtask::block_on(set.join_next()), None);
    /// ```
    ///
    /// # Panics
    ///
    /// If that child panicked. The others are not affected.
    ///
    /// # Cancel safety
    ///
    /// Dropping it takes no result.
    pub async fn join_next(&self) -> Option<T> {
        std::future::poll_fn(|cx| budget::poll_spend_little(cx)).await;
        let result = self.0.members.next_record().await?.open()?;
        Some(result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
}

impl<T: Send + 'static> TaskSet<T> {
    /// Starts a child on the workers. It may be called during a shutdown; after one, it drops
    /// `future` instead.
    ///
    /// # Panics
    ///
    /// In a child forked after the runtime's first use.
    #[track_caller]
    pub fn spawn(&self, future: impl Future<Output = T> + Send + 'static) {
        let report = self.0.report;
        self.0.members.spawn(future, move |_, result| match (report, result) {
            (Some(report), Ok(output)) => {
                report(output);
                None
            }
            (Some(_), Err(payload)) => {
                hook::report_panic(payload);
                None
            }
            (None, result) => Some(result.into()),
        });
    }

    /// Cancels the [context](Self::context) with [`Reason::Shutdown`], gives the children up to
    /// `grace` to end, and then drops those that are left.
    ///
    /// It starts at once, and runs on if its task is dropped. The task gives the number of children
    /// that had to be dropped, once their destructors have run; one that is blocking its thread
    /// holds that up. Results that were not joined can still be. A child that awaits its own set's
    /// shutdown is one of those that are dropped.
    ///
    /// # Panics
    ///
    /// In a child forked after the runtime's first use.
    #[track_caller]
    pub fn shutdown(&self, grace: Duration) -> Task<usize> {
        let set = self.clone();
        let deadline = sleep(grace);
        self.0.members.context.cancel(Reason::Shutdown);
        spawn_with(Priority::MAX, async move {
            let members = &set.0.members;
            race(members.all_gone(), deadline).await;
            let stragglers = members.dismiss(Reason::Shutdown);
            members.all_gone().await;
            stragglers
        })
    }
}

impl<T> Drop for Owner<T> {
    fn drop(&mut self) {
        self.members.dismiss(Reason::Cancel);
    }
}

impl<T> Clone for TaskSet<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Default for TaskSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for TaskSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskSet").field("len", &self.len()).finish()
    }
}
