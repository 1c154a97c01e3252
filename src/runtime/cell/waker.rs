//! A task's wakers. On the thread that is polling it, they only keep a tally for the end of the
//! poll.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::task::{Context, RawWaker, RawWakerVTable, Waker};

use super::Raw;
use super::state::State;
use crate::atomic::thread_local;

/// What a task has done with its own wakers in the poll so far.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    task: Option<Raw>,
    pub(super) wakers: i64,
    pub(super) is_woken: bool,
}

thread_local! {
    static CURRENT: Cell<Tally> = const { Cell::new(Tally { task: None, wakers: 0, is_woken: false }) };
}

static TABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, drop);

/// A waker that has no share of its own.
///
/// # Safety
///
/// The caller's share must outlive it.
#[inline]
pub(super) unsafe fn lend(task: Raw) -> ManuallyDrop<Waker> {
    // SAFETY: it is never dropped, and its clones get shares.
    ManuallyDrop::new(unsafe { Waker::new(task.0.as_ptr().cast(), &TABLE) })
}

/// Runs `poll` with `task` as this thread's current one.
///
/// # Safety
///
/// The caller must have the job's share, and not give it up without the tally.
#[inline]
pub(super) unsafe fn polling<T>(task: Raw, poll: impl FnOnce(&mut Context<'_>) -> T) -> (T, Tally) {
    /// Also if the poll unwinds, so that the outer task's tally is not lost.
    struct Restore(Tally);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            CURRENT.with(|current| current.set(self.0));
        }
    }

    let fresh = Tally { task: Some(task), wakers: 0, is_woken: false };
    let _outer = Restore(CURRENT.with(|current| current.replace(fresh)));
    // SAFETY: the job's share outlives the poll.
    let output = poll(&mut Context::from_waker(&*unsafe { lend(task) }));
    (output, CURRENT.with(Cell::get))
}

/// Whether the task that this thread is polling has been cancelled.
pub(crate) fn is_current_cancelled() -> bool {
    // SAFETY: its job's share lasts for as long as it is current.
    CURRENT.with(Cell::get).task.is_some_and(|task| unsafe { task.header() }.state.is_cancelled())
}

/// Adds to the tally if the waker is the current task's, and otherwise gives its task.
#[inline]
fn tally(data: *const (), wakers: i64, wakes: bool) -> Option<Raw> {
    let task = NonNull::new(data.cast_mut().cast()).map(Raw);
    CURRENT.with(|current| {
        let own = current.get();
        if own.task != task {
            return task;
        }
        current.set(Tally { task, wakers: own.wakers + wakers, is_woken: own.is_woken | wakes });
        None
    })
}

unsafe fn clone(data: *const ()) -> RawWaker {
    if let Some(task) = tally(data, 1, false) {
        // SAFETY: the waker is a share, or is lent on one.
        unsafe { task.header() }.state.add_waker();
    }
    RawWaker::new(data, &TABLE)
}

unsafe fn wake(data: *const ()) {
    if let Some(task) = tally(data, -1, true) {
        // SAFETY: the waker is a share, which is used up.
        unsafe { task.step(|state| state.wake(-1)) }
    }
}

unsafe fn wake_by_ref(data: *const ()) {
    if let Some(task) = tally(data, 0, true) {
        // SAFETY: the waker is a share, or is lent on one.
        unsafe { task.step(|state| state.wake(0)) }
    }
}

unsafe fn drop(data: *const ()) {
    if let Some(task) = tally(data, -1, false) {
        // SAFETY: the waker is a share, which is used up.
        unsafe { task.step(State::drop_waker) }
    }
}
