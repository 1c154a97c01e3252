//! Keeps a task's panics from the thread that runs it: in its poll, in its future's
//! destructor, and in the destructor of an output that nobody takes.

use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::hook::{self, Panic};
use crate::runtime::roll::Enrolment;

/// Something that a task's future holds, and that is dropped right after it.
pub(crate) trait Companion {
    /// Whether the task must end without another poll.
    #[inline]
    fn dismisses(&self) -> bool {
        false
    }

    /// Hears that a poll begins or has ended.
    #[inline]
    fn note(&self, _is_polling: bool) {}
}

impl Companion for () {}

/// A user's task is counted and tracked, beside whatever else it holds.
impl<C: Companion> Companion for (Enrolment, C) {
    #[inline]
    fn dismisses(&self) -> bool {
        self.1.dismisses()
    }

    #[inline]
    fn note(&self, is_polling: bool) {
        self.0.note(is_polling);
    }
}

/// How a task ended. If it is dropped unopened, a panic goes to the error hook.
pub(crate) struct Outcome<T>(Option<Result<T, Panic>>);

impl<T> Outcome<T> {
    /// The output or the panic, or `None` if the task was dismissed.
    #[inline]
    pub(crate) fn open(mut self) -> Option<Result<T, Panic>> {
        self.0.take()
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
    pub(crate) struct Guarded<F, C> {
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
    pub(crate) fn new(future: F, companion: C) -> Self {
        Self { future: Some(future), companion }
    }
}

impl<F: Future, C: Companion> Future for Guarded<F, C> {
    type Output = Outcome<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let Some(future) = this.future.as_pin_mut().filter(|_| !this.companion.dismisses()) else {
            return Poll::Ready(Outcome(None));
        };
        this.companion.note(true);
        let poll = panic::catch_unwind(AssertUnwindSafe(|| future.poll(cx)));
        this.companion.note(false);
        match poll {
            Ok(poll) => poll.map(|output| Ok(output).into()),
            Err(payload) => Poll::Ready(Err(payload).into()),
        }
    }
}
