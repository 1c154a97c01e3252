//! Keeps a task's panics from the scheduler, which would abort: in its poll, in its future's
//! destructor, and in the destructor of an output that nobody takes.

use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::hook::{self, Panic};

/// The panic that awaiting a dismissed task gives. Nothing went wrong unless it is awaited.
const DISMISSED: &str = "a local task was dropped unfinished when its thread ended";

pub(super) fn is_dismissal(payload: &Panic) -> bool {
    payload.downcast_ref() == Some(&DISMISSED)
}

/// Something that a task's future holds, and that is dropped right after it.
pub(super) trait Companion {
    /// Whether the task must end without another poll.
    #[inline]
    fn dismisses(&self) -> bool {
        false
    }
}

impl Companion for () {}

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
            Some(Err(payload)) if !is_dismissal(&payload) => hook::report_panic(payload),
            _ => {}
        }
    }
}

pin_project! {
    pub(super) struct Guarded<F, C> {
        #[pin]
        future: Option<F>,
        companion: C,
    }

    impl<F, C> PinnedDrop for Guarded<F, C> {
        fn drop(this: Pin<&mut Self>) {
            hook::contain(|| this.project().future.set(None));
        }
    }
}

impl<F, C> Guarded<F, C> {
    #[inline]
    pub(super) fn new(future: F, companion: C) -> Self {
        Self { future: Some(future), companion }
    }
}

impl<F: Future, C: Companion> Future for Guarded<F, C> {
    type Output = Outcome<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let Some(future) = this.future.as_pin_mut().filter(|_| !this.companion.dismisses()) else {
            return Poll::Ready(Err(Box::new(DISMISSED) as Panic).into());
        };
        match panic::catch_unwind(AssertUnwindSafe(|| future.poll(cx))) {
            Ok(poll) => poll.map(|output| Ok(output).into()),
            Err(payload) => Poll::Ready(Err(payload).into()),
        }
    }
}
