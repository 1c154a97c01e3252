//! Letting other tasks run.

use std::future::poll_fn;
use std::mem;
use std::task::Poll;

/// Moves the calling task to the back of its queue, so that the others that are ready run first.
///
/// # Cancel safety
///
/// It has no effect to lose.
pub async fn yield_now() {
    let mut yielded = false;
    poll_fn(|cx| {
        if mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        crate::runtime::worker::make_way();
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
