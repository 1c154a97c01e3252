//! The first of several futures to end, or to succeed.

use std::future::poll_fn;
use std::task::{Context, Poll, ready};

use futures_util::StreamExt;
use futures_util::future::Either;
use futures_util::stream::FuturesUnordered;

use super::{Branch, choose};
use crate::runtime::budget;
use crate::runtime::choice::{self, Stage};
use crate::task::Task;

/// The output of whichever future ends first. If both are ready, each is as likely to win.
///
/// The loser is dropped, so a spawned [`Task`] runs on unless it is
/// [`cancel_on_drop`](Task::cancel_on_drop). For futures of different outputs, use
/// [`select!`](crate::select).
///
/// ```
/// let winner = uvtask::race(std::future::pending(), async { 2 });
/// assert_eq!(uvtask::block_on(winner), 2);
/// ```
///
/// # Cancel safety
///
/// That of the futures.
pub async fn race<T>(a: impl Future<Output = T>, b: impl Future<Output = T>) -> T {
    crate::select! {
        output = a => output,
        output = b => output,
    }
}

/// Like [`race`], for any number of futures. With none it gives `None`.
///
/// # Cancel safety
///
/// That of the futures.
pub fn race_all<F: Future>(
    futures: impl IntoIterator<Item = F>,
) -> impl Future<Output = Option<F::Output>> {
    let mut field = Field::new(futures);
    poll_fn(move |cx| {
        let winner = ready!(field.poll_next(cx));
        field.0.clear();
        Poll::Ready(winner)
    })
}

/// The output of whichever future succeeds first. The other is dropped, as in [`race`].
///
/// # Errors
///
/// If both fail: the later error.
///
/// # Cancel safety
///
/// That of the futures, except that an error that has come is lost.
pub async fn try_race<T, E>(
    a: impl Future<Output = Result<T, E>>,
    b: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let outcome = try_race_all([Either::Left(a), Either::Right(b)]).await;
    outcome.unwrap_or_else(|| unreachable!("there are two futures"))
}

/// Like [`try_race`], for any number of futures. With none it gives `None`, and if all fail, the
/// last error.
///
/// # Cancel safety
///
/// That of the futures, except that the errors that have come are lost.
pub fn try_race_all<T, E, F: Future<Output = Result<T, E>>>(
    futures: impl IntoIterator<Item = F>,
) -> impl Future<Output = Option<Result<T, E>>> {
    let mut field = Field::new(futures);
    poll_fn(move |cx| {
        loop {
            let outcome = ready!(field.poll_next(cx));
            if !matches!(outcome, Some(Err(_))) || field.0.is_empty() {
                field.0.clear();
                return Poll::Ready(outcome);
            }
        }
    })
}

/// The runners in a race. Only those that were woken are polled.
struct Field<F>(FuturesUnordered<Branch<(), F>>);

impl<F: Future> Field<F> {
    fn new(futures: impl IntoIterator<Item = F>) -> Self {
        let mut futures: Vec<_> = futures.into_iter().collect();
        choose::with_rng(|rng| rng.shuffle(&mut futures));
        Self(futures.into_iter().map(|future| Branch { label: (), future }).collect())
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<F::Output>> {
        ready!(budget::poll_spend_little(cx));
        let next = ready!(choice::during(Stage::Rivalled, || self.0.poll_next_unpin(cx)));
        Poll::Ready(next.map(|((), output)| output))
    }
}

/// Waits until one of `tasks` has ended, removes it, and gives the index that it had and its
/// result. Of those that have ended, it takes the first in the list. With no task it gives `None`.
///
/// Each call looks at every task. To collect thousands, use a [`TaskSet`](crate::TaskSet).
///
/// ```
/// let mut tasks = vec![uvtask::spawn(std::future::pending()), uvtask::spawn(async { 'b' })];
/// assert_eq!(uvtask::block_on(uvtask::wait_any(&mut tasks)), Some((1, 'b')));
/// assert_eq!(tasks.len(), 1);
/// ```
///
/// # Panics
///
/// If that task panicked.
///
/// # Cancel safety
///
/// Dropping it leaves the list as it is.
pub fn wait_any<T>(tasks: &mut Vec<Task<T>>) -> impl Future<Output = Option<(usize, T)>> {
    poll_fn(|cx| {
        ready!(budget::poll_spend_little(cx));
        for index in 0..tasks.len() {
            if let Poll::Ready(result) = tasks[index].poll_caught(cx) {
                drop(tasks.remove(index));
                let output = result.unwrap_or_else(|payload| std::panic::resume_unwind(payload));
                return Poll::Ready(Some((index, output)));
            }
        }
        if tasks.is_empty() { Poll::Ready(None) } else { Poll::Pending }
    })
}
