//! Every cell of `Timer`'s state table.

use std::thread;
use std::time::{Duration, Instant};

use uvtask::prelude::*;
use uvtask::time::{Timer, sleep};
use uvtask::{Stopped, Task, TimedOut, block_on, spawn};

use crate::kit::*;
use crate::support::{ms, run, watched};

const PERIOD: Duration = ms(20);

/// A task that waits for a clone of `timer`.
fn waiter(timer: &Timer) -> Task<Result<(), Stopped>> {
    let timer = timer.clone();
    spawn(async move { timer.wait().await })
}

fn fired() -> Timer {
    let timer = Timer::new(PERIOD);
    assert_eq!(run(waiter(&timer)), Ok(()));
    timer
}

fn stopped(period: Duration) -> Timer {
    let timer = Timer::new(period);
    timer.stop();
    timer
}

fn assert_reset_runs_a_full_period(timer: &Timer, period: Duration) {
    let start = Instant::now();
    timer.reset();
    assert_eq!(run(waiter(timer)), Ok(()));
    assert_lasted(start, period);
}

#[test]
fn all_waits_on_a_running_timer_end_when_it_fires() {
    let start = Instant::now();
    let timer = Timer::new(PERIOD);
    let ends = [(); 2].map(|()| waiter(&timer).map(move |result| (result, start.elapsed())));
    for (result, elapsed) in ends.map(run) {
        assert_eq!(result, Ok(()));
        assert!(elapsed >= PERIOD);
    }
}

#[test]
fn a_timer_runs_from_its_creation_with_nobody_waiting() {
    let timer = Timer::new(PERIOD);
    thread::sleep(PERIOD);
    timer.stop();
    assert_eq!(run(waiter(&timer)), Ok(()));
}

#[test]
fn a_reset_at_half_time_gives_present_waiters_a_full_period() {
    watched(|| {
        let (start, period) = (Instant::now(), ms(300));
        let timer = Timer::new(period);
        let waits = [begun(timer.wait()), begun(timer.wait())];
        thread::sleep(period / 2);
        let reset_at = Instant::now();
        timer.reset();
        let was_in_time = start.elapsed() < period;
        for wait in waits {
            assert_eq!(block_on(wait), Ok(()));
            assert_lasted(if was_in_time { reset_at } else { start }, period);
        }
    });
}

#[test]
fn stopping_a_running_timer_ends_its_waiters_with_stopped() {
    let timer = Timer::new(HOUR);
    let waiters =
        [timer.clone(), timer.clone()].map(|timer| spawn(begun(async move { timer.wait().await })));
    timer.stop();
    assert_eq!(waiters.map(run), [Err(Stopped); 2]);
}

#[test]
fn a_waiter_hears_of_a_stop_even_if_a_reset_follows_before_it_runs() {
    let timer = Timer::new(HOUR);
    let waiting = begun(timer.wait());
    timer.stop();
    timer.reset();
    assert_eq!(at_once(waiting), Err(Stopped));
}

#[test]
fn waiting_on_a_fired_timer_is_ok_at_once() {
    assert_eq!(at_once(fired().wait()), Ok(()));
}

#[test]
fn resetting_a_fired_timer_runs_it_again() {
    assert_reset_runs_a_full_period(&fired(), PERIOD);
}

#[test]
fn stopping_a_fired_timer_leaves_it_fired() {
    let timer = fired();
    timer.stop();
    assert_eq!(at_once(timer.wait()), Ok(()));
}

#[test]
fn waiting_on_a_stopped_timer_is_stopped_at_once() {
    assert_eq!(at_once(stopped(HOUR).wait()), Err(Stopped));
}

#[test]
fn resetting_a_stopped_timer_runs_it_again() {
    assert_reset_runs_a_full_period(&stopped(PERIOD), PERIOD);
}

#[test]
fn stopping_a_stopped_timer_leaves_it_stopped() {
    let timer = stopped(HOUR);
    timer.stop();
    assert_eq!(at_once(timer.wait()), Err(Stopped));
}

#[test]
fn dropping_a_wait_changes_nothing() {
    run(async {
        let start = Instant::now();
        let timer = Timer::new(PERIOD);
        while timer.wait().timeout(ms(1)).await != Ok(Ok(())) {}
        assert_lasted(start, PERIOD);
    });
}

#[test]
fn a_continuation_may_stop_reset_and_drop_its_own_timer() {
    let timer = Timer::new(ms(1));
    let task = waiter(&timer).then(|first| async move {
        timer.stop();
        timer.reset();
        let second = timer.wait().await;
        drop(timer);
        sleep(ms(1)).await;
        [first, second]
    });
    assert_eq!(run(task), [Ok(()); 2]);
}

#[test]
fn the_shortest_and_the_longest_period_work() {
    assert_eq!(run(waiter(&Timer::new(ms(0)))), Ok(()));
    let endless = Timer::new(Duration::MAX);
    endless.reset();
    assert_eq!(run(async move { endless.wait().timeout(ms(5)).await }), Err(TimedOut));
}
