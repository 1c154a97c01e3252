//! Time limits on futures.

use std::future::{pending, ready};
use std::io::{self, ErrorKind};
use std::thread;
use std::time::{Duration, Instant};

use uvtask::prelude::*;
use uvtask::time::sleep;
use uvtask::{Promise, TimedOut, spawn, yield_now};

use crate::kit::*;
use crate::support::{isolated, ms, run, watched};

#[test]
fn a_future_that_ends_in_time_gives_its_output() {
    for limit in [HOUR, Duration::MAX] {
        assert_eq!(run(spawn(sleep(ms(2))).map(|()| 1).timeout(limit)), Ok(1));
    }
}

#[test]
fn when_time_runs_out_the_future_is_dropped_before_the_timeout_is() {
    run(async {
        let (value, dropped) = witness();
        let start = Instant::now();
        let mut limited = Box::pin(hold(value).timeout(ms(10)));
        assert_eq!(limited.as_mut().await, Err(TimedOut));
        assert_lasted(start, ms(10));
        assert_eq!(dropped.try_recv(), Ok(()));
    });
}

#[test]
fn the_limit_counts_from_the_call() {
    isolated(|| {
        let limited = pending::<()>().timeout(ms(5));
        thread::sleep(ms(5));
        assert_eq!(at_once(limited), Err(TimedOut));
    });
}

#[test]
fn a_ready_future_wins_even_if_its_time_has_run_out() {
    assert_eq!(at_once(ready(1).timeout(ms(0))), Ok(1));
}

#[test]
fn an_ended_sleep_wins_however_often_it_is_tried_in_one_poll() {
    async fn try_often() {
        let mut ended = sleep(ms(1));
        (&mut ended).await;
        for round in 0..1000 {
            assert_eq!((&mut ended).timeout(ms(0)).await, Ok(()), "in round {round}");
        }
    }

    run(try_often());
    watched(|| futures_lite::future::block_on(try_often()));
}

#[test]
fn a_task_that_times_out_does_what_dropping_it_does() {
    run(async {
        let (go, task) = Promise::new();
        let (done, ran_on) = Promise::new();
        let task = spawn(async move { done.resolve(task.await) });
        assert_eq!(task.timeout(ms(1)).await, Err(TimedOut));
        go.resolve(1).unwrap();
        assert_eq!(ran_on.await, Ok(Ok(1)));

        let (value, dropped) = witness();
        assert_eq!(spawn(hold(value)).cancel_on_drop().timeout(ms(1)).await, Err(TimedOut));
        next(&dropped);
    });
}

#[test]
fn a_future_that_never_rests_still_times_out() {
    async fn for_ever<F: Future>(step: fn() -> F) {
        loop {
            step().await;
        }
    }

    assert_eq!(run(for_ever(yield_now).timeout(ms(5))), Err(TimedOut));
    assert_eq!(run(spawn(for_ever(|| sleep(ms(0))).timeout(ms(5)))), Err(TimedOut));
    let foreign = || futures_lite::future::block_on(for_ever(|| sleep(ms(0))).timeout(ms(5)));
    assert_eq!(watched(foreign), Err(TimedOut));
}

#[test]
fn of_nested_limits_the_shorter_one_ends_the_wait() {
    assert_eq!(run(pending::<()>().timeout(ms(2)).timeout(HOUR)), Ok(Err(TimedOut)));
    assert_eq!(run(pending::<()>().timeout(HOUR).timeout(ms(2))), Err(TimedOut));
}

#[test]
fn try_timeout_merges_the_two_kinds_of_failure() {
    let kind = |result: io::Result<u8>| result.map_err(|error| error.kind());
    assert_eq!(kind(run(ready(Ok(1)).try_timeout(HOUR))), Ok(1));
    let failing = ready(Err(ErrorKind::NotFound.into()));
    assert_eq!(kind(run(failing.try_timeout(HOUR))), Err(ErrorKind::NotFound));
    assert_eq!(kind(run(pending().try_timeout(ms(1)))), Err(ErrorKind::TimedOut));
}

#[test]
fn under_another_executor_a_ready_future_beats_its_expired_timeout() {
    // Enough rounds to use up the budget that makes ready futures yield, several times.
    for _ in 0..1000 {
        let ready = sleep(Duration::ZERO).timeout(Duration::ZERO);
        assert_eq!(futures_lite::future::block_on(ready), Ok(()));
    }
}
