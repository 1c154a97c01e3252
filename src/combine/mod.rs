//! Awaiting several futures in one task: the first of them, or all.

pub mod arms;
mod choose;
mod concurrent;
mod dynamic;
mod race;
mod select;

pub use concurrent::{
    concurrently, concurrently_all, map_concurrent, try_concurrently, try_concurrently_all,
    try_map_concurrent,
};
pub use dynamic::Select;
pub use race::{race, race_all, try_race, try_race_all, wait_any};

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::runtime::budget;

pin_project! {
    /// A future that its neighbours cannot starve by using up the task's budget. It gives its label
    /// with its output.
    struct Branch<L, F> {
        label: L,
        #[pin]
        future: F,
    }
}

impl<L: Copy, F: Future> Future for Branch<L, F> {
    type Output = (L, F::Output);

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        budget::lend(|| this.future.poll(cx)).map(|output| (*this.label, output))
    }
}
