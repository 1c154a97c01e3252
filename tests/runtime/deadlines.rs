//! Timers beside each other: equal deadlines, distant ones, and one that keeps another from firing.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use uvtask::prelude::*;
use uvtask::time::{Timer, interval, sleep, sleep_until};
use uvtask::{TimedOut, spawn};

use crate::kit::*;
use crate::support::{isolated, ms, run};

#[test]
fn one_threads_sleeps_with_one_deadline_are_woken_in_the_order_of_their_first_polls() {
    // Alone, the loop thread does all the waking.
    isolated(|| {
        let (sender, woken) = mpsc::channel();
        let deadline = Instant::now() + ms(200);
        let mut sleeps = Vec::from_iter((0..100).map(|_| sleep_until(deadline)));
        let mut waiting = Vec::new();
        for (rank, nap) in sleeps.iter_mut().rev().enumerate() {
            let sender = sender.clone();
            if poll_with(nap, &waker(move || sender.send(rank).unwrap())).is_pending() {
                waiting.push(rank);
            }
        }
        assert_eq!(Vec::from_iter(waiting.iter().map(|_| next(&woken))), waiting);
    });
}

#[test]
fn deadlines_at_every_power_of_two_of_milliseconds_neither_wrap_nor_stop_an_interval() {
    run(async {
        let delays = (20..64).flat_map(|power| [(1 << power) - 1, 1 << power]).chain([u64::MAX]);
        let mut sleeps = Vec::from_iter(delays.map(|delay| begun(sleep(ms(delay)))));
        let beat = interval(ms(2));
        for _ in 0..10 {
            beat.tick().await.unwrap();
        }
        for nap in &mut sleeps {
            assert_eq!(nap.timeout(Duration::ZERO).await, Err(TimedOut));
        }
    });
}

#[test]
fn an_interval_that_another_keeps_resetting_ticks_a_full_period_after_the_last_reset() {
    run(async {
        let period = ms(60);
        let (watchdog, timer) = (interval(period), Timer::new(period));
        let beat = interval(ms(10));
        let mut last_reset = Instant::now();
        for _ in 0..10 {
            beat.tick().await.unwrap();
            last_reset = Instant::now();
            watchdog.reset();
            timer.reset();
        }
        let fired = spawn(async move { timer.wait().await.map(|()| last_reset.elapsed()) });
        watchdog.tick().await.unwrap();
        assert_lasted(last_reset, period);
        assert!(fired.await.unwrap() >= period);
    });
}
