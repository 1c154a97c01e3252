//! What [`select!`](crate::select) expands to. It is not part of the API.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

pub use super::choose::{Polled, Rules};
use crate::runtime::budget;

/// The output of one arm in a list. A list's end gives `()`, which stands for no arm.
#[derive(Debug)]
pub enum Chosen<T, Rest> {
    /// That of the first.
    First(T),
    /// That of another.
    Rest(Rest),
}

/// A list of arms: an [`Arm`], or the empty `()`.
pub trait Arms {
    /// Nested [`Chosen`]s.
    type Output;

    /// The output that stands for no arm.
    fn none() -> Self::Output;

    /// Polls the arm at `index`.
    fn poll_arm(self: Pin<&mut Self>, index: usize, cx: &mut Context<'_>) -> Polled<Self::Output>;
}

impl Arms for () {
    type Output = ();

    fn none() {}

    fn poll_arm(self: Pin<&mut Self>, _: usize, _: &mut Context<'_>) -> Polled<()> {
        Polled::Disabled
    }
}

pin_project! {
    /// One arm, and those after it.
    #[derive(Debug)]
    pub struct Arm<F, P, Rest> {
        #[pin]
        future: Option<F>,
        pattern: P,
        #[pin]
        rest: Rest,
    }
}

/// An arm that is disabled if there is no `future`, or once `pattern` has refused its output.
#[inline]
pub fn arm<F, P, Rest>(future: Option<F>, pattern: P, rest: Rest) -> Arm<F, P, Rest>
where
    F: Future,
    P: Fn(F::Output) -> Option<F::Output>,
{
    Arm { future, pattern, rest }
}

impl<F, P, Rest> Arms for Arm<F, P, Rest>
where
    F: Future,
    P: Fn(F::Output) -> Option<F::Output>,
    Rest: Arms,
{
    type Output = Chosen<F::Output, Rest::Output>;

    #[inline]
    fn none() -> Self::Output {
        Chosen::Rest(Rest::none())
    }

    #[inline]
    fn poll_arm(self: Pin<&mut Self>, index: usize, cx: &mut Context<'_>) -> Polled<Self::Output> {
        let mut this = self.project();
        if let Some(index) = index.checked_sub(1) {
            return match this.rest.poll_arm(index, cx) {
                Polled::Ready(output) => Polled::Ready(Chosen::Rest(output)),
                Polled::Pending => Polled::Pending,
                Polled::Disabled => Polled::Disabled,
            };
        }
        let Some(future) = this.future.as_mut().as_pin_mut() else { return Polled::Disabled };
        let Poll::Ready(output) = future.poll(cx) else { return Polled::Pending };
        match (this.pattern)(output) {
            Some(output) => Polled::Ready(Chosen::First(output)),
            None => {
                this.future.set(None);
                Polled::Disabled
            }
        }
    }
}

pin_project! {
    /// The future that chooses among arms.
    #[derive(Debug)]
    pub struct Choice<A, Order> {
        rules: Rules,
        order: Order,
        #[pin]
        arms: A,
    }
}

/// Chooses among `COUNT` arms.
#[inline]
pub fn choose<const COUNT: usize, A>(rules: Rules, arms: A) -> Choice<A, [usize; COUNT]> {
    Choice { rules, order: std::array::from_fn(|index| index), arms }
}

impl<A: Arms, const COUNT: usize> Future for Choice<A, [usize; COUNT]> {
    type Output = A::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<A::Output> {
        ready!(budget::poll_spend_little(cx));
        let mut this = self.project();
        let poll =
            this.rules.poll(this.order, cx, |index, cx| this.arms.as_mut().poll_arm(index, cx));
        poll.map(|output| output.unwrap_or_else(A::none))
    }
}
