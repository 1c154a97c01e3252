//! Blocking a thread on a future.

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Instant;

use super::blocking::errands::WaitingJob;
use super::driver::{self, Idler};
use super::parker::Parker;
use super::{budget, local, turn_end, worker};
use crate::fork;

/// A thread that is never idle polls the loop once in this many rounds.
const ROUNDS_PER_TURN: u32 = 16;

const YIELDS: usize = 4;

thread_local! {
    /// Kept between calls, so that a run of short waits learns to poll instead of sleeping.
    static IDLER: Cell<Option<Idler>> = const { Cell::new(None) };
}

/// Runs `future` on this thread until it is done, and returns its output.
///
/// While it waits, the thread drives the event loop and runs its own
/// [`spawn_local`](crate::spawn_local) tasks. It never runs other tasks, so one that blocks cannot
/// hold it up. It may be called from any thread, inside a task, and inside itself; a worker that
/// blocks here is replaced at once.
///
/// # Panics
///
/// If `future` panics, or in a child forked after the runtime's first use.
///
/// ```
/// let answer = uvtask::block_on(async { uvtask::spawn(async { 6 * 7 }).await });
/// assert_eq!(answer, 42);
/// ```
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    super::start();
    let alarm = Alarm::new();
    let host = local::Host::enter(&alarm.parker);
    block(future, &alarm, || host.run_queued())
}

/// Like [`block_on`], but runs nothing else on this thread's stack.
#[track_caller]
pub(crate) fn wait<F: Future>(future: F) -> F::Output {
    super::start();
    block(future, &Alarm::new(), || ())
}

/// For a thread that would otherwise [`wait`] for another thread: gives that one a few chances
/// first, which is cheaper than being woken by it.
pub(crate) fn try_for_a_moment<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    (0..YIELDS).find_map(|_| {
        std::thread::yield_now();
        attempt()
    })
}

fn block<F: Future>(future: F, alarm: &Arc<Alarm>, run_local_tasks: impl Fn()) -> F::Output {
    let mut stay =
        Stay { idler: IDLER.take().or(Some(Idler::new(1))), _turns: turn_end::Scope::enter() };
    let waker = Waker::from(Arc::clone(alarm));
    let mut cx = Context::from_waker(&waker);
    let mut future = pin!(future);
    let (mut busy_rounds, mut waiting_job) = (0, None);
    loop {
        alarm.parker.take_notification();
        if alarm.rung.swap(false, SeqCst) {
            budget::refill();
            if let Poll::Ready(output) = future.as_mut().poll(&mut cx) {
                return output;
            }
        }
        fork::assert_parent();
        worker::stand_aside();
        waiting_job = waiting_job.or_else(WaitingJob::here);
        run_local_tasks();
        turn_end::run();

        if !alarm.parker.is_notified() {
            busy_rounds = 0;
            if let Some(idler) = &mut stay.idler {
                idler.wait(&alarm.parker, true, None, || false);
            }
        } else if busy_rounds == ROUNDS_PER_TURN {
            busy_rounds = 0;
            driver::poll(Instant::now());
        } else {
            busy_rounds += 1;
        }
    }
}

/// The waker of the blocking future.
struct Alarm {
    /// Tells its wake-ups from those of local tasks, which share the parker.
    rung: AtomicBool,
    parker: Arc<Parker>,
}

impl Alarm {
    fn new() -> Arc<Self> {
        Arc::new(Self { rung: AtomicBool::new(true), parker: Arc::new(Parker::new(true)) })
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.rung.store(true, SeqCst);
        self.parker.notify();
    }
}

/// What must be put right when a blocking call returns or unwinds.
struct Stay {
    idler: Option<Idler>,
    _turns: turn_end::Scope,
}

impl Drop for Stay {
    fn drop(&mut self) {
        IDLER.set(self.idler.take());
        if !fork::is_child() {
            driver::hand_over();
        }
    }
}
