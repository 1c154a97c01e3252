//! One task's result, for many waiters.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::{fmt, panic};

use super::guarded::Outcome;
use super::spawn::inline_with;
use super::{Task, handle};
use crate::hook;
use crate::lock::lock;
use crate::runtime::local::Home;
use crate::waiters::{Place, Waiters};

/// A [`Task`] that any number of clones can await, each getting a clone of the result.
///
/// If the task panicked, the first waiter gets that panic and the others one with its message.
/// Dropping the last clone does what dropping the task would.
///
/// # Cancel safety
///
/// A clone that is dropped takes nothing from the others.
#[must_use = "this is the only way to the result"]
pub struct Shared<T> {
    board: Arc<Board<T>>,
    /// Awaits the task for everyone, and is cancelled with the last clone.
    relay: Arc<Task<()>>,
    home: Option<Home>,
    place: Option<Place>,
}

struct Board<T> {
    /// Apart from `waiters`, since cloning the value is user code.
    result: Mutex<Option<Result<T, Panicked>>>,
    waiters: Mutex<(bool, Waiters)>,
}

struct Panicked {
    message: String,
    original: Option<Outcome<()>>,
}

impl<T: Clone + Send + 'static> Task<T> {
    /// Lets many waiters have the result.
    ///
    /// ```
    /// let answer = uvtask::spawn(async { 42 }).shared();
    /// assert_eq!(answer.clone().wait() + answer.wait(), 84);
    /// ```
    pub fn shared(mut self) -> Shared<T> {
        let board = Arc::new(Board { result: Mutex::new(None), waiters: Mutex::default() });
        let (meta, theirs) = (self.meta(), Arc::clone(&board));
        let home = meta.home.clone();
        let relay = inline_with(meta, async move {
            let result = poll_fn(|cx| self.poll_caught(cx)).await.map_err(|payload| Panicked {
                message: hook::panic_message(&payload).to_owned(),
                original: Some(Err(payload).into()),
            });
            *lock(&theirs.result) = Some(result);
            let mut waiters = lock(&theirs.waiters);
            waiters.0 = true;
            let wakers = waiters.1.take();
            drop(waiters);
            wakers.wake();
        });
        Shared { board, relay: Arc::new(relay.cancel_on_drop()), home, place: None }
    }
}

impl<T: Clone> Shared<T> {
    /// Blocks this thread until the task is done, as [`Task::wait`] does.
    ///
    /// # Panics
    ///
    /// As [`Task::wait`] does.
    #[track_caller]
    pub fn wait(&self) -> T {
        handle::wait(self.is_finished(), self.home.clone(), self.clone())
    }
}

impl<T> Shared<T> {
    /// Whether the result is there.
    pub fn is_finished(&self) -> bool {
        lock(&self.board.waiters).0
    }
}

impl<T: Clone> Future for Shared<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let Self { board, place, .. } = &mut *self;
        let mut waiters = lock(&board.waiters);
        if !waiters.0 {
            let _replaced = waiters.1.enlist(place, cx.waker());
            drop(waiters);
            return Poll::Pending;
        }
        drop(waiters);
        let payload = match &mut *lock(&board.result) {
            Some(Ok(value)) => return Poll::Ready(value.clone()),
            Some(Err(Panicked { message, original })) => {
                let original = original.take().and_then(|original| original.open()?.err());
                original.unwrap_or_else(|| Box::new(message.clone()))
            }
            None => unreachable!("the result is posted before the task counts as finished"),
        };
        panic::resume_unwind(payload)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self {
            board: Arc::clone(&self.board),
            relay: Arc::clone(&self.relay),
            home: self.home.clone(),
            place: None,
        }
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        if self.place.is_some() {
            let _waker = lock(&self.board.waiters).1.remove(&mut self.place);
        }
    }
}

impl<T> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shared").field("finished", &self.is_finished()).finish()
    }
}
