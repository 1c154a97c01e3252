//! All of several futures, with and without a limit.

use std::future::{Ready, pending, ready};
use std::task::{Poll, Waker};

use uvtask::{
    concurrently, concurrently_all, map_concurrent, spawn, try_concurrently, try_concurrently_all,
    try_map_concurrent,
};

use crate::kit::{at_once, boom, hold, panic_of, poll_with};
use crate::probes::{Fault, Tally, after_yields, promised};
use crate::support::{run, watched};

#[test]
fn a_join_over_nothing_ends_at_once() {
    assert_eq!(at_once(concurrently_all(Vec::<Ready<u8>>::new())), []);
    assert_eq!(at_once(try_concurrently_all(Vec::<Ready<Result<u8, u8>>>::new())), Ok(vec![]));
    assert_eq!(at_once(map_concurrent(0..0, 1, ready)), [0; 0]);
}

#[test]
fn outputs_are_in_the_order_of_the_inputs() {
    assert_eq!(run(concurrently(after_yields(5, 1), ready("two"))), (1, "two"));
    let slow_first = |n: usize| after_yields(100 - n, n);
    let expected = Vec::from_iter(0..100);
    assert_eq!(run(concurrently_all((0..100).map(slow_first))), expected);
    for limit in [1, 7, 100, usize::MAX] {
        assert_eq!(run(map_concurrent(0..100, limit, slow_first)), expected);
    }
}

#[test]
fn every_branch_starts_before_any_must_end() {
    run(async {
        let arrived = Tally::default();
        let meet = async || {
            arrived.add();
            arrived.reaches(1000).await;
        };
        assert_eq!(concurrently_all((0..1000).map(|_| meet())).await.len(), 1000);
    });
}

#[test]
fn an_error_ends_a_pair_without_waiting_for_the_earlier_branch() {
    run(async {
        let dropped = Tally::default();
        let stuck = async {
            hold(dropped.guard()).await;
            Ok(())
        };
        assert_eq!(try_concurrently(stuck, after_yields(2, Err::<(), _>(2))).await, Err(2));
        assert_eq!(dropped.get(), 1);
        let fail = |n| after_yields(n, Err::<(), _>(n));
        assert_eq!(try_concurrently(fail(5), fail(1)).await, Err(1));
    });
}

#[test]
fn the_error_is_the_first_in_time_among_any_number() {
    for count in [2, 30, 31, 1000] {
        run(async move {
            let (dropped, started) = (Tally::default(), Tally::default());
            let (promises, futures) = promised::<Result<(), _>>(count);
            let branches = futures.into_iter().map(|future| async {
                let _guard = dropped.guard();
                started.add();
                future.await
            });
            let mut all = Box::pin(try_concurrently_all(branches));
            let fail = async {
                started.reaches(count).await;
                promises[count - 1].resolve(Err(Fault("last"))).unwrap();
                promises[0].resolve(Err(Fault("first"))).unwrap();
            };
            assert_eq!(concurrently(&mut all, fail).await.0, Err(Fault("last")));
            assert_eq!(dropped.get(), count);
        });
    }
}

#[test]
fn f_is_called_only_when_a_slot_is_free() {
    let ((promises, futures), taken, called) = (promised(5), Tally::default(), Tally::default());
    let items = futures.into_iter().inspect(|_| taken.add());
    let mut all = Box::pin(map_concurrent(items, 2, |future| {
        called.add();
        future
    }));
    assert_eq!(taken.get(), 0);
    // The first item holds its slot throughout.
    for (index, expected) in [(1, 2), (2, 3), (3, 4), (4, 5), (0, 5)] {
        assert!(poll_with(&mut all, Waker::noop()).is_pending());
        assert_eq!((taken.get(), called.get()), (expected, expected));
        promises[index].resolve(index).unwrap();
    }
    assert_eq!(poll_with(&mut all, Waker::noop()), Poll::Ready(vec![0, 1, 2, 3, 4]));
}

#[test]
fn an_error_stops_a_map_from_taking_more() {
    run(async {
        let called = Tally::default();
        let outcome = try_map_concurrent(0.., 1000, |n| {
            called.add();
            async move { if n == 999 { Err::<(), _>(n) } else { pending().await } }
        });
        assert_eq!((outcome.await, called.get()), (Err(999), 1000));
    });
}

#[test]
fn a_limit_of_zero_is_refused_at_the_call() {
    assert!(panic_of(|| map_concurrent(0..1, 0, ready)).contains("limit of 0"));
}

#[test]
fn a_panic_reaches_the_caller_and_drops_the_other_branch() {
    watched(|| {
        let dropped = Tally::default();
        let both = concurrently(hold(dropped.guard()), boom());
        assert_eq!((panic_of(|| uvtask::block_on(both)).as_str(), dropped.get()), ("boom", 1));
    });
}

#[test]
fn polls_grow_linearly_when_futures_end_one_by_one() {
    const COUNT: usize = 100_000;
    run(async {
        let (polls, (promises, futures)) = (Tally::default(), promised(COUNT));
        let all = concurrently_all(futures.into_iter().map(|future| polls.polls(future)));
        let end_each = async {
            polls.reaches(COUNT).await;
            for (index, promise) in promises.iter().enumerate().rev() {
                after_yields(1, promise).await.resolve(index).unwrap();
            }
        };
        assert!(concurrently(all, end_each).await.0.into_iter().eq(0..COUNT));
        assert!(polls.get() <= 3 * COUNT, "{} polls", polls.get());
    });
}

#[test]
fn joins_that_borrow_can_be_spawned() {
    async fn length(word: &str) -> Result<usize, ()> {
        after_yields(1, Ok(word.len())).await
    }

    run(spawn(async {
        let words = [String::from("a"), String::from("bc")];
        let expected = [Ok(1), Ok(2)];
        assert_eq!(map_concurrent(&words, 2, |word| length(word)).await, expected);
        assert_eq!(try_map_concurrent(&words, 2, |word| length(word)).await, Ok(vec![1, 2]));
        assert_eq!(concurrently_all(words.iter().map(|word| length(word))).await, expected);
        assert_eq!(try_concurrently(length(&words[0]), length(&words[1])).await, Ok((1, 2)));
        assert!(uvtask::race_all(words.iter().map(|word| length(word))).await.is_some());
    }));
}
