//! Spawning and joining.

use std::time::Duration;

use crate::os;
use crate::runtime::Runtime;
use crate::sample::Sample;
use crate::window::{Timing, Window};

const EMPTY_BATCH: usize = 1_000;
/// Small enough that a worker which joins in late shows in the figure.
const FAN_OUT_BATCH: usize = 64;
const FAN_OUT_WORK: Duration = Duration::from_micros(100);
const YIELDING_TASKS: usize = 100;
const YIELDS: usize = 1_000;
const ONESHOT_ROUND_TRIPS: usize = 500;

pub(super) async fn spawn_empty(runtime: impl Runtime, timing: Timing) -> Sample {
    spawn_and_join(timing, EMPTY_BATCH, |index| runtime.spawn(async move { index })).await
}

/// The outside thread parks on a neutral executor, so it runs none of the tasks itself.
pub(super) fn spawn_from_outside(runtime: impl Runtime, timing: Timing) -> Sample {
    let outside = move || futures_lite::future::block_on(spawn_empty(runtime, timing));
    // A one-thread runtime makes progress only while this thread is in `block_on`.
    runtime.block_on(smol::unblock(outside))
}

pub(super) async fn fan_out(runtime: impl Runtime, timing: Timing) -> Sample {
    let compute = |index| async move {
        os::compute_for(FAN_OUT_WORK);
        index
    };
    spawn_and_join(timing, FAN_OUT_BATCH, |index| runtime.spawn(compute(index))).await
}

pub(super) async fn spawn_blocking(runtime: impl Runtime, batch: usize, timing: Timing) -> Sample {
    spawn_and_join(timing, batch, |index| runtime.spawn_blocking(move || index)).await
}

/// An operation is one yield.
pub(super) async fn yield_in_turn<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    let work = |index| async move {
        for _ in 0..YIELDS {
            R::yield_now().await;
        }
        index
    };
    let mut sample =
        spawn_and_join(timing, YIELDING_TASKS, |index| runtime.spawn(work(index))).await;
    sample.operations *= YIELDS as f64;
    sample
}

/// Two tasks take turns, so that a receiver has to wait. An operation is one oneshot, made and used.
pub(super) async fn oneshots<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    let make =
        || -> (Vec<_>, Vec<_>) { (0..ONESHOT_ROUND_TRIPS).map(|_| R::oneshot::<usize>()).unzip() };
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let ((asks, questions), (answers, replies)) = (make(), make());
        let echo = runtime.spawn(async move {
            for (question, answer) in questions.into_iter().zip(answers) {
                assert!(question.await.is_some_and(answer), "a oneshot closed early");
            }
        });
        for (serial, (ask, reply)) in asks.into_iter().zip(replies).enumerate() {
            assert!(ask(serial), "a oneshot closed early");
            assert_eq!(reply.await, Some(serial), "a reply differs");
        }
        echo.await;
        window.count(2 * ONESHOT_ROUND_TRIPS);
    }
    window.finish()
}

/// `start` starts a task that gives its index back.
pub(super) async fn spawn_and_join<F: Future<Output = usize>>(
    timing: Timing,
    batch: usize,
    start: impl Fn(usize) -> F,
) -> Sample {
    let mut tasks = Vec::with_capacity(batch);
    let mut window = Window::in_process(timing);
    while window.is_open() {
        tasks.extend((0..batch).map(&start));
        for (index, task) in tasks.drain(..).enumerate() {
            assert_eq!(task.await, index, "a task gave another's result");
        }
        window.count(batch);
    }
    window.finish()
}
