//! A select whose arms are put together at run time.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use futures_util::FutureExt;

use super::choose::{Polled, Rules};
use crate::runtime::budget;

/// A [`select!`](crate::select) whose arms are put together at run time.
///
/// Awaiting it gives the output of the first arm to end, or `None` if it has no arm. The other arms
/// stay until it is dropped, so awaiting `&mut select` again gives the next. Being a future, it can
/// be an arm of `select!`; [`nest`](Self::nest) makes it part of another `Select`.
///
/// Each wake-up polls every arm. For thousands of arms, use [`race_all`](crate::race_all) or a
/// [`StreamMap`](crate::sync::StreamMap).
///
/// ```
/// use std::time::Duration;
/// use uvtask::{Select, sync::channel, time::sleep};
///
/// let (senders, receivers): (Vec<_>, Vec<_>) = (0..3).map(|_| channel::unbounded()).unzip();
/// senders[1].try_send("hello").unwrap();
///
/// let mut select = Select::new().arm(sleep(Duration::from_secs(60)), |()| None);
/// for (index, receiver) in receivers.iter().enumerate() {
///     select = select.arm(receiver.recv(), move |word| Some((index, word?)));
/// }
/// assert_eq!(uvtask::block_on(select), Some(Some((1, "hello"))));
/// ```
///
/// # Cancel safety
///
/// That of its arms.
#[must_use = "a select does nothing unless it is awaited"]
pub struct Select<'a, T> {
    arms: Vec<Pin<Box<dyn Future<Output = T> + Send + 'a>>>,
    /// The arms' numbers, kept between polls for its memory.
    order: Vec<usize>,
    is_biased: bool,
}

impl<'a, T> Select<'a, T> {
    /// One with no arm yet. Of the arms that are ready, each is as likely to win.
    pub fn new() -> Self {
        Self { arms: Vec::new(), order: Vec::new(), is_biased: false }
    }

    /// Makes the ready arm that was added first win.
    pub fn biased(self) -> Self {
        Self { is_biased: true, ..self }
    }

    /// Adds an arm. If `future` wins, the select gives what `handler` makes of its output.
    pub fn arm<F>(mut self, future: F, handler: impl FnOnce(F::Output) -> T + Send + 'a) -> Self
    where
        F: Future + Send + 'a,
    {
        self.arms.push(Box::pin(future.map(handler)));
        self
    }

    /// Adds all the arms of `other`, each with the same chance as those that are here.
    pub fn nest(mut self, mut other: Self) -> Self {
        self.arms.append(&mut other.arms);
        self
    }

    /// How many arms have yet to win.
    pub fn len(&self) -> usize {
        self.arms.len()
    }

    /// Whether it has no arm.
    pub fn is_empty(&self) -> bool {
        self.arms.is_empty()
    }

    /// The output of an arm that is ready now, like a `select!` with `default`. It needs no task.
    pub fn try_now(mut self) -> Option<T> {
        match self.poll_arms(true, &mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => output,
            Poll::Pending => None,
        }
    }

    fn poll_arms(&mut self, has_default: bool, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let Self { arms, order, is_biased } = self;
        order.clear();
        order.extend(0..arms.len());
        Rules { is_biased: *is_biased, has_default }.poll(order, cx, |index, cx| {
            let Poll::Ready(output) = arms[index].as_mut().poll(cx) else { return Polled::Pending };
            drop(arms.remove(index));
            Polled::Ready(output)
        })
    }
}

impl<T> Future for Select<'_, T> {
    type Output = Option<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        ready!(budget::poll_spend_little(cx));
        self.poll_arms(false, cx)
    }
}

impl<T> Default for Select<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Select<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Select")
            .field("arms", &self.len())
            .field("biased", &self.is_biased)
            .finish()
    }
}
