//! [`Task`], the typed handle to a result that is on its way.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, mem, panic};

use super::guarded::Outcome;
use super::spawn::{inline_with, on_workers};
use crate::hook::Panic;
use crate::promise::Pending;
use crate::runtime::cell::Handle;
use crate::runtime::job::Meta;
use crate::runtime::local::Home;
use crate::runtime::{self, budget};

/// The result of work that has already started: a spawned future, a request, or a
/// [`Promise`](crate::Promise).
///
/// Await it, block on it with [`wait`](Self::wait), or chain on it with [`map`](Self::map) and
/// [`then`](Self::then). If the work panicked, the panic resumes in whoever takes the result, or
/// else goes to the [error hook](crate::set_error_hook).
///
/// Dropping a task detaches it: a spawned future or a send runs on. A request that only produces a
/// value, such as a connect or a lookup, is abandoned instead; each call's docs say which.
///
/// # Cancel safety
///
/// Await `&mut task` to stop waiting without giving the task up.
#[must_use = "this is the only way to the result; call `detach` to let the work go on without it"]
pub struct Task<T> {
    source: Source<T>,
}

enum Source<T> {
    /// `yields` makes a task that keeps getting ready results let the others run.
    Ready {
        value: T,
        yields: bool,
    },
    Promised(Pending<T>),
    Spawned {
        task: Handle<Outcome<T>>,
        cancel_on_drop: bool,
    },
    Spent,
}

impl<T> Task<T> {
    /// A task that has finished with `value`. It allocates nothing and starts nothing.
    #[inline]
    pub fn ready(value: T) -> Self {
        Self { source: Source::Ready { value, yields: false } }
    }

    /// The result of a request that needed no wait.
    #[inline]
    pub(crate) fn done_at_once(value: T) -> Self {
        Self { source: Source::Ready { value, yields: !budget::spend() } }
    }

    pub(crate) fn promised(pending: Pending<T>) -> Self {
        Self { source: Source::Promised(pending) }
    }

    #[inline]
    pub(super) fn spawned(task: Handle<Outcome<T>>) -> Self {
        Self { source: Source::Spawned { task, cancel_on_drop: false } }
    }

    /// Blocks this thread until the task is done, and returns its result.
    ///
    /// It works on any thread. Inside a task, a spare thread takes the worker's place at once. No
    /// other task runs on this thread meanwhile, so locks may be held across it; but it may drive
    /// the event loop, and so call other executors' wakers.
    ///
    /// # Panics
    ///
    /// If the task panicked. If it is an unfinished [local](crate::spawn_local) task of this
    /// thread, which could never finish; use [`block_on`](crate::block_on) for those.
    #[track_caller]
    pub fn wait(mut self) -> T {
        if let Source::Ready { yields, .. } = &mut self.source {
            *yields = false;
        }
        wait(self.is_finished(), self.meta().home.take(), self)
    }

    /// Whether the result is there, so that taking it would not wait.
    pub fn is_finished(&self) -> bool {
        match &self.source {
            Source::Ready { .. } | Source::Spent => true,
            Source::Promised(pending) => pending.is_resolved(),
            Source::Spawned { task, .. } => task.is_finished(),
        }
    }

    /// Lets the work run to its end with nobody waiting, even if dropping would cancel it.
    pub fn detach(self) {
        drop(self.with_cancel_on_drop(false));
    }

    /// Makes dropping this handle cancel the task, as [`cancel`](Self::cancel) does.
    pub fn cancel_on_drop(self) -> Self {
        self.with_cancel_on_drop(true)
    }

    fn with_cancel_on_drop(mut self, cancels: bool) -> Self {
        if let Source::Spawned { cancel_on_drop, .. } = &mut self.source {
            *cancel_on_drop = cancels;
        }
        self
    }

    /// What a task that follows from this one inherits.
    pub(super) fn meta(&self) -> Meta {
        match &self.source {
            Source::Spawned { task, .. } => task.meta().clone(),
            _ => Meta::default(),
        }
    }

