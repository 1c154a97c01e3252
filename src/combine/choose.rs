//! One poll of a select, whether its arms are written out or put together at run time.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::task::{Context, Poll};

use fastrand::Rng;

use crate::runtime::budget;
use crate::runtime::choice::{self, Stage};

thread_local! {
    /// Apart from fastrand's own, which a program may have seeded.
    static SEED: Cell<u64> = Cell::new(RandomState::new().hash_one(()));
}

#[inline]
pub(super) fn with_rng<T>(draw: impl FnOnce(&mut Rng) -> T) -> T {
    SEED.with(|seed| {
        let mut rng = Rng::with_seed(seed.get());
        let drawn = draw(&mut rng);
        seed.set(rng.get_seed());
        drawn
    })
}

/// How a select chooses.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Whether the arms are tried in order.
    pub is_biased: bool,
    /// Whether it gives up if none is ready.
    pub has_default: bool,
}

/// What the poll of one arm found.
#[derive(Debug)]
pub enum Polled<T> {
    /// It has won.
    Ready(T),
    /// It may yet win.
    Pending,
    /// It never will.
    Disabled,
}

impl Rules {
    /// Tries the arms whose numbers are in `order`. `None` means that no arm is chosen.
    #[inline]
    pub(super) fn poll<T>(
        self,
        order: &mut [usize],
        cx: &mut Context<'_>,
        mut poll_arm: impl FnMut(usize, &mut Context<'_>) -> Polled<T>,
    ) -> Poll<Option<T>> {
        choice::during(if self.has_default { Stage::LastTry } else { Stage::Rivalled }, || {
            let mut waits = false;
            for tried in 0..order.len() {
                // A shuffle, drawn only as far as needed. Starting at a random arm and going round
                // would favour those that follow idle ones.
                if !self.is_biased && tried + 1 < order.len() {
                    order.swap(tried, with_rng(|rng| rng.usize(tried..order.len())));
                }
                match budget::lend(|| poll_arm(order[tried], cx)) {
                    Polled::Ready(output) => return Poll::Ready(Some(output)),
                    Polled::Pending => waits = !self.has_default,
                    Polled::Disabled => {}
                }
            }
            if waits { Poll::Pending } else { Poll::Ready(None) }
        })
    }
}
