//! Locks and semaphores. Yielding while holding one makes for contention on one thread too.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::primitives::{Mutex, RwLock, Semaphore};
use crate::runtime::Runtime;
use crate::sample::Sample;
use crate::window::{Timing, Window};

/// How often a task takes the lock before it ends.
const TURNS: usize = 1_000;
const LOCK_TASKS: usize = 8;
const TURNS_PER_WRITE: usize = 10;
const SEMAPHORE_TASKS: usize = 16;
const PERMITS: usize = 4;

pub(super) async fn mutex_uncontended<R: Runtime>(timing: Timing) -> Sample {
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let mutex = R::Mutex::default();
        // Otherwise the compiler may see that nobody else can reach it.
        let mutex = std::hint::black_box(&mutex);
        for _ in 0..TURNS {
            *mutex.exclusive().await += 1;
        }
        assert_eq!(*mutex.exclusive().await, TURNS, "an update was lost");
        window.count(TURNS);
    }
    window.finish()
}

pub(super) async fn mutex_contended<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let mutex = Arc::new(R::Mutex::default());
        contend(runtime, LOCK_TASKS, &mutex, |mutex, _| async move {
            for _ in 0..TURNS {
                increment::<R>(&*mutex).await;
            }
        })
        .await;
        assert_eq!(*mutex.exclusive().await, LOCK_TASKS * TURNS, "an update was lost");
        window.count(LOCK_TASKS * TURNS);
    }
    window.finish()
}

pub(super) async fn rw_lock<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let lock = Arc::new(R::RwLock::default());
        contend(runtime, LOCK_TASKS, &lock, |lock, task| async move {
            let mut seen = 0;
            // The offset keeps the tasks from all writing on the same turn.
            for turn in task..task + TURNS {
                if turn % TURNS_PER_WRITE == 0 {
                    increment::<R>(&*lock).await;
                } else {
                    let count = lock.shared().await;
                    R::yield_now().await;
                    assert!(*count >= seen, "a reader saw an older value");
                    seen = *count;
                }
            }
        })
        .await;
        let writes = LOCK_TASKS * TURNS / TURNS_PER_WRITE;
        assert_eq!(*lock.shared().await, writes, "an update was lost");
        window.count(LOCK_TASKS * TURNS);
    }
    window.finish()
}

pub(super) async fn semaphore<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    let shared = Arc::new((R::Semaphore::with_permits(PERMITS), AtomicUsize::new(0)));
    let mut window = Window::in_process(timing);
    while window.is_open() {
        contend(runtime, SEMAPHORE_TASKS, &shared, |shared, _| async move {
            let (semaphore, holders) = &*shared;
            for _ in 0..TURNS {
                let _permit = semaphore.permit().await;
                assert!(holders.fetch_add(1, Relaxed) < PERMITS, "too many hold a permit");
                R::yield_now().await;
                holders.fetch_sub(1, Relaxed);
            }
        })
        .await;
        window.count(SEMAPHORE_TASKS * TURNS);
    }
    window.finish()
}

/// Reads before the yield and writes after it, so that a second holder would lose an update.
async fn increment<R: Runtime>(lock: &impl Mutex) {
    let mut count = lock.exclusive().await;
    let before = *count;
    R::yield_now().await;
    *count = before + 1;
}

async fn contend<T, F: Future<Output = ()> + Send + 'static>(
    runtime: impl Runtime,
    tasks: usize,
    shared: &Arc<T>,
    work: impl Fn(Arc<T>, usize) -> F,
) {
    let tasks = (0..tasks).map(|task| runtime.spawn(work(Arc::clone(shared), task))).collect();
    super::join_all(tasks).await;
}
