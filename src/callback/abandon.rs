//! Freeing what will never run, because its thread is ending.
//!
//! Sockets and their closures refer to each other, so dropping the schedule would not be enough.

use std::cell::Cell;

use super::schedule::Work;
use crate::hook;

thread_local! {
    static IS_ABANDONING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn all(works: Vec<Work>) {
    let outer = IS_ABANDONING.replace(true);
    works.into_iter().for_each(|work| hook::contain(|| drop(work)));
    IS_ABANDONING.set(outer);
}

/// A handle whose closures can be freed.
pub(super) trait Abandon {
    fn abandon(&self);
}

/// A handle that the schedule holds, directly or not, and that is abandoned with it.
pub(super) struct Kept<H: Abandon>(H);

pub(super) fn keep<H: Abandon + Clone>(handle: &H) -> Kept<H> {
    Kept(handle.clone())
}

impl<H: Abandon> std::ops::Deref for Kept<H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.0
    }
}

impl<H: Abandon> Drop for Kept<H> {
    fn drop(&mut self) {
        if IS_ABANDONING.get() {
            self.0.abandon();
        }
    }
}
