//! Running callbacks until none is left.

use std::future::poll_fn;
use std::task::Poll;
use std::{io, panic};

use super::dispatcher::{self, Dispatcher, Failure};
use crate::fork;
use crate::runtime::{block_on, local};

/// Runs this thread's callbacks and [local tasks](crate::spawn_local), until all that is left has
/// been [`unref`](super::Handle::unref)'d, or is an [`each`](super::each) that is paused.
///
/// It may be called again, also after an error or a panic, and then goes on with what is left.
/// Tasks on the workers do not hold it up, unless a [`when`](super::when) waits for them. Nor does
/// a socket that was destroyed with bytes still in the kernel: [`drain`](crate::drain) waits for
/// those.
///
/// Inside a local task it waits for all the others, so none of those may be waiting for that one.
///
/// # Errors
///
/// The first error that has no handler. No callback runs after that.
///
/// # Panics
///
/// If a callback panics. If it is called inside a callback, or inside itself.
#[track_caller]
pub fn run() -> io::Result<()> {
    fork::check()?;
    if local::Queue::is_ending() {
        return Ok(());
    }
    let is_nested = |dispatcher: &Dispatcher| {
        dispatcher.is_dispatching.get() || dispatcher.caller.borrow().is_some()
    };
    assert!(
        dispatcher::with(is_nested) != Some(true),
        "callback::run was called inside a callback or itself, where no other callback can run"
    );
    dispatcher::with(|dispatcher| dispatcher.enclosing_tasks.set(local::enclosing_tasks()));
    let _leaving = Leaving;
    let outcome = block_on(poll_fn(|cx| {
        let poll = dispatcher::with(|dispatcher| {
            dispatcher.caller.replace(Some(cx.waker().clone()));
            match dispatcher.failure.take() {
                None if !dispatcher.is_idle(Some(cx.waker())) => {
                    // It may have stopped for this call to return, just before more work came.
                    dispatcher.wake();
                    Poll::Pending
                }
                failure => Poll::Ready(failure),
            }
        });
        poll.unwrap_or(Poll::Ready(None))
    }));
    match outcome {
        None => Ok(()),
        Some(Failure::Error(error)) => Err(error),
        Some(Failure::Panic(payload)) => panic::resume_unwind(payload),
    }
}

struct Leaving;

impl Drop for Leaving {
    fn drop(&mut self) {
        dispatcher::with(|dispatcher| {
            dispatcher.caller.take();
            dispatcher.is_halted.set(false);
            dispatcher.wake();
        });
    }
}