    #[inline]
    pub(crate) fn poll_caught(&mut self, cx: &mut Context<'_>) -> Poll<Result<T, Panic>> {
        let result = match &mut self.source {
            Source::Spawned { task, .. } => std::task::ready!(poll_spawned(task, cx)),
            Source::Promised(pending) => Ok(std::task::ready!(Pin::new(pending).poll(cx))),
            Source::Ready { yields: yields @ true, .. } => {
                *yields = false;
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            Source::Ready { .. } | Source::Spent => {
                return match mem::replace(&mut self.source, Source::Spent) {
                    Source::Ready { value, .. } => Poll::Ready(Ok(value)),
                    _ => panic!("a Task was polled after it finished"),
                };
            }
        };
        self.source = Source::Spent;
        Poll::Ready(result)
    }
}

impl<T: Send + 'static> Task<T> {
    /// A task that calls `f` on this one's result.
    ///
    /// `f` runs on a worker, at this task's priority: never inside this call, and never on the
    /// thread that resolves a promise or under the loop's lock. A panic skips `f` and carries
    /// through. Dropping the new task does what dropping this one would; cancelling it cancels
    /// both.
    ///
    /// ```
    /// let length = uvtask::spawn(async { "four" }).map(str::len);
    /// assert_eq!(length.wait(), 4);
    /// ```
    #[track_caller]
    pub fn map<U: Send + 'static>(self, f: impl FnOnce(T) -> U + Send + 'static) -> Task<U> {
        self.then(|value| std::future::ready(f(value)))
    }

    /// Like [`map`](Self::map), but goes on to await the future or task that `f` returns.
    ///
    /// ```
    /// let task = uvtask::Task::ready(20).then(|n| async move { n + 1 });
    /// assert_eq!(task.wait(), 21);
    /// ```
    #[track_caller]
    pub fn then<F>(self, f: impl FnOnce(T) -> F + Send + 'static) -> Task<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let cancels = matches!(self.source, Source::Spawned { cancel_on_drop: true, .. });
        let meta = self.meta();
        let first = self.cancel_on_drop();
        on_workers(meta, async move { f(first.await).await }).with_cancel_on_drop(cancels)
    }

    /// Stops the task at its next `await` and drops its future. Cancelling starts at once.
    ///
    /// The returned task ends once the future has been dropped. It gives the result if that was
    /// there before this call. A promise or a send cannot be stopped: it is left to itself.
    ///
    /// ```
    /// let task = uvtask::spawn(std::future::pending::<()>());
    /// assert_eq!(task.cancel().wait(), None);
    /// ```
    pub fn cancel(mut self) -> Task<Option<T>> {
        let meta = self.meta();
        match mem::replace(&mut self.source, Source::Spent) {
            Source::Spawned { mut task, .. } => {
                let was_finished = task.is_finished();
                task.cancel();
                inline_with(meta, async move {
                    let outcome = poll_fn(|cx| task.poll(cx.waker())).await;
                    outcome.filter(|_| was_finished)?.open().map(resume)
                })
            }
            Source::Promised(pending) if pending.is_resolved() => {
                Task::ready(Some(Task::promised(pending).wait()))
            }
            Source::Ready { value, .. } => Task::ready(Some(value)),
            Source::Promised(_) | Source::Spent => Task::ready(None),
        }
    }
}

/// Blocks on the handle of a task that may be local to `home`.
#[track_caller]
pub(super) fn wait<F: Future + Unpin>(
    is_finished: bool,
    home: Option<Home>,
    mut handle: F,
) -> F::Output {
    if is_finished {
        let mut cx = Context::from_waker(std::task::Waker::noop());
        if let Poll::Ready(output) = Pin::new(&mut handle).poll(&mut cx) {
            return output;
        }
    }
    assert!(
        !home.is_some_and(|home| home.is_here()),
        "wait was called on a local task from its own thread, which could never finish it; \
         await it, or use block_on"
    );
    runtime::wait(handle)
}

#[inline]
fn poll_spawned<T>(task: &mut Handle<Outcome<T>>, cx: &mut Context<'_>) -> Poll<Result<T, Panic>> {
    let dismissed =
        || Err(Box::new("a local task was dropped unfinished when its thread ended") as Panic);
    task.poll(cx.waker()).map(|outcome| outcome.and_then(Outcome::open).unwrap_or_else(dismissed))
}

#[inline]
fn resume<T>(result: Result<T, Panic>) -> T {
    result.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

impl<T> Future for Task<T> {
    type Output = T;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.poll_caught(cx).map(resume)
    }
}

// The result is moved out, never pinned.
impl<T> Unpin for Task<T> {}

impl<T> Drop for Task<T> {
    #[inline]
    fn drop(&mut self) {
        if let Source::Spawned { task, cancel_on_drop: true } = &self.source {
            task.cancel();
        }
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").field("finished", &self.is_finished()).finish()
    }
}
