//! Makes a task yield now and then even if everything that it awaits is always ready.

use std::cell::Cell;
use std::task::{Context, Poll};

/// The cost of a system call, where an operation on a buffer costs 1.
const CALL: i32 = 64;

/// Copying this many bytes to or from the kernel also costs 1.
const BYTES: usize = 256;

/// A call that moves this many is part of a bulk transfer.
pub(crate) const BULK: usize = 32 << 10;

/// What one poll may spend without waiting.
const FULL: i32 = 64 * CALL;

/// Refusals before the budget comes back by itself, as it must under another executor. There are
/// several so that a task which waits on several ready things sees all of them refuse.
const REFUSALS: i32 = 16;

thread_local! {
    /// Below 1, it counts the refusals.
    static LEFT: Cell<i32> = const { Cell::new(FULL) };
    /// For how many more waits the thread counts as being in a bulk transfer.
    static BULK_WAITS: Cell<u8> = const { Cell::new(0) };
}

#[inline]
pub(crate) fn refill() {
    LEFT.set(FULL);
}

#[inline]
pub(crate) fn is_left() -> bool {
    LEFT.get() > 0
}

/// Counts a system call. On `false` the caller wakes itself and returns `Pending`.
#[inline]
pub(crate) fn spend() -> bool {
    take(CALL)
}

/// Like [`spend`], for an operation on a buffer.
#[inline]
pub(crate) fn spend_little() -> bool {
    take(1)
}

/// Counts the bytes that a system call has moved.
#[inline]
pub(crate) fn count_bytes(count: usize) {
    if count >= BULK {
        BULK_WAITS.set(4);
        let cost = i32::try_from(count / BYTES).unwrap_or(FULL);
        LEFT.set(LEFT.get().min((LEFT.get() - cost).max(0)));
    }
}

/// For a thread that is about to wait: whether it has lately been moving bulk data.
pub(super) fn waits_in_bulk() -> bool {
    BULK_WAITS.replace(BULK_WAITS.get().saturating_sub(1)) > 0
}

/// Counts a system call, or yields.
#[inline]
pub(crate) fn poll_spend(cx: &Context<'_>) -> Poll<()> {
    if spend() {
        return Poll::Ready(());
    }
    cx.waker().wake_by_ref();
    Poll::Pending
}

/// Counts an operation on a buffer, or yields.
#[inline]
pub(crate) fn poll_spend_little(cx: &Context<'_>) -> Poll<()> {
    if spend_little() {
        return Poll::Ready(());
    }
    cx.waker().wake_by_ref();
    Poll::Pending
}

/// Polls one of several futures that share a task. If little of the budget is left it is lent a
/// full one, so that its neighbours can neither starve it nor make it lose. What it spends still
/// counts.
#[inline]
pub(crate) fn lend<T>(poll: impl FnOnce() -> T) -> T {
    let left = LEFT.get();
    let is_lent = left < FULL / 2;
    if is_lent {
        refill();
    }
    let outcome = poll();
    if is_lent {
        let spent = FULL - LEFT.get().max(0);
        LEFT.set(left.min((left - spent).max(0)));
    }
    outcome
}

#[inline]
fn take(cost: i32) -> bool {
    let left = LEFT.get();
    LEFT.set(match left {
        1.. => (left - cost).max(0),
        _ if left > 1 - REFUSALS => left - 1,
        _ => FULL,
    });
    left > 0
}
