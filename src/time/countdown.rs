//! One run of a [`Timer`](super::Timer), or one tick of an [`Interval`](super::Interval): a
//! deadline that several tasks wait for, and that can be put back or called off until it comes.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Poll, ready};

use super::Sleep;
use super::queue::Time;
use crate::error::Stopped;
use crate::lock::lock;
use crate::runtime::budget;
use crate::waiters::{Waiters, Wakers, Watch, Watched};

#[derive(Clone)]
pub(super) struct Countdown(Arc<Mutex<State>>);

struct State {
    deadline: Time,
    stopped: bool,
    /// Those to tell of a stop. Each has its own sleep for the deadline.
    waiters: Waiters,
}

impl Watched for State {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.waiters
    }
}

impl State {
    fn is_running(&self) -> bool {
        !self.stopped && Time::now() < self.deadline
    }
}

impl Countdown {
    pub(super) fn new(deadline: Time) -> Self {
        Self(Arc::new(Mutex::new(State { deadline, stopped: false, waiters: Waiters::default() })))
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn is_running(&self) -> bool {
        lock(&self.0).is_running()
    }

    /// Moves the deadline to a later one, and says whether the countdown was still running.
    pub(super) fn postpone(&self, deadline: Time) -> bool {
        let mut state = lock(&self.0);
        let is_running = state.is_running();
        if is_running {
            state.deadline = state.deadline.max(deadline);
        }
        is_running
    }

    /// Calls the countdown off unless its time has come.
    pub(super) fn stop(&self) -> Wakers {
        let mut state = lock(&self.0);
        state.stopped |= state.is_running();
        state.waiters.take()
    }

    /// Waits for the deadline, and gives it.
    pub(super) async fn wait(&self) -> Result<Time, Stopped> {
        let mut watch = Watch::new(&self.0);
        let mut deadline = lock(&self.0).deadline;
        let mut sleep = Sleep::until(deadline);
        poll_fn(|cx| {
            loop {
                let has_slept = Pin::new(&mut sleep).poll(cx).is_ready();
                let news = watch.poll(cx, |state| match state.stopped {
                    true => Some(Err(Stopped)),
                    false => has_slept.then_some(Ok(state.deadline)),
                });
                let latest = ready!(news)?;
                if latest == deadline {
                    return Poll::Ready(Ok(deadline));
                }
                (deadline, sleep) = (latest, Sleep::until(latest));
            }
        })
        .await
    }
}

/// Counts `Stopped` against the task's budget, as a sleep that has ended counts itself.
pub(super) async fn giving_way<T>(outcome: Result<T, Stopped>) -> Result<T, Stopped> {
    if outcome.is_err() {
        poll_fn(|cx| budget::poll_spend_little(cx)).await;
    }
    outcome
}
