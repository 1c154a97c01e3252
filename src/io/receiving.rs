//! The one wait behind every reading method.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use super::inbox::{End, Received, Stall, Whose};
use super::stream::Core;
use crate::fork;
use crate::lock::lock;
use crate::runtime::{budget, guests, turn_end};
use crate::waiters::Place;

/// One future's wait for input. Dropping it leaves the stream as it is.
pub(super) struct Reader<'a> {
    core: &'a Arc<Core>,
    pub(super) place: Option<Place>,
}

impl Core {
    /// Waits until `step`, which runs under the inbox's lock, gets what it needs.
    #[inline]
    pub(super) fn receive<T>(
        self: &Arc<Self>,
        mut step: impl FnMut(&mut Received, BorrowedFd<'_>) -> Result<T, Stall>,
    ) -> impl Future<Output = io::Result<T>> {
        let mut reader = Reader::new(self);
        std::future::poll_fn(move |cx| reader.poll(cx, &mut step))
    }
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn new(core: &'a Arc<Core>) -> Self {
        Self { core, place: None }
    }

    #[inline(never)]
    fn leave(&mut self) {
        if !fork::is_child() {
            let _waker;
            let mut received = lock(self.core.inbox());
            _waker = received.readiness.waiters.remove(&mut self.place);
            if received.readiness.waiters.is_empty() {
                received.asked = false;
            }
        }
    }

    #[inline]
    pub(super) fn poll<T>(
        &mut self,
        cx: &Context<'_>,
        step: &mut impl FnMut(&mut Received, BorrowedFd<'_>) -> Result<T, Stall>,
    ) -> Poll<io::Result<T>> {
        fork::check()?;
        let core = self.core;
        if core.has_failed_send.load(Relaxed) {
            core.report_unheard_failure()?;
        }
        loop {
            // Declared first, so that it is dropped after the lock, also if `step` unwinds.
            let _old_waker;
            let mut received = lock(core.inbox());
            if received.reader == Whose::ExpectedGuest {
                received.reader = Whose::Guest;
                guests::arrive();
            }
            _old_waker = received.readiness.waiters.remove(&mut self.place);
            let reclaimed = core.uv.promise().reclaim(&mut received);
            let had = received.buffer.len();
            // Otherwise it makes a system call, which is counted, or waits.
            let may_end_at_once = had > 0 || received.end.is_some() || received.closed;
            let outcome = match reclaimed {
                Ok(()) if may_end_at_once && !budget::spend_little() => Err(Stall::Yield),
                reclaimed => reclaimed.and_then(|()| step(&mut received, core.uv.fd())),
            };
            // What is in the buffer now may be what another reader waits for, and libuv does not
            // report bytes that have left the kernel.
            if !received.readiness.waiters.is_empty()
                && (outcome.is_ok() || received.buffer.len() > had)
            {
                let others = received.readiness.waiters.take();
                drop(received);
                others.wake();
                match outcome {
                    Ok(value) => return Poll::Ready(Ok(value)),
                    Err(Stall::Failed(error)) => return Poll::Ready(Err(error)),
                    Err(_) => continue,
                }
            }
            match outcome {
                Ok(value) => return Poll::Ready(Ok(value)),
                Err(Stall::Failed(error)) => return Poll::Ready(Err(error)),
                Err(Stall::Yield) => {
                    drop(received);
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
                Err(Stall::Unverified) => {
                    drop(received);
                    let verdict = core.verify_end();
                    let mut received = lock(core.inbox());
                    if received.end == Some(End::Unverified) {
                        received.end = Some(verdict);
                    }
                }
                Err(Stall::Blocked) => {
                    let _none = received.readiness.waiters.enlist(&mut self.place, cx.waker());
                    let is_guest = !turn_end::is_seen();
                    received.reader = if is_guest { Whose::Guest } else { Whose::Ours };
                    let starts_watch = received.readiness.claim_watch();
                    drop(received);
                    core.flush_fed_if_turns_are_unseen();
                    if starts_watch {
                        core.uv.watch();
                    }
                    if is_guest {
                        guests::drive_if_due();
                    }
                    return Poll::Pending;
                }
            }
        }
    }
}

impl Drop for Reader<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_some() {
            self.leave();
        }
    }
}
