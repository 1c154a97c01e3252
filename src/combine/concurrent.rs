//! All of several futures, in one task.

use std::convert::{Infallible, identity};
use std::future::poll_fn;
use std::mem;
use std::task::{Poll, ready};

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt, future};

use super::Branch;
use crate::runtime::budget;

/// Awaits two futures at once, and gives both outputs.
///
/// They take turns in the calling task, and so may borrow. To use several cores, pass
/// [`spawn`](crate::spawn)ed tasks.
///
/// ```
/// let both = uvtask::concurrently(async { 1 }, uvtask::spawn(async { "two" }));
/// assert_eq!(uvtask::block_on(both), (1, "two"));
/// ```
///
/// # Cancel safety
///
/// Dropping it drops the futures, and an output that has come.
pub async fn concurrently<A, B>(a: impl Future<Output = A>, b: impl Future<Output = B>) -> (A, B) {
    poll_fn(|cx| budget::poll_spend_little(cx)).await;
    future::join(branch(a), branch(b)).await
}

/// Like [`concurrently`], but the first error ends it at once, and the other future is dropped.
///
/// # Errors
///
/// The error that comes first in time.
///
/// # Cancel safety
///
/// As for [`concurrently`].
pub async fn try_concurrently<A, B, E>(
    a: impl Future<Output = Result<A, E>>,
    b: impl Future<Output = Result<B, E>>,
) -> Result<(A, B), E> {
    poll_fn(|cx| budget::poll_spend_little(cx)).await;
    future::try_join(branch(a), branch(b)).await
}

fn branch<F: Future>(future: F) -> impl Future<Output = F::Output> {
    Branch { label: (), future }.map(|((), output)| output)
}

/// Like [`concurrently`], for any number of futures. The outputs are in their order.
///
/// # Cancel safety
///
/// As for [`concurrently`].
pub fn concurrently_all<F: Future>(
    futures: impl IntoIterator<Item = F>,
) -> impl Future<Output = Vec<F::Output>> {
    map_concurrent(Vec::from_iter(futures), usize::MAX, identity)
}

/// Like [`try_concurrently`], for any number of futures. The outputs are in their order.
///
/// # Errors
///
/// The error that comes first in time.
///
/// # Cancel safety
///
/// As for [`concurrently`].
pub fn try_concurrently_all<T, E, F: Future<Output = Result<T, E>>>(
    futures: impl IntoIterator<Item = F>,
) -> impl Future<Output = Result<Vec<T>, E>> {
    try_map_concurrent(Vec::from_iter(futures), usize::MAX, identity)
}

/// Awaits `f` of each item, at most `limit` at a time, and gives the outputs in the items' order.
///
/// An item is taken, and `f` called, only when a slot is free, so `f` may start a request or spawn
/// a task. A slow item holds up only its own slot.
///
/// ```
/// let squares = uvtask::map_concurrent(1..=4, 2, |n| uvtask::spawn(async move { n * n }));
/// assert_eq!(uvtask::block_on(squares), [1, 4, 9, 16]);
/// ```
///
/// # Panics
///
/// If `limit` is 0.
///
/// # Cancel safety
///
/// Dropping it drops the futures that are under way, and the outputs that have come.
#[track_caller]
pub fn map_concurrent<I: Iterator, F: Future>(
    items: impl IntoIterator<Item = I::Item, IntoIter = I>,
    limit: usize,
    f: impl FnMut(I::Item) -> F,
) -> impl Future<Output = Vec<F::Output>> {
    let mut all = map_until_error(items.into_iter(), limit, f, Ok::<_, Infallible>);
    poll_fn(move |cx| all.poll_unpin(cx).map(|Ok(outputs)| outputs))
}

/// Like [`map_concurrent`], but the first error ends it at once: the futures that are under way are
/// dropped, and no more are made.
///
/// # Errors
///
/// The error that comes first in time.
///
/// # Panics
///
/// If `limit` is 0.
///
/// # Cancel safety
///
/// As for [`map_concurrent`].
#[track_caller]
pub fn try_map_concurrent<I: Iterator, T, E, F: Future<Output = Result<T, E>>>(
    items: impl IntoIterator<Item = I::Item, IntoIter = I>,
    limit: usize,
    f: impl FnMut(I::Item) -> F,
) -> impl Future<Output = Result<Vec<T>, E>> {
    map_until_error(items.into_iter(), limit, f, identity)
}

/// It is no `async fn`, whose state the compiler often cannot prove `Send` when `f` takes a
/// reference.
#[track_caller]
fn map_until_error<I: Iterator, F: Future, T, E>(
    items: I,
    limit: usize,
    mut f: impl FnMut(I::Item) -> F,
    judge: impl Fn(F::Output) -> Result<T, E>,
) -> impl Future<Output = Result<Vec<T>, E>> + Unpin {
    assert!(limit > 0, "a limit of 0 would let nothing run");
    let mut items = items.fuse();
    let (mut running, mut outputs) = (FuturesUnordered::new(), Vec::new());
    future::poll_fn(move |cx| {
        loop {
            ready!(budget::poll_spend_little(cx));
            while running.len() < limit
                && let Some(item) = items.next()
            {
                running.push(Branch { label: outputs.len(), future: f(item) });
                outputs.push(None);
            }
            let Some((index, output)) = ready!(running.poll_next_unpin(cx)) else {
                return Poll::Ready(Ok(mem::take(&mut outputs).into_iter().flatten().collect()));
            };
            outputs[index] = Some(judge(output).inspect_err(|_| running.clear())?);
        }
    })
}
