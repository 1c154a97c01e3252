//! A time limit on any future.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use pin_project_lite::pin_project;

use super::{Sleep, sleep, sleep_until};
use crate::error::TimedOut;
use crate::runtime::budget;
use crate::runtime::choice::{self, Stage};

/// Adds time limits to every future.
///
/// When time runs out the future is simply dropped: a wait such as `recv` loses nothing, and a
/// [`Task`](crate::Task) does what dropping it does. A future that is ready wins even if its time
/// has run out.
pub trait TimeoutExt: Future + Sized {
    /// Gives the future `limit`, counted from this call.
    ///
    /// ```
    /// use uvtask::prelude::*;
    ///
    /// let never = std::future::pending::<()>().timeout(std::time::Duration::from_millis(1));
    /// assert_eq!(uvtask::block_on(never), Err(uvtask::TimedOut));
    /// ```
    fn timeout(self, limit: Duration) -> Timeout<Self> {
        Timeout { future: Some(self), sleep: sleep(limit), has_yielded: false }
    }

    /// Like [`timeout`](Self::timeout), until `deadline`.
    fn timeout_at(self, deadline: Instant) -> Timeout<Self> {
        Timeout { future: Some(self), sleep: sleep_until(deadline), has_yielded: false }
    }

    /// Like [`timeout`](Self::timeout) for I/O: running out of time is an error of kind
    /// [`TimedOut`](io::ErrorKind::TimedOut), so one `?` handles both.
    fn try_timeout<T>(self, limit: Duration) -> TryTimeout<Self>
    where
        Self: Future<Output = io::Result<T>>,
    {
        TryTimeout { inner: self.timeout(limit) }
    }
}

impl<F: Future> TimeoutExt for F {}

pin_project! {
    /// The future of [`TimeoutExt::timeout`].
    #[derive(Debug)]
    #[must_use = "a timeout does nothing unless it is awaited"]
    pub struct Timeout<F> {
        #[pin]
        future: Option<F>,
        sleep: Sleep,
        has_yielded: bool,
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, TimedOut>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if *this.has_yielded {
            // Another executor does not do this between polls.
            budget::refill();
        }
        let had_budget = budget::is_left();
        if let Some(Poll::Ready(output)) = this
            .future
            .as_mut()
            .as_pin_mut()
            .map(|future| choice::during(Stage::Rivalled, || future.poll(cx)))
        {
            return Poll::Ready(Ok(output));
        }
        ready!(this.sleep.poll_deadline(cx));
        // A future that uses up the budget in every poll must still time out. One that found it
        // used up has not had its try, and a loop of instant timeouts must let others run.
        budget::spend();
        if !had_budget {
            *this.has_yielded = true;
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        this.future.set(None);
        Poll::Ready(Err(TimedOut))
    }
}

pin_project! {
    /// The future of [`TimeoutExt::try_timeout`].
    #[derive(Debug)]
    #[must_use = "a timeout does nothing unless it is awaited"]
    pub struct TryTimeout<F> {
        #[pin]
        inner: Timeout<F>,
    }
}

impl<T, F: Future<Output = io::Result<T>>> Future for TryTimeout<F> {
    type Output = io::Result<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<T>> {
        self.project().inner.poll(cx).map(|result| result?)
    }
}
