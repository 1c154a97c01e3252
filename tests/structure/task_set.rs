//! Tasks that fail alone and stop together.

use std::time::{Duration, Instant};
use std::{io, thread};

use uvtask::sync::Reason;
use uvtask::{Promise, TaskSet, block_on, metrics};

use crate::kit::{
    HOUR, OnDrop, assert_lasted, at_once, begun, boom, hold, listen_to_hook, next, panic_of,
    witness,
};
use crate::probes::{Tally, after_yields, heap_bytes, promised};
use crate::support::{eventually, isolated, ms, run, watched};

#[test]
fn results_come_in_the_order_of_ending() {
    run(async {
        let (set, (promises, children)) = (TaskSet::new(), promised(3));
        assert_eq!(at_once(set.join_next()), None);
        children.into_iter().for_each(|child| set.spawn(child));
        for (joined, index) in [2, 0, 1].into_iter().enumerate() {
            let abandoned = begun(set.join_next());
            promises[index].resolve(index).unwrap();
            drop(abandoned);
            assert_eq!((set.len(), set.join_next().await), (3 - joined, Some(index)));
        }
        assert_eq!((set.is_empty(), set.join_next().await), (true, None));
    });
}

#[test]
fn several_joiners_get_each_result_once() {
    let set = TaskSet::new();
    (0..5000).for_each(|n| set.spawn(after_yields(n % 5, n)));
    let joiners = [set.clone(), set.clone(), set].map(|set| {
        uvtask::spawn(async move {
            let mut results = Vec::new();
            while let Some(n) = set.join_next().await {
                results.push(n);
            }
            results
        })
    });
    let mut results = run(uvtask::concurrently_all(joiners)).concat();
    results.sort_unstable();
    assert!(results.into_iter().eq(0..5000));
}

#[test]
fn a_panic_reaches_its_joiner_and_spares_the_others() {
    watched(|| {
        let (set, (promise, task)) = (TaskSet::new(), Promise::new());
        set.spawn(async { task.await.unwrap() });
        set.spawn(boom());
        assert_eq!(panic_of(|| block_on(set.join_next())), "boom");
        promise.resolve(7).unwrap();
        assert_eq!(block_on(set.join_next()), Some(7));
    });
}

#[test]
fn a_panic_that_is_never_joined_goes_to_the_hook() {
    isolated(|| {
        let (heard, set) = (listen_to_hook(), TaskSet::new());
        set.spawn(boom());
        eventually("the child ends", || metrics().tasks == 0);
        drop(set);
        assert_eq!(next(&heard), "a panic that nobody awaited: boom");
    });
}

#[test]
fn a_background_set_reports_errors_and_panics() {
    isolated(|| {
        let (heard, set) = (listen_to_hook(), TaskSet::background());
        set.spawn(async { Err(io::Error::other("oops")) });
        assert_eq!(next(&heard), "a background task failed: oops");
        set.spawn(async { panic!("boom") });
        assert_eq!(next(&heard), "a panic that nobody awaited: boom");
        set.spawn(async { Ok(()) });
        assert!(block_on(set.join_next()).is_none());
        assert!(set.is_empty() && !set.context().is_cancelled() && heard.try_recv().is_err());
    });
}

#[test]
fn a_background_set_stays_flat() {
    isolated(|| {
        let (set, ended) = (TaskSet::background(), Tally::default());
        let churn = |batches| {
            for _ in 0..batches {
                for _ in 0..500 {
                    let guard = ended.guard();
                    set.spawn(async move { drop(guard) });
                }
                assert_eq!(block_on(set.join_next()), None);
            }
            heap_bytes()
        };
        let (before, after) = (churn(20), churn(400));
        assert_eq!((ended.get(), set.len()), (210_000, 0));
        assert!(after < before + (2 << 20), "from {before} to {after} bytes");
    });
}

#[test]
fn shutdown_tells_the_children_and_ends_when_they_have() {
    for grace in [HOUR, Duration::MAX] {
        run(async move {
            let set = TaskSet::new();
            let context = set.context();
            set.spawn(async move { after_yields(5, context.cancelled().await).await });
            let shutdown = set.shutdown(grace);
            assert_eq!(set.context().reason(), Some(Reason::Shutdown));
            assert_eq!(shutdown.await, 0);
            assert_eq!(set.join_next().await, Some(Reason::Shutdown));
        });
    }
}

#[test]
fn shutdown_waits_out_the_grace_and_then_drops_and_counts_stragglers() {
    run(async {
        let (set, dropped) = (TaskSet::new(), Tally::default());
        set.spawn(async {});
        set.join_next().await.unwrap();
        for _ in 0..3 {
            set.spawn(hold((OnDrop(|| thread::sleep(ms(5))), dropped.guard())));
        }
        let start = Instant::now();
        assert_eq!((set.shutdown(ms(30)).await, dropped.get()), (3, 3));
        assert_lasted(start, ms(30));
        assert_eq!((set.join_next().await, set.shutdown(HOUR).await), (None, 0));
    });
}

#[test]
fn a_child_is_admitted_during_the_grace_and_refused_after_it() {
    run(async {
        let (set, (promise, task)) = (TaskSet::new(), Promise::new());
        set.spawn(async { task.await.unwrap() });
        let shutdown = set.shutdown(HOUR);
        set.spawn(async { 1 });
        assert_eq!(set.join_next().await, Some(1));
        promise.resolve(2).unwrap();
        assert_eq!((shutdown.await, set.join_next().await), (0, Some(2)));

        let (value, dropped) = witness();
        set.spawn(async move {
            let _value = value;
            3
        });
        assert_eq!((dropped.try_recv(), set.join_next().await), (Ok(()), None));
    });
}

#[test]
fn no_child_outlives_a_shutdown_that_races_its_spawn() {
    watched(|| {
        for _ in 0..100 {
            let (set, dropped) = (TaskSet::background(), Tally::default());
            thread::scope(|threads| {
                threads.spawn(|| (0..100).for_each(|_| set.spawn(hold(dropped.guard()))));
                while set.is_empty() {
                    thread::yield_now();
                }
                assert!((1..=100).contains(&set.shutdown(ms(0)).wait()));
            });
            assert_eq!((dropped.get(), set.len()), (100, 0));
        }
    });
}

#[test]
fn a_shutdown_runs_on_without_its_task() {
    let (set, (value, dropped)) = (TaskSet::background(), witness());
    set.spawn(hold(value));
    let start = Instant::now();
    drop(set.shutdown(ms(20)));
    drop(set);
    next(&dropped);
    assert_lasted(start, ms(20));
}

#[test]
fn dropping_the_last_clone_cancels() {
    let (set, (value, dropped)) = (TaskSet::new(), witness());
    let (clone, context) = (set.clone(), set.context());
    set.spawn(hold(value));
    drop(set);
    assert_eq!((context.reason(), clone.len()), (None, 1));
    drop(clone);
    assert_eq!(context.reason(), Some(Reason::Cancel));
    next(&dropped);
}
