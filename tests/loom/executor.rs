//! Runs futures on loom's threads. It polls only when woken, so a lost wake-up is a deadlock.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use crate::lock::{Flag, assert_unlocked};
use crate::mutex::assert_no_mutex;

#[derive(Default)]
pub struct Alarm(Flag);

impl Alarm {
    pub fn wait(&self) {
        *self.0.wait() = false;
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        assert_no_mutex();
        self.0.raise();
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        assert_unlocked();
        assert_no_mutex();
    }
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    let alarm = Arc::new(Alarm::default());
    let waker = Waker::from(Arc::clone(&alarm));
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        alarm.wait();
    }
}

/// Polls with a waker of its own, whose last copy is the one that `future` keeps.
pub fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(&Arc::new(Alarm::default()).into()))
}

/// Starts a wait that cannot end yet, and gives it back to be dropped or finished.
#[track_caller]
pub fn waiting<F: Future>(future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    assert!(poll_once(future.as_mut()).is_pending());
    future
}

pub fn model(run: impl Fn() + Send + Sync + 'static) {
    model_within(3, run);
}

pub fn model_within(preemptions: usize, run: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(run);
}
