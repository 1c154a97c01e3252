//! `sleep` and `sleep_until`: never early, in order, and heard by a runtime that is asleep.

use std::io::{Read, Write};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use futures_lite::future::block_on as foreign_block_on;
use uvtask::prelude::*;
use uvtask::time::{sleep, sleep_until};
use uvtask::{Task, TimedOut, block_on, spawn};

use crate::kit::*;
use crate::support::{isolated, ms, run, watched};

#[test]
fn a_sleep_from_another_thread_after_a_long_idle_is_not_early() {
    isolated(|| {
        block_on(sleep(ms(1)));
        thread::sleep(ms(300));
        let start = Instant::now();
        watched(|| foreign_block_on(sleep(ms(200))));
        assert_lasted(start, ms(200));
    });
}

#[test]
fn none_of_two_hundred_short_sleeps_is_early() {
    let sleeps = |seed| async move {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..200 {
            let (start, length) = (Instant::now(), Duration::from_micros(random.u64(100..=3000)));
            sleep(length).await;
            assert_lasted(start, length);
        }
    };
    let task = spawn(sleeps(1));
    run(sleeps(2));
    run(task);
}

#[test]
fn ten_thousand_sleeps_at_once_all_end_and_none_early() {
    let mut random = fastrand::Rng::with_seed(3);
    let start = |_| {
        let deadline = Instant::now() + Duration::from_micros(random.u64(..300_000));
        spawn(sleep_until(deadline)).map(move |()| Instant::now() >= deadline)
    };
    let tasks: Vec<_> = (0..10_000).map(start).collect();
    assert!(watched(|| tasks.into_iter().all(Task::wait)));
}

#[test]
fn a_sleeping_runtime_hears_of_an_earlier_timer() {
    isolated(|| {
        let late = spawn(sleep(HOUR));
        await_quiet(ms(50));
        let start = Instant::now();
        foreign_block_on(sleep(ms(5)));
        assert_lasted(start, ms(5));
        assert!(!late.is_finished());
    });
}

#[test]
fn a_sleeping_runtime_hears_of_a_first_read_and_of_a_close() {
    isolated(|| {
        let (stream, mut peer) = connection();
        await_quiet(ms(50));
        let reading = begun(stream.recv());
        peer.write_all(b"!").unwrap();
        assert_eq!(foreign_block_on(reading).unwrap().unwrap(), "!");
        await_quiet(ms(50));
        drop(stream);
        assert_eq!(peer.read(&mut [0]).unwrap(), 0);
    });
}

#[test]
fn the_longest_sleep_never_ends_and_disturbs_no_other() {
    let mut endless = sleep(Duration::MAX);
    assert!(endless.deadline() > Instant::now() + HOUR * 24 * 365 * 100);
    run(async move {
        assert_eq!((&mut endless).timeout(ms(20)).await, Err(TimedOut));
        assert_eq!(endless.timeout(ms(1)).await, Err(TimedOut));
    });
}

#[test]
fn a_sleep_of_nothing_or_into_the_past_ends() {
    let past = Instant::now() - ms(1000);
    assert_eq!(run(sleep(ms(0)).timeout(HOUR)), Ok(()));
    assert_eq!(run(sleep_until(past).timeout(HOUR)), Ok(()));
}

#[test]
fn the_deadline_is_fixed_at_creation() {
    isolated(|| {
        let before = Instant::now();
        let nap = sleep(ms(10));
        assert!((before + ms(10)..=Instant::now() + ms(10)).contains(&nap.deadline()));
        thread::sleep(ms(10));
        at_once(nap);
    });
}

#[test]
fn sleep_until_keeps_its_deadline_exactly() {
    let deadline = Instant::now() + HOUR + Duration::from_nanos(1);
    assert_eq!(sleep_until(deadline).deadline(), deadline);
}

#[test]
fn an_interrupted_sleep_goes_on_with_the_same_countdown() {
    run(async {
        let mut nap = sleep(ms(30));
        let deadline = nap.deadline();
        while (&mut nap).timeout(ms(1)).await.is_err() {}
        assert_eq!(nap.deadline(), deadline);
        assert!(Instant::now() >= deadline);
    });
}

#[test]
fn an_ended_sleep_stays_ready_until_it_is_reset() {
    run(async {
        let mut nap = sleep(ms(1));
        (&mut nap).await;
        at_once(&mut nap);
        at_once(&mut nap);
        nap.reset(Instant::now() + HOUR);
        drop(begun(nap));
    });
}

#[test]
fn reset_moves_a_waiting_sleep_either_way() {
    run(async {
        for (old, new) in [(HOUR, ms(5)), (ms(5), ms(30))] {
            let mut nap = sleep(old);
            futures_lite::future::poll_once(&mut nap).await;
            let deadline = Instant::now() + new;
            nap.reset(deadline);
            assert_eq!(nap.deadline(), deadline);
            nap.await;
            assert!(Instant::now() >= deadline);
        }
    });
}

#[test]
fn a_sleep_wakes_the_task_that_polled_it_last() {
    let start = Instant::now();
    let mut nap = sleep(ms(20));
    _ = poll_with(&mut nap, std::task::Waker::noop());
    run(spawn(nap));
    assert_lasted(start, ms(20));
}

#[test]
fn a_dropped_sleep_lets_go_of_its_waker() {
    let (value, dropped) = witness();
    let mut nap = sleep(HOUR);
    assert!(poll_with(&mut nap, &waker(move || _ = &value)).is_pending());
    drop(nap);
    assert_eq!(dropped.try_recv(), Ok(()));
}

#[test]
fn timers_that_are_due_together_fire_in_the_order_of_their_deadlines() {
    // Alone, the loop thread does all the waking.
    isolated(|| {
        let (sender, fired) = mpsc::channel();
        let base = Instant::now() + ms(200);
        let mut random = fastrand::Rng::with_seed(4);
        let mut sleeps = Vec::new();
        for _ in 0..300 {
            let (sender, offset) = (sender.clone(), Duration::from_micros(random.u64(..5000)));
            let mut nap = sleep_until(base + offset);
            if poll_with(&mut nap, &waker(move || sender.send(offset).unwrap())).is_pending() {
                sleeps.push(nap);
            }
        }
        let order: Vec<_> = sleeps.iter().map(|_| next(&fired)).collect();
        assert!(order.is_sorted(), "{order:?}");
    });
}

#[test]
fn sleep_until_keeps_a_deadline_from_before_the_first_timer() {
    isolated(|| {
        let deadline = Instant::now();
        assert_eq!(sleep_until(deadline).deadline(), deadline);
    });
}
