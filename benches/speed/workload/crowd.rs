//! Many tasks that all wait at once, to show how costs grow with their number.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{io, process};

use futures::{FutureExt, future};

use super::timers::{LIVE_STRIDE_MS, NEVER, sleep_until};
use crate::os;
use crate::primitives::Semaphore;
use crate::runtime::Runtime;
use crate::sample::Sample;
use crate::window::{Meter, Timing, Window};

/// Between deadlines. It is less than firing a timer costs, so the spread is never the limit.
const TIMER_SPACING_NANOS: u64 = 10;

/// What each task waits for.
#[derive(Clone, Copy)]
pub(crate) enum Wait {
    /// One of its own.
    Oneshot,
    Timer,
    /// The one permit, which each passes on.
    Semaphore,
}

/// A number of tasks, and what they wait for.
#[derive(Clone, Copy)]
pub(crate) struct Crowd {
    pub(crate) wait: Wait,
    pub(crate) size: usize,
}

/// How many tasks have come to their wait.
static ARRIVED: AtomicUsize = AtomicUsize::new(0);

impl Crowd {
    /// The reading is the time to spawn, park, wake and join a task, in nanoseconds.
    pub(super) async fn time(self, runtime: impl Runtime, timing: Timing) -> Sample {
        let mut lead = Duration::ZERO;
        let mut window = Window::in_process(timing);
        while window.is_open() {
            let started = Instant::now();
            let due = started + lead;
            let (gathered, released) =
                self.pass(runtime, due, || Some(Instant::now())).await.expect("it ran to the end");
            let (gathering, ended) = (gathered - started, Instant::now());
            // Timers are all live at once only if none fell due while they were being armed.
            lead = gathering * 3 / 2;
            if released >= gathered {
                let nanos = (gathering + (ended - released)).as_secs_f64() * 1e9;
                window.record_many(self.size, nanos / self.size as f64);
            }
        }
        window.finish()
    }

    /// The reading is the growth in resident bytes for each waiting task, with its handle.
    pub(super) async fn memory(self, runtime: impl Runtime) -> io::Result<Sample> {
        let resident = || os::resident_bytes(process::id() as libc::pid_t);
        let (before, meter) = (resident()? as f64, Meter::of_this_process());
        let size = self.size as f64;
        let mut sample = None;
        let weigh = || {
            sample =
                Some(resident().map(|after| meter.sample(size, (after as f64 - before) / size)));
            None
        };
        self.pass(runtime, Instant::now() + NEVER, weigh).await;
        sample.expect("the crowd gathered")
    }

    /// Calls `gathered` once all the tasks wait, and abandons them unless it gives the time.
    /// Gives that time, and when their release began.
    async fn pass<R: Runtime>(
        self,
        runtime: R,
        due: Instant,
        gathered: impl FnOnce() -> Option<Instant>,
    ) -> Option<(Instant, Instant)> {
        match self.wait {
            Wait::Oneshot => {
                let mut senders = Vec::with_capacity(self.size);
                let tasks = self
                    .gather(runtime, &mut |_| {
                        let (send, receiver) = R::oneshot();
                        senders.push(send);
                        receiver
                    })
                    .await;
                let now = gathered()?;
                for (index, send) in senders.into_iter().enumerate() {
                    assert!(send(index), "a task has gone");
                }
                join(tasks).await;
                Some((now, now))
            }
            Wait::Timer => {
                let tasks = self
                    .gather(runtime, &mut |index| async move {
                        let place = index as u64 * LIVE_STRIDE_MS % self.size as u64;
                        sleep_until(
                            runtime,
                            due + Duration::from_nanos(place * TIMER_SPACING_NANOS),
                        )
                        .await;
                        Some(index)
                    })
                    .await;
                let now = gathered()?;
                join(tasks).await;
                Some((now, due))
            }
            Wait::Semaphore => {
                let semaphore = Arc::new(R::Semaphore::with_permits(1));
                let held = semaphore.permit().await;
                let tasks = self
                    .gather(runtime, &mut |index| {
                        let semaphore = Arc::clone(&semaphore);
                        async move {
                            drop(semaphore.permit().await);
                            Some(index)
                        }
                    })
                    .await;
                let now = gathered()?;
                drop(held);
                join(tasks).await;
                Some((now, now))
            }
        }
    }

    async fn gather<R: Runtime, F: Future<Output = Option<usize>> + Send + 'static>(
        self,
        runtime: R,
        wait: &mut (dyn FnMut(usize) -> F + Send),
    ) -> Vec<impl Future<Output = Option<usize>> + Send + use<R, F>> {
        ARRIVED.store(0, Relaxed);
        // An `async` block would hold the wait twice, and a channel would add its future's size.
        let arrive = |wait| {
            future::lazy(|_| {
                ARRIVED.fetch_add(1, Relaxed);
                wait
            })
            .flatten()
        };
        let tasks = (0..self.size).map(|index| runtime.spawn(arrive(wait(index)))).collect();
        while ARRIVED.load(Relaxed) < self.size {
            R::yield_now().await;
        }
        tasks
    }
}

async fn join(tasks: Vec<impl Future<Output = Option<usize>>>) {
    for (index, task) in tasks.into_iter().enumerate() {
        assert_eq!(task.await, Some(index), "a task gave another's result");
    }
}
