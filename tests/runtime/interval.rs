//! Repeating timers.

use std::thread;
use std::time::{Duration, Instant};

use futures_lite::future::poll_once;
use uvtask::prelude::*;
use uvtask::time::{Interval, interval, sleep_until};
use uvtask::{Stopped, TimedOut, spawn};

use crate::kit::*;
use crate::support::{isolated, ms, run};

/// An interval whose first tick has been taken, and when that was due.
async fn ticking(period: Duration) -> (Interval, Instant) {
    let beat = interval(period);
    let first = beat.tick().await.unwrap();
    (beat, first)
}

#[test]
fn a_period_of_zero_panics_with_the_cause() {
    assert!(panic_of(|| interval(ms(0))).contains("period must be greater than zero"));
}

#[test]
fn the_first_tick_comes_at_once_and_is_due_at_creation() {
    isolated(|| {
        let before = Instant::now();
        let beat = interval(HOUR);
        let after = Instant::now();
        assert!((before..=after).contains(&at_once(beat.tick()).unwrap()));
        assert_eq!(beat.period(), HOUR);
        drop(begun(beat.tick()));
    });
}

#[test]
fn ticks_fall_on_whole_periods_and_are_never_early() {
    run(async {
        let period = Duration::from_micros(1700);
        let (beat, first) = ticking(period).await;
        let mut last = first;
        for _ in 0..50 {
            let due = beat.tick().await.unwrap();
            assert!(last < due && due <= Instant::now());
            assert_eq!((due - first).as_nanos() % period.as_nanos(), 0);
            last = due;
        }
    });
}

#[test]
fn missed_ticks_are_skipped_and_come_in_no_burst() {
    run(async {
        let (beat, first) = ticking(ms(20)).await;
        thread::sleep(ms(30));
        for least in [40, 60, 80] {
            assert!(beat.tick().await.unwrap() >= first + ms(least));
            assert_lasted(first, ms(least));
        }
    });
}

#[test]
fn the_tick_that_a_dropped_future_asked_for_goes_to_the_next_call() {
    run(async {
        let (beat, _) = ticking(ms(50)).await;
        // Only a thread that stalls in this poll can be given its tick there.
        while poll_once(beat.tick()).await.is_some() {}
        let latest = Instant::now() + ms(50);
        sleep_until(latest + ms(50)).await;
        assert!(beat.tick().await.unwrap() <= latest);
        assert!(beat.tick().await.unwrap() > latest + ms(50));
    });
}

#[test]
fn clones_that_wait_together_get_the_same_tick() {
    run(async {
        let (beat, _) = ticking(ms(200)).await;
        let clone = beat.clone();
        let (first, second) = (begun(beat.tick()), begun(clone.tick()));
        let due = first.await.unwrap();
        assert_eq!(second.await, Ok(due));
    });
}

#[test]
fn reset_puts_the_next_tick_a_full_period_away_also_for_a_present_waiter() {
    run(async {
        let (beat, first) = ticking(ms(300)).await;
        let waiting = begun(beat.tick());
        let before = Instant::now();
        beat.reset();
        let was_in_time = first.elapsed() < ms(300);
        let due = waiting.await.unwrap();
        assert!(due >= before + ms(300) || !was_in_time);
        assert!(Instant::now() >= due);
    });
}

#[test]
fn reset_also_puts_off_a_first_tick_that_nobody_took() {
    let beat = interval(HOUR);
    beat.reset();
    assert_eq!(run(async move { beat.tick().timeout(ms(5)).await }), Err(TimedOut));
}

#[test]
fn stop_ends_present_and_later_waits() {
    run(async {
        let (beat, _) = ticking(HOUR).await;
        let clone = beat.clone();
        let present = spawn(begun(async move { clone.tick().await }));
        beat.stop();
        assert_eq!(present.await, Err(Stopped));
        assert_eq!(at_once(beat.tick()), Err(Stopped));
    });
}

#[test]
fn reset_starts_a_stopped_interval_again() {
    run(async {
        let beat = interval(ms(10));
        beat.stop();
        assert_eq!(beat.tick().await, Err(Stopped));
        let before = Instant::now();
        beat.reset();
        assert!(beat.tick().await.unwrap() >= before + ms(10));
    });
}

#[test]
fn the_shortest_and_the_longest_period_work() {
    run(async {
        let (beat, first) = ticking(Duration::from_nanos(1)).await;
        assert!(beat.tick().await.unwrap() > first);
        let (beat, _) = ticking(Duration::MAX).await;
        assert_eq!(beat.tick().timeout(ms(5)).await, Err(TimedOut));
    });
}

#[test]
fn a_continuation_may_reset_stop_and_drop_its_own_interval() {
    let task = spawn(ticking(ms(1))).then(|(beat, _)| async move {
        beat.tick().await.unwrap();
        beat.reset();
        beat.tick().await.unwrap();
        beat.stop();
        beat.tick().await
    });
    assert_eq!(run(task), Err(Stopped));
}
