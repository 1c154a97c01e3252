//! The first of several futures or tasks.

use std::future::{Ready, pending, ready};

use uvtask::sync::Context;
use uvtask::{Promise, Task, race, race_all, spawn, try_race, try_race_all, wait_any};

use crate::kit::{at_once, begun, boom, hold, next, panic_of, witness};
use crate::probes::{Tally, after_yields, promised};
use crate::support::run;

#[test]
fn a_race_over_nothing_ends_at_once() {
    assert_eq!(at_once(race_all(Vec::<Ready<u8>>::new())), None);
    assert_eq!(at_once(try_race_all(Vec::<Ready<Result<u8, u8>>>::new())), None);
    assert_eq!(at_once(wait_any::<u8>(&mut Vec::new())), None);
}

#[test]
fn the_first_to_end_decides_even_with_an_error() {
    assert_eq!(run(race(after_yields(5, Ok(1)), after_yields(1, Err(2)))), Err(2));
    let runners = [(9, Ok(1)), (1, Err(2)), (5, Ok(3))].map(|(n, end)| after_yields(n, end));
    assert_eq!(run(race_all(runners)), Some(Err(2)));
}

#[test]
fn try_race_gives_the_first_success_or_the_last_error() {
    assert_eq!(run(try_race(after_yields(5, Ok(1)), ready(Err(2)))), Ok(1));
    assert_eq!(run(try_race(after_yields(5, Err::<(), _>(1)), ready(Err(2)))), Err(1));
    let failures = [1, 9, 5].map(|n| after_yields(n, Err::<(), _>(n)));
    assert_eq!(run(try_race_all(failures)), Some(Err(9)));
    let one_success = (0..10_000).map(|n| ready(if n == 77 { Ok(n) } else { Err(n) }));
    assert_eq!(run(try_race_all(one_success)), Some(Ok(77)));
}

#[test]
fn losers_are_dropped_as_the_race_ends() {
    run(async {
        let dropped = Tally::default();
        let runner = |index| {
            let guard = dropped.guard();
            async move { if index == 3 { yield_and_drop(guard).await } else { hold(guard).await } }
        };
        // It is kept, so that only its ending can have dropped them.
        let mut race = Box::pin(race_all((0..10).map(runner)));
        assert_eq!(((&mut race).await, dropped.get()), (Some(()), 10));
    });
}

async fn yield_and_drop<T>(value: T) {
    after_yields(1, value).await;
}

#[test]
fn a_losing_task_runs_on_unless_it_is_cancelled_on_drop() {
    let ((go, gate), (finish, finished)) = (Promise::new(), Promise::new());
    let loser = spawn(async move { finish.resolve(gate.await.unwrap()).unwrap() });
    run(race(loser, ready(())));
    go.resolve(7).unwrap();
    assert_eq!(run(finished), Ok(7));

    let (value, dropped) = witness();
    run(race(spawn(hold(value)).cancel_on_drop(), ready(())));
    next(&dropped);
}

#[test]
fn a_race_ends_its_runners_contexts_and_not_the_callers() {
    run(async {
        let (caller, mut contexts) = (Context::new(), Vec::new());
        let runners = [false, true, false].map(|wins| {
            let task = caller.spawn(|context| {
                contexts.push(context);
                async move { if wins { 1 } else { pending().await } }
            });
            task.cancel_on_drop()
        });
        assert_eq!(caller.run(race_all(runners)).await, Ok(Some(1)));
        assert!(contexts[1].is_cancelled(), "the winner's does not wait for the losers");
        for context in contexts {
            context.cancelled().await;
        }
        assert_eq!((caller.reason(), caller.count_alive()), (None, 1));
    });
}

#[test]
fn a_large_race_polls_only_what_was_woken() {
    run(async {
        let (polls, (promises, runners)) = (Tally::default(), promised(100_000));
        let race = try_race_all(runners.into_iter().map(|runner| polls.polls(runner)));
        let fail_all = async {
            polls.reaches(100_000).await;
            for (index, promise) in promises.iter().enumerate() {
                after_yields(1, promise).await.resolve(Err::<(), _>(index)).unwrap();
            }
        };
        assert_eq!(uvtask::concurrently(race, fail_all).await.0, Some(Err(99_999)));
        assert!(polls.get() <= 300_000, "{} polls", polls.get());
    });
}

#[test]
fn wait_any_removes_only_the_task_that_ended() {
    let (promises, mut tasks): (Vec<_>, Vec<_>) = (0..3).map(|_| Promise::new()).unzip();
    drop(begun(wait_any(&mut tasks)));
    assert_eq!(tasks.len(), 3);
    promises[2].resolve('c').unwrap();
    promises[1].resolve('b').unwrap();
    run(async move {
        assert_eq!(wait_any(&mut tasks).await, Some((1, Ok('b'))));
        assert_eq!(wait_any(&mut tasks).await, Some((1, Ok('c'))));
        let waiting = begun(wait_any(&mut tasks));
        promises[0].resolve('a').unwrap();
        assert_eq!(waiting.await, Some((0, Ok('a'))));
    });
}

#[test]
fn wait_any_passes_on_a_panic_and_keeps_the_other_tasks() {
    let mut tasks: Vec<Task<u8>> = vec![spawn(pending()).cancel_on_drop(), spawn(boom())];
    assert_eq!(panic_of(|| uvtask::block_on(wait_any(&mut tasks))), "boom");
    assert_eq!(tasks.len(), 1);
}
