//! Children that end before the code that started them does.

use std::marker::PhantomData;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{self, Poll};
use std::{fmt, panic};

use futures_util::future::{self, Either};

use super::members::Members;
use crate::error::Reason;
use crate::hook::Panic;
use crate::promise::{self, Pending};
use crate::runtime::budget;
use crate::sync::Context;
use crate::task::{Ending, Guarded, Never, Outcome};

/// Runs `body`, which may spawn children, and returns once the body and every child have ended.
///
/// The first error or panic, in the body or in a child, cancels the rest: their futures are dropped
/// at their next `await`, and their destructors have run before this returns. Later errors are
/// dropped. For children whose errors are their own, use a [`TaskSet`](crate::TaskSet).
///
/// ```
/// let total = uvtask::block_on(uvtask::scope(async |s| {
///     let left = s.spawn(async { "40".parse::<u32>() });
///     let right = s.spawn(async { "2".parse::<u32>() });
///     Ok(left.await + right.await)
/// }));
/// assert_eq!(total, Ok(42));
/// ```
///
/// # Errors
///
/// The error that comes first in time.
///
/// # Panics
///
/// If the body or a child panicked, even after an error. Further panics go to the
/// [error hook](crate::set_error_hook).
///
/// # Cancel safety
///
/// Dropping it cancels the children, but cannot wait for them.
pub async fn scope<T, E, F>(body: impl FnOnce(Scope<E>) -> F) -> Result<T, E>
where
    // With `AsyncFnOnce(&Scope<E>)`, the compiler cannot prove this `Send` if `E` has a lifetime.
    F: Future<Output = Result<T, E>>,
{
    std::future::poll_fn(|cx| budget::poll_spend_little(cx)).await;
    let owner = Owner(Members::new(Context::new()));
    let members = &owner.0;
    let scope = Scope { members: Arc::clone(members) };
    let (failure, body) = (members.has_record(), Guarded::new(async { body(scope).await }, ()));
    let outcome = match future::select(pin!(failure), pin!(body)).await {
        Either::Left(_) => None,
        Either::Right((outcome, _)) => outcome.open(),
    };
    let value = outcome.and_then(|result| members.judge(result));
    members.close().await;

    let (mut first_error, mut first_panic) = (None, None);
    for failure in members.take_records() {
        match failure.open() {
            Some(Ok(error)) => first_error = first_error.or(Some(error)),
            Some(Err(payload)) if first_panic.is_none() => first_panic = Some(payload),
            Some(Err(payload)) => crate::hook::report_panic(payload),
            None => {}
        }
    }
    match (first_panic, first_error, value) {
        (Some(payload), ..) => panic::resume_unwind(payload),
        (None, Some(error), _) => Err(error),
        (None, None, Some(value)) => Ok(value),
        (None, None, None) => unreachable!("a body gives no value only after a failure"),
    }
}

/// What the body of a [`scope`] spawns its children with. `E` is the error that they share.
pub struct Scope<E> {
    /// Its records are the errors and panics.
    members: Arc<Members<Outcome<E>>>,
}

impl<E> Members<Outcome<E>> {
    /// Gives a success's value. A failure is recorded, and cancels everything.
    fn judge<T>(&self, result: Result<Result<T, E>, Panic>) -> Option<T> {
        let failure = match result {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => Ok(error),
            Err(payload) => Err(payload),
        };
        // First, so that it precedes the failures that cancelling causes.
        self.record(failure.into());
        self.dismiss(Reason::Cancel);
        None
    }
}

impl<E: Send + 'static> Scope<E> {
    /// Starts a child on the workers. It ends with `()` or a `Result`.
    ///
    /// The handle gives its value, and need not be kept.
    ///
    /// # Panics
    ///
    /// If the scope has returned. In a child forked after the runtime's first use.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> ScopedTask<'_, <F::Output as ChildOutput<E>>::Value>
    where
        F: Future<Output: ChildOutput<E, Value: Send + 'static>> + Send + 'static,
    {
        assert!(!self.members.is_closed(), "spawn was called on a scope that has returned");
        let (resolver, value) = promise::pair();
        self.members.spawn(future, move |members, result| {
            if let Some(value) = members.judge(result.map(ChildOutput::into_result)) {
                resolver.resolve(value);
            }
            None
        });
        ScopedTask { value, scope: PhantomData }
    }
}

impl<E> Scope<E> {
    /// A context that is cancelled, with [`Reason::Cancel`], when the scope fails, is dropped, or
    /// has outlived its children. It reaches work that dropping a child does not, such as a thread.
    ///
    /// A body that succeeds waits for its children. To stop one that only serves the others, have
    /// it watch this context, and cancel that at the end of the body.
    pub fn context(&self) -> Context {
        self.members.context.clone()
    }
}

struct Owner<E>(Arc<Members<Outcome<E>>>);

impl<E> Drop for Owner<E> {
    fn drop(&mut self) {
        self.0.dismiss(Reason::Cancel);
    }
}

impl<E> fmt::Debug for Scope<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("children", &self.members.counts().0).finish()
    }
}

/// The value of a child of a [`scope`]. If the child fails it never comes, since the body that
/// awaits it is cancelled.
///
/// # Cancel safety
///
/// Dropping it does not affect the child. Await `&mut child` to stop waiting and keep the value.
pub struct ScopedTask<'scope, T> {
    value: Pending<T>,
    scope: PhantomData<&'scope ()>,
}

impl<T> Future for ScopedTask<'_, T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<T> {
        Pin::new(&mut self.value).poll(cx)
    }
}

impl<T> fmt::Debug for ScopedTask<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopedTask").field("finished", &self.value.is_resolved()).finish()
    }
}

/// What a child of a [`scope`] may end with: `()`, a `Result`, or nothing because it loops for
/// ever. It is sealed.
#[diagnostic::on_unimplemented(note = "end the child with `;`, or wrap its value in `Ok`")]
pub trait ChildOutput<E>: Ending {
    /// What its [`ScopedTask`] gives.
    type Value;

    /// Its value.
    ///
    /// # Errors
    ///
    /// The error that ends the scope, if it is one.
    fn into_result(self) -> Result<Self::Value, E>;
}

impl<E> ChildOutput<E> for () {
    type Value = ();

    fn into_result(self) -> Result<(), E> {
        Ok(())
    }
}

impl<T, E> ChildOutput<E> for Result<T, E> {
    type Value = T;

    fn into_result(self) -> Self {
        self
    }
}

#[doc(hidden)]
impl<E> ChildOutput<E> for Never {
    type Value = ();

    fn into_result(self) -> Result<(), E> {
        self
    }
}
