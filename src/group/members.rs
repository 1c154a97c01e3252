//! What a scope and a task set share: the list of children whose futures are still alive.

use std::collections::VecDeque;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};

use pin_project_lite::pin_project;
use slab::Slab;

use crate::error::Reason;
use crate::hook::Panic;
use crate::sync::Context;
use crate::sync::monitor::Monitor;
use crate::task::{Guarded, Task, spawn};
use crate::waiters::Waiters;

/// An empty list keeps room for this many.
const KEPT_SEATS: usize = 1024;

/// A child may leave a record, `R`, when it ends.
pub(super) struct Members<R> {
    pub(super) context: Context,
    state: Monitor<State<R>>,
}

struct State<R> {
    alive: Slab<Seat>,
    admitted: u64,
    /// Whether the children have been told to go, and new ones are refused.
    is_dismissed: bool,
    /// Whether the last child has gone, and no more can come.
    is_closed: bool,
    records: VecDeque<R>,
    /// Woken by a record, and when the last child is gone.
    waiters: Waiters,
}

struct Seat {
    /// Tells this child from a later one with the same key.
    number: u64,
    /// Dropping it cancels the child.
    task: Option<Task<()>>,
}

impl<R> Members<R> {
    pub(super) fn new(context: Context) -> Arc<Self> {
        let state = State {
            alive: Slab::new(),
            admitted: 0,
            is_dismissed: false,
            is_closed: false,
            records: VecDeque::new(),
            waiters: Waiters::new(),
        };
        Arc::new(Self { context, state: Monitor::new(state) })
    }

    /// How many children are alive, and how many records have yet to be taken.
    pub(super) fn counts(&self) -> (usize, usize) {
        self.state.read(|state| (state.alive.len(), state.records.len()))
    }

    pub(super) fn record(&self, record: R) {
        self.state.with(|state, later| {
            state.records.push_back(record);
            later.wake_all(&mut state.waiters);
        });
    }

    /// The oldest record, or `None` once there is neither a record nor a child.
    pub(super) fn next_record(&self) -> impl Future<Output = Option<R>> {
        self.state.until(
            |state| &mut state.waiters,
            |state, _| match state.records.pop_front() {
                None if !state.alive.is_empty() => None,
                record => Some(record),
            },
        )
    }

    pub(super) fn has_record(&self) -> impl Future<Output = ()> {
        self.state.until(|state| &mut state.waiters, |state, _| state.records.front().map(drop))
    }

    pub(super) fn take_records(&self) -> VecDeque<R> {
        self.state.with(|state, _| mem::take(&mut state.records))
    }

    /// Waits until every child's future has been dropped.
    pub(super) fn all_gone(&self) -> impl Future<Output = ()> {
        self.state
            .until(|state| &mut state.waiters, |state, _| state.alive.is_empty().then_some(()))
    }

    /// Like [`all_gone`](Self::all_gone), and refuses new children from that moment on.
    pub(super) fn close(&self) -> impl Future<Output = ()> {
        self.state.until(
            |state| &mut state.waiters,
            |state, _| {
                state.alive.is_empty().then(|| (state.is_dismissed, state.is_closed) = (true, true))
            },
        )
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.read(|state| state.is_closed)
    }

    /// Cancels the children and their context, refuses new ones, and says how many it found.
    pub(super) fn dismiss(&self, reason: Reason) -> usize {
        let (count, tasks): (_, Vec<_>) = self.state.with(|state, _| {
            if mem::replace(&mut state.is_dismissed, true) {
                return (0, Vec::new());
            }
            (state.alive.len(), state.alive.iter_mut().map(|(_, seat)| seat.task.take()).collect())
        });
        self.context.cancel(reason);
        drop(tasks);
        count
    }
}

impl<R: Send + 'static> Members<R> {
    /// Spawns a child. If it ends by itself, `finish` is called once its future has been dropped,
    /// and a record that it gives is filed as the child leaves the list.
    #[track_caller]
    pub(super) fn spawn<F: Future + Send + 'static>(
        self: &Arc<Self>,
        future: F,
        finish: impl FnOnce(&Self, Result<F::Output, Panic>) -> Option<R> + Send + 'static,
    ) {
        let admission = self.state.with(|state, _| {
            state.admitted += 1;
            let seat = Seat { number: state.admitted, task: None };
            (!state.is_dismissed).then(|| (state.alive.insert(seat), state.admitted))
        });
        let Some((key, number)) = admission else { return };
        let membership = Membership { members: Arc::clone(self), key, record: None };
        let child =
            Member { future: Some(Guarded::new(future, ())), finish: Some(finish), membership };
        let task = spawn(child).cancel_on_drop();
        // Meanwhile the child may have ended, or been dismissed.
        let unseated = self.state.with(|state, _| match state.alive.get_mut(key) {
            Some(seat) if seat.number == number && !state.is_dismissed => {
                seat.task = Some(task);
                None
            }
            _ => Some((task, state.is_dismissed)),
        });
        if let Some((task, false)) = unseated {
            task.detach();
        }
    }
}

pin_project! {
    /// The fields are dropped in this order, so a child leaves the list last of all.
    struct Member<F, Finish, R> {
        #[pin]
        future: Option<Guarded<F, ()>>,
        finish: Option<Finish>,
        membership: Membership<R>,
    }
}

impl<F, Finish, R> Future for Member<F, Finish, R>
where
    F: Future,
    Finish: FnOnce(&Members<R>, Result<F::Output, Panic>) -> Option<R>,
{
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<()> {
        let mut this = self.project();
        let Some(future) = this.future.as_mut().as_pin_mut() else { return Poll::Ready(()) };
        let outcome = ready!(future.poll(cx));
        this.future.set(None);
        if let Some((finish, result)) = this.finish.take().zip(outcome.open()) {
            this.membership.record = finish(&this.membership.members, result);
        }
        Poll::Ready(())
    }
}

struct Membership<R> {
    members: Arc<Members<R>>,
    key: usize,
    record: Option<R>,
}

impl<R> Drop for Membership<R> {
    fn drop(&mut self) {
        let seat = self.members.state.with(|state, later| {
            let seat = state.alive.remove(self.key);
            if state.alive.is_empty() && state.alive.capacity() > KEPT_SEATS {
                state.alive = Slab::new();
            }
            if state.alive.is_empty() || self.record.is_some() {
                state.records.extend(self.record.take());
                later.wake_all(&mut state.waiters);
            }
            seat
        });
        seat.task.into_iter().for_each(Task::detach);
    }
}
