//! Tasks that wait for each other.

use std::fmt;
use std::future::poll_fn;
use std::task::{Context, Poll, ready};

use super::monitor::Monitor;
use crate::runtime::budget;
use crate::waiters::{Place, Waiters};

/// Holds tasks until a set number have come, and can then be used again.
///
/// ```
/// let barrier = uvtask::sync::Barrier::new(2);
/// let (first, last) = uvtask::block_on(uvtask::concurrently(barrier.wait(), barrier.wait()));
/// assert!(!first.is_leader() && last.is_leader());
/// ```
pub struct Barrier {
    size: usize,
    state: Monitor<State>,
}

struct State {
    round: u64,
    /// Those who have come in this round. One that is dropped no longer counts.
    waiters: Waiters,
}

/// What [`Barrier::wait`] gives.
#[derive(Clone, Copy, Debug)]
pub struct BarrierWaitResult(bool);

impl BarrierWaitResult {
    /// Whether this was the last of its round to come.
    pub fn is_leader(&self) -> bool {
        self.0
    }
}

impl Barrier {
    /// A barrier for `size` tasks. With 0 or 1, nobody waits.
    pub const fn new(size: usize) -> Self {
        Self { size, state: Monitor::new(State { round: 0, waiters: Waiters::new() }) }
    }

    /// Waits until the others have come.
    ///
    /// # Cancel safety
    ///
    /// One that is dropped before the last has come no longer counts.
    pub fn wait(&self) -> impl Future<Output = BarrierWaitResult> {
        let mut arrival = Arrival { barrier: self, round: None, place: None };
        poll_fn(move |cx| arrival.poll(cx))
    }
}

struct Arrival<'a> {
    barrier: &'a Barrier,
    round: Option<u64>,
    place: Option<Place>,
}

impl Arrival<'_> {
    fn poll(&mut self, cx: &Context<'_>) -> Poll<BarrierWaitResult> {
        ready!(budget::poll_spend_little(cx));
        self.barrier.state.with(|state, later| {
            let is_new = self.round.is_none();
            let has_opened = *self.round.get_or_insert(state.round) != state.round;
            let is_leader = is_new && state.waiters.len() + 1 >= self.barrier.size;
            if is_leader {
                state.round += 1;
                later.wake_all(&mut state.waiters);
            }
            let outcome = (has_opened || is_leader).then_some(BarrierWaitResult(is_leader));
            later.wait_unless(outcome, &mut state.waiters, &mut self.place, cx.waker())
        })
    }
}

impl Drop for Arrival<'_> {
    fn drop(&mut self) {
        if self.place.is_some() {
            let place = &mut self.place;
            self.barrier.state.with(|state, later| later.discard(state.waiters.remove(place)));
        }
    }
}

impl fmt::Debug for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let waiting = self.state.read(|state| state.waiters.len());
        f.debug_struct("Barrier").field("size", &self.size).field("waiting", &waiting).finish()
    }
}
