//! Spawning and joining.

use std::time::Duration;

use crate::os::CpuClock;
use crate::runtime::Runtime;
use crate::sample::Sample;
use crate::window::{Timing, Window};

const EMPTY_BATCH: usize = 1_000;
/// Small enough that a worker which joins in late shows in the figure.
const FAN_OUT_BATCH: usize = 64;
const FAN_OUT_WORK: Duration = Duration::from_micros(100);

pub(super) async fn spawn_empty(runtime: impl Runtime, timing: Timing) -> Sample {
    spawn_and_join(runtime, timing, EMPTY_BATCH, || {}).await
}

/// The outside thread parks on a neutral executor, so it runs none of the tasks itself.
pub(super) fn spawn_from_outside(runtime: impl Runtime, timing: Timing) -> Sample {
    let outside = move || futures_lite::future::block_on(spawn_empty(runtime, timing));
    // A one-thread runtime makes progress only while this thread is in `block_on`.
    runtime.block_on(smol::unblock(outside))
}

pub(super) async fn fan_out(runtime: impl Runtime, timing: Timing) -> Sample {
    let compute = || {
        // By the wall clock, a preempted task would seem to get work done.
        let clock = CpuClock::of_this_thread();
        while clock.elapsed() < FAN_OUT_WORK {}
    };
    spawn_and_join(runtime, timing, FAN_OUT_BATCH, compute).await
}

async fn spawn_and_join(
    runtime: impl Runtime,
    timing: Timing,
    batch: usize,
    work: impl Fn() + Copy + Send + 'static,
) -> Sample {
    let mut tasks = Vec::with_capacity(batch);
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for index in 0..batch {
            tasks.push(runtime.spawn(async move {
                work();
                index
            }));
        }
        for (index, task) in tasks.drain(..).enumerate() {
            assert_eq!(task.await, index, "a task gave another's result");
        }
        window.count(batch);
    }
    window.finish()
}
