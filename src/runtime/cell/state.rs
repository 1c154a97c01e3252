//! The one word that says who may touch a task's parts. Each method is one step, by one holder.

use crate::atomic::AtomicU64;
use crate::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// There is a `Job`, queued or running. It alone touches the future.
const ACTIVE: u64 = 1;
/// Woken while `ACTIVE`, perhaps too late for the poll in progress.
const NOTIFIED: u64 = 1 << 1;
/// The future is gone. The output is the handle's, or the job's if there was no handle by then.
const DONE: u64 = 1 << 2;
const CANCELLED: u64 = 1 << 3;
/// Nothing can wake it or take its output any more.
const FORSAKEN: u64 = 1 << 4;
const HANDLE: u64 = 1 << 5;
/// The handle has left a waker. Without this bit the slot is the handle's; with it and `DONE`, the
/// job's.
const AWAITER: u64 = 1 << 6;
/// The bits from here up count wakers. A running job keeps its own changes to itself until the poll
/// ends, so the count means something only without `ACTIVE`.
const WAKER: u64 = 1 << 7;

const HOLDERS: u64 = ACTIVE | HANDLE | !(WAKER - 1);

pub(super) struct State(AtomicU64);

/// What a step leaves its caller to do.
#[derive(PartialEq, Eq)]
#[must_use]
pub(super) enum Next {
    Nothing,
    /// It has the task's `Job`.
    Schedule,
    Free,
}

/// What a job must do about its task's end.
pub(super) enum Ending {
    /// Nothing: it has let go of the task.
    Over,
    /// These, and then [`State::drop_job`].
    Tidy { wakes_awaiter: bool, drops_output: bool },
}

#[inline]
fn with_wakers(state: u64, change: i64) -> u64 {
    state.wrapping_add_signed(change.wrapping_mul(WAKER as i64))
}

impl State {
    /// With a job and a handle.
    #[inline]
    pub(super) fn new() -> Self {
        Self(AtomicU64::new(ACTIVE | HANDLE))
    }

    /// Gives the state that `change` replaced.
    #[inline]
    fn update(&self, mut change: impl FnMut(u64) -> u64) -> u64 {
        self.try_update(|state| Some(change(state))).unwrap_or_else(|state| state)
    }

    #[inline]
    fn try_update(&self, change: impl FnMut(u64) -> Option<u64>) -> Result<u64, u64> {
        self.0.fetch_update(AcqRel, Acquire, change)
    }

    #[inline]
    pub(super) fn is_done(&self) -> bool {
        self.0.load(Acquire) & DONE != 0
    }

    #[inline]
    pub(super) fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed) & CANCELLED != 0
    }

    /// What follows for the holder that has just left the task in `state`. An unfinished task that
    /// nobody can wake gets a last job, so that its future is dropped where it ran.
    #[inline]
    fn after_leaving(&self, state: u64) -> Next {
        if state & HOLDERS != 0 {
            Next::Nothing
        } else if state & DONE != 0 {
            Next::Free
        } else {
            self.0.store(ACTIVE | FORSAKEN, Relaxed);
            Next::Schedule
        }
    }

    /// Gives up `share`, with no atomic write if it is the only one.
    #[inline]
    fn leave(&self, share: u64) -> Next {
        let mut state = self.0.load(Acquire);
        if state & HOLDERS != share {
            state = self.0.fetch_sub(share, AcqRel);
        }
        self.after_leaving(state.wrapping_sub(share))
    }
}

/// A waker's steps.
impl State {
    #[inline]
    pub(super) fn add_waker(&self) {
        self.0.fetch_add(WAKER, Relaxed);
    }

    #[inline]
    pub(super) fn drop_waker(&self) -> Next {
        self.leave(WAKER)
    }

    /// Wakes the task, and changes the count of wakers in the same step.
    #[inline]
    pub(super) fn wake(&self, wakers: i64) -> Next {
        self.rouse(wakers, 0)
    }

    /// It always writes, so that the next poll sees what the caller did before.
    #[inline]
    fn rouse(&self, wakers: i64, flags: u64) -> Next {
        let before = self.update(|state| {
            let wake = match state {
                _ if state & DONE != 0 => 0,
                _ if state & ACTIVE != 0 => NOTIFIED,
                _ => ACTIVE,
            };
            with_wakers(state, wakers) | wake | flags
        });
        match before & (DONE | ACTIVE) {
            0 => Next::Schedule,
            _ => self.after_leaving(with_wakers(before, wakers)),
        }
    }
}

/// The job's steps. `wakers` is how many the poll has made, less those that it has used up.
impl State {
    /// Says whether to poll, or else to drop the future.
    #[inline]
    pub(super) fn begin_poll(&self) -> bool {
        let mut state = self.0.load(Acquire);
        if state & NOTIFIED != 0 {
            state = self.0.fetch_and(!NOTIFIED, AcqRel);
        }
        state & (CANCELLED | FORSAKEN) == 0
    }

    /// After a poll that was pending.
    #[inline]
    pub(super) fn end_poll(&self, wakers: i64, woke_itself: bool) -> Next {
        if woke_itself {
            if wakers != 0 {
                self.0.fetch_add(with_wakers(0, wakers), AcqRel);
            }
            return Next::Schedule;
        }
        let after = |state| {
            with_wakers(state, wakers) & !if state & NOTIFIED != 0 { NOTIFIED } else { ACTIVE }
        };
        match after(self.update(after)) {
            state if state & ACTIVE != 0 => Next::Schedule,
            state => self.after_leaving(state),
        }
    }

    /// Once the output is in place.
    #[inline]
    pub(super) fn finish(&self, wakers: i64) -> Ending {
        let state = with_wakers(self.0.load(Acquire), wakers);
        if state & HOLDERS == ACTIVE {
            self.0.store(state | DONE, Relaxed);
            return Ending::Tidy { wakes_awaiter: false, drops_output: true };
        }
        let is_plain = |state| state & (HANDLE | AWAITER) == HANDLE;
        let before = self.update(|state| {
            (with_wakers(state, wakers) | DONE) & !if is_plain(state) { ACTIVE } else { 0 }
        });
        match is_plain(before) {
            true => Ending::Over,
            false => Ending::Tidy {
                wakes_awaiter: before & AWAITER != 0,
                drops_output: before & HANDLE == 0,
            },
        }
    }

    #[inline]
    pub(super) fn drop_job(&self) -> Next {
        self.leave(ACTIVE)
    }
}

/// The handle's steps.
impl State {
    pub(super) fn cancel(&self) -> Next {
        self.rouse(0, CANCELLED)
    }

    /// Gets the awaiter's slot, unless the task is done.
    #[inline]
    pub(super) fn claim_awaiter(&self) -> bool {
        let (Ok(state) | Err(state)) = self
            .try_update(|state| (state & (DONE | AWAITER) == AWAITER).then_some(state & !AWAITER));
        state & DONE == 0
    }

    /// Hands the slot over, unless the task is done.
    #[inline]
    pub(super) fn leave_awaiter(&self) -> bool {
        self.try_update(|state| (state & DONE == 0).then_some(state | AWAITER)).is_ok()
    }

    /// Gives up a handle that has left no awaiter, unless the task is done.
    #[inline]
    pub(super) fn detach(&self) -> Option<Next> {
        let before =
            self.try_update(|state| (state & DONE == 0).then_some(state & !HANDLE)).ok()?;
        Some(self.after_leaving(before & !HANDLE))
    }

    /// Gives up a handle that has taken the output.
    #[inline]
    pub(super) fn drop_handle(&self) -> Next {
        self.leave(HANDLE)
    }
}
