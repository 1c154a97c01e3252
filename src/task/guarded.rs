//! Keeps a task's panics from the scheduler, which would abort: in its poll, in its future's
//! destructor, and in the destructor of an output that nobody takes.

use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::hook::{self, Panic};

/// A task's output or panic. If it is dropped unopened, a panic goes to the error hook.
pub(super) struct Outcome<T>(Option<Result<T, Panic>>);

impl<T> Outcome<T> {
    #[inline]
    pub(super) fn open(mut self) -> Result<T, Panic> {
        self.0.take().expect("an outcome is full until it is opened")
    }
}

impl<T> From<Result<T, Panic>> for Outcome<T> {
    #[inline]
    fn from(result: Result<T, Panic>) -> Self {
        Self(Some(result))
    }
}

impl<T> Drop for Outcome<T> {
    #[inline]
    fn drop(&mut self) {
        match self.0.take() {
            Some(Ok(output)) => hook::contain(|| drop(output)),
            Some(Err(payload)) => hook::report_panic(payload),
            None => {}
        }
    }
}

pin_project! {
    /// `future`, and something that is dropped right after it.
    pub(super) struct Guarded<F, Token> {
        #[pin]
        future: Option<F>,
        token: Token,
    }

    impl<F, Token> PinnedDrop for Guarded<F, Token> {
        fn drop(this: Pin<&mut Self>) {
            hook::contain(|| this.project().future.set(None));
        }
    }
}

impl<F, Token> Guarded<F, Token> {
    #[inline]
    pub(super) fn new(future: F, token: Token) -> Self {
        Self { future: Some(future), token }
    }
}

impl<F: Future, Token> Future for Guarded<F, Token> {
    type Output = Outcome<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(future) = self.project().future.as_pin_mut() else { return Poll::Pending };
        match panic::catch_unwind(AssertUnwindSafe(|| future.poll(cx))) {
            Ok(poll) => poll.map(|output| Ok(output).into()),
            Err(payload) => Poll::Ready(Err(payload).into()),
        }
    }
}
