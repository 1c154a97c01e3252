//! Makes a task yield now and then even if everything that it awaits is always ready.

use std::cell::Cell;
use std::task::{Context, Poll};

/// Operations that one poll may finish without waiting.
const OPERATIONS: i32 = 64;

/// Refusals before the budget comes back by itself, as it must under another executor. There are
/// several so that a task which waits on several ready things sees all of them refuse.
const REFUSALS: i32 = 16;

thread_local! {
    static LEFT: Cell<i32> = const { Cell::new(OPERATIONS) };
}

#[inline]
pub(crate) fn refill() {
    LEFT.set(OPERATIONS);
}

#[inline]
pub(crate) fn is_left() -> bool {
    LEFT.get() > 0
}

/// Counts one operation. On `false` the caller wakes itself and returns `Pending`.
#[inline]
pub(crate) fn spend() -> bool {
    let left = LEFT.get();
    LEFT.set(if left > 1 - REFUSALS { left - 1 } else { OPERATIONS });
    left > 0
}

/// Counts one operation, or yields.
#[inline]
pub(crate) fn poll_spend(cx: &Context<'_>) -> Poll<()> {
    if spend() {
        return Poll::Ready(());
    }
    cx.waker().wake_by_ref();
    Poll::Pending
}
