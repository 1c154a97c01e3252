//! The right to a task's output.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::task::{Poll, Waker};

use super::state::State;
use super::{Header, Meta, Raw};

/// Dropping it lets the task run on.
pub(crate) struct Handle<T> {
    task: Raw,
    output: PhantomData<T>,
}

// SAFETY: it reaches only the output, and only by moving it out. The rest of the header is `Sync`.
unsafe impl<T: Send> Send for Handle<T> {}
// SAFETY: a shared handle does not reach the output.
unsafe impl<T> Sync for Handle<T> {}
impl<T> UnwindSafe for Handle<T> {}
impl<T> RefUnwindSafe for Handle<T> {}

impl<T> Handle<T> {
    /// # Safety
    ///
    /// The caller gives it the handle's share of `task`, whose output must be a `T`.
    #[inline]
    pub(super) unsafe fn new(task: Raw) -> Self {
        Self { task, output: PhantomData }
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: this is a share.
        unsafe { self.task.header() }
    }

    pub(crate) fn meta(&self) -> &Meta {
        &self.header().meta
    }

    /// Whether its future has been dropped.
    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.header().state.is_done()
    }

    /// Has the future dropped in place of its next poll.
    pub(crate) fn cancel(&self) {
        // SAFETY: this is a share, and the step keeps it.
        unsafe { self.task.step(State::cancel) }
    }

    /// Gives the output, or `None` if the task was cancelled first or the output has been taken.
    #[inline]
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<Option<T>> {
        let header = self.header();
        if header.state.claim_awaiter() {
            let waker = Some(waker.clone());
            // SAFETY: the slot is ours until `leave_awaiter` succeeds.
            let _old = header.awaiter.with_mut(|slot| unsafe { slot.replace(waker) });
            if header.state.leave_awaiter() {
                return Poll::Pending;
            }
            // SAFETY: as above.
            drop(unsafe { header.take_awaiter() });
        }
        // SAFETY: one of those steps has seen `DONE`.
        Poll::Ready(unsafe { self.take() })
    }

    /// # Safety
    ///
    /// This thread must have seen that the task is done.
    #[inline]
    unsafe fn take(&mut self) -> Option<T> {
        let mut output = MaybeUninit::<Option<T>>::uninit();
        // SAFETY: the output is ours, and the call initialises `output`.
        unsafe {
            (self.header().table.take_output)(self.task, output.as_mut_ptr().cast());
            output.assume_init()
        }
    }
}

impl<T> Drop for Handle<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: these are the handle's steps. `detach` or `drop_handle` is the last, and either
        // of the first two fails only on seeing `DONE`.
        unsafe {
            let _awaiter;
            if self.header().state.claim_awaiter() {
                _awaiter = self.header().take_awaiter();
                if let Some(next) = self.header().state.detach() {
                    return self.task.follow(next);
                }
            }
            let _output = self.take();
            self.task.step(State::drop_handle);
        }
    }
}
