//! No set-up: the first call works under any executor. Each test has a fresh process.

use std::future::pending;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use uvtask::prelude::*;
use uvtask::time::{Timer, interval, sleep};
use uvtask::{Promise, TimedOut, spawn, spawn_blocking, yield_now};

use crate::kit::*;
use crate::support::{isolated, ms, run};

/// Timers come first, so that no worker is there to drive them.
async fn use_everything() {
    let start = Instant::now();
    sleep(ms(3)).await;
    assert_eq!(pending::<()>().timeout(ms(3)).await, Err(TimedOut));
    assert_eq!(Timer::new(ms(3)).wait().await, Ok(()));
    let beat = interval(ms(3));
    assert!(beat.tick().await.unwrap() < beat.tick().await.unwrap());
    assert_lasted(start, ms(12));

    // More than one poll is allowed to finish, with nobody to refill the allowance.
    for _ in 0..300 {
        sleep(ms(0)).await;
    }
    yield_now().await;

    let (promise, task) = Promise::new();
    thread::spawn(move || promise.resolve(1));
    assert_eq!(task.await, Ok(1));
    assert_eq!(spawn(sleep(ms(1))).map(|()| 2).shared().await, 2);
    assert_eq!(spawn_blocking(|| 3).await, 3);
    assert_eq!(spawn(async { 4 }).wait(), 4);
    assert_eq!(spawn(hold(())).cancel().await, None);
}

#[test]
fn everything_works_in_block_on() {
    isolated(|| uvtask::block_on(use_everything()));
}

#[test]
fn everything_works_in_a_task() {
    with_workers(1, || spawn(use_everything()).wait());
}

#[test]
fn everything_works_on_a_dedicated_thread() {
    isolated(|| uvtask::spawn_with(uvtask::Priority::DEDICATED, use_everything()).wait());
}

#[test]
fn everything_works_on_one_tokio_thread() {
    isolated(|| {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(use_everything());
    });
}

#[test]
fn everything_works_in_tokio_tasks() {
    isolated(|| {
        let tokio = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap();
        for task in [(); 4].map(|()| tokio.spawn(use_everything())) {
            tokio.block_on(task).unwrap();
        }
    });
}

#[test]
fn everything_works_in_a_smol_task() {
    isolated(|| smol::block_on(smol::spawn(use_everything())));
}

#[test]
fn everything_works_under_futures_lite() {
    isolated(|| futures_lite::future::block_on(use_everything()));
}

#[test]
fn many_plain_threads_may_make_the_first_call_at_once() {
    isolated(|| {
        let barrier = Barrier::new(8);
        thread::scope(|scope| {
            for block_on in [uvtask::block_on, futures_lite::future::block_on].repeat(4) {
                let barrier = &barrier;
                scope.spawn(move || {
                    barrier.wait();
                    block_on(use_everything());
                });
            }
        });
    });
}

#[test]
fn everything_works_in_a_thread_locals_destructor() {
    thread_local! {
        static LAST: OnDrop<fn()> = const { OnDrop(|| uvtask::block_on(use_everything())) };
    }

    isolated(|| {
        let thread = thread::spawn(|| {
            // Registered first, so it runs after the runtime's own thread-locals are gone.
            LAST.with(|_| ());
            uvtask::block_on(use_everything());
        });
        thread.join().unwrap();
        assert!(count_threads("uvtask-blocking") > 0);
    });
}

#[test]
fn a_task_may_await_the_futures_of_other_runtimes() {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    spawn(async {
        smol::Timer::after(ms(1)).await;
        sender.send(1).unwrap();
    })
    .detach();
    assert_eq!(run(spawn(receiver)), Ok(1));
}
