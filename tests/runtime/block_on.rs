//! `block_on` and `wait`, above all inside tasks.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use uvtask::time::sleep;
use uvtask::{Promise, Task, block_on, spawn, spawn_blocking};

use crate::kit::*;
use crate::support::{ms, watched};

/// A task that takes, with `take`, the result of one nested a level less deep.
fn nested(depth: u32, take: fn(Task<u32>) -> u32) -> Task<u32> {
    spawn(async move {
        sleep(ms(1)).await;
        if depth == 0 { 0 } else { take(nested(depth - 1, take)) + 1 }
    })
}

#[test]
fn block_on_polls_a_borrowing_future_on_the_calling_thread() {
    watched(|| {
        let mut seen = None;
        block_on(async {
            sleep(ms(1)).await;
            seen = Some(thread::current().id());
        });
        assert_eq!(seen, Some(thread::current().id()));
    });
}

#[test]
fn block_on_works_inside_itself_and_in_a_blocking_job() {
    let twice = || block_on(async { block_on(spawn(sleep(ms(1))).map(|()| 1)) });
    assert_eq!(watched(twice), 1);
    assert_eq!(watched(move || spawn_blocking(twice).wait()), 1);
}

#[test]
fn an_outer_block_on_keeps_a_wake_up_that_came_during_an_inner_one() {
    watched(|| {
        let (promise, outer) = Promise::new();
        let inner = async { block_on(spawn(async move { promise.resolve(1) })) };
        assert_eq!(block_on(futures_lite::future::zip(outer, inner)), (Ok(1), Ok(())));
    });
}

#[test]
fn wait_nests_with_one_worker() {
    with_workers(1, || {
        assert_eq!(nested(3, Task::wait).wait(), 3);
        assert_eq!(nested(50, |task| task.shared().wait()).wait(), 50);
    });
}

#[test]
fn block_on_nests_in_tasks_with_one_worker() {
    with_workers(1, || assert_eq!(nested(50, block_on).wait(), 50));
}

#[test]
fn a_mutex_may_be_held_across_wait_while_another_task_wants_it() {
    with_workers(1, || {
        let log = Arc::new(Mutex::new(Vec::new()));
        let (holders, rivals) = (log.clone(), log.clone());
        let rival = spawn(async move {
            let mut log = holders.lock().unwrap();
            let rival = spawn(async move { rivals.lock().unwrap().push("rival") });
            spawn(sleep(ms(5))).wait();
            log.push("holder");
            Some(rival)
        });
        rival.wait().unwrap().wait();
        assert_eq!(*log.lock().unwrap(), ["holder", "rival"]);
    });
}

#[test]
fn no_other_task_runs_on_a_thread_that_waits() {
    with_workers(1, || {
        let others = || spawn(sleep(ms(1))).map(|()| thread::current().id());
        let check = move || {
            for take in [Task::wait, block_on].repeat(10) {
                assert_ne!(take(others()), thread::current().id());
            }
        };
        check();
        spawn(async move { check() }).wait();
    });
}

#[test]
fn a_task_that_blocks_cannot_hold_up_block_on() {
    configured(single_file(), || {
        let (pass, gate) = gate();
        let blocked = spawn(async { pass() });
        gate.await_arrival();
        block_on(sleep(ms(5)));
        assert!(!blocked.is_finished());
    });
}

#[test]
fn timers_carry_on_after_the_thread_that_drove_them_has_left() {
    with_workers(1, || {
        let (sender, fired) = mpsc::channel();
        spawn(sleep(ms(30))).map(move |()| sender.send(())).detach();
        watched(|| block_on(sleep(ms(2))));
        next(&fired);
    });
}
