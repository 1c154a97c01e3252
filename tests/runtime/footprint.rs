//! What the runtime costs when there is nothing to do, and what finished work leaves behind.

use uvtask::time::{Timer, interval, sleep};
use uvtask::{Promise, block_on, spawn, spawn_blocking};

use crate::kit::*;
use crate::support::{isolated, ms, resident_bytes};

/// Asserts that `step` leaves less than 16 bytes behind on average.
fn assert_flat(mut step: impl FnMut()) {
    const ROUNDS: usize = 100_000;
    (0..1000).for_each(|_| step());
    let before = resident_bytes();
    (0..ROUNDS).for_each(|_| step());
    let growth = resident_bytes().saturating_sub(before);
    assert!(growth < ROUNDS * 16, "it grew by {growth} bytes");
}

#[test]
fn an_idle_runtime_makes_no_wake_ups() {
    with_workers(4, || {
        let mut echo = Echo::start();
        let _distant = spawn(sleep(HOUR));
        let _unwatched = (interval(ms(1)), Timer::new(ms(1)));
        echo.round_trip();
        block_together(4);
        block_on(sleep(ms(5)));
        spawn_blocking(|| ()).wait();
        assert!(thread_status("State").len() >= 6);
        await_quiet(ms(1100));
        echo.round_trip();
    });
}

#[test]
fn a_task_that_is_in_wait_makes_no_wake_ups() {
    with_workers(1, || {
        let (promise, task) = Promise::new();
        let waiting = spawn(async { task.wait() });
        await_quiet(ms(300));
        promise.resolve(1).unwrap();
        assert_eq!(waiting.wait(), Ok(1));
    });
}

#[test]
fn dropped_sleeps_leave_nothing_behind() {
    isolated(|| assert_flat(|| drop(begun(sleep(HOUR)))));
}

#[test]
fn dropped_waits_on_a_timer_or_a_shared_task_leave_nothing_behind() {
    isolated(|| {
        let timer = Timer::new(HOUR);
        let (_promise, task) = Promise::<()>::new();
        let shared = task.shared();
        let _others = (begun(timer.wait()), begun(shared.clone()));
        assert_flat(|| drop((begun(timer.wait()), begun(shared.clone()))));
    });
}

#[test]
fn cancelled_tasks_leave_nothing_behind() {
    isolated(|| assert_flat(|| _ = block_on(uvtask::spawn_local(hold(())).cancel())));
}
