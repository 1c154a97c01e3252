//! Children that end before their scope does.

use std::future::pending;
use std::thread;

use uvtask::sync::Reason;
use uvtask::{Scope, block_on, scope, spawn, yield_now};

use crate::kit::{OnDrop, begun, hold, listen_to_hook, next, panic_of, witness};
use crate::probes::{Fault, Tally, after_yields};
use crate::support::{isolated, ms, run, watched};

/// Children that never end, and whose destructors are slow enough to be caught unfinished.
fn spawn_stuck<E: Send + 'static>(s: &Scope<E>, count: usize, dropped: &Tally) {
    for _ in 0..count {
        s.spawn(hold((OnDrop(|| thread::sleep(ms(1))), dropped.guard())));
    }
}

async fn explode(message: &'static str) -> Result<(), Fault> {
    std::panic::panic_any(message)
}

#[test]
fn it_waits_for_children_whose_handles_are_gone() {
    run(spawn(async {
        let (ended, mut context) = (Tally::default(), None);
        let outcome = scope(async |s| {
            for n in 0..100 {
                let guard = ended.guard();
                s.spawn(async move { drop(after_yields(n, guard).await) });
            }
            let value = s.spawn(after_yields(3, Ok(7))).await;
            assert!(!context.insert(s.context()).is_cancelled(), "a success cancels nothing");
            Ok::<_, ()>(value)
        });
        assert_eq!((outcome.await, ended.get()), (Ok(7), 100));
        assert_eq!(context.unwrap().reason(), Some(Reason::Cancel));
    }));
}

#[test]
fn one_failure_in_a_hundred_drops_the_others_before_it_is_returned() {
    for body_waits in [false, true] {
        run(async move {
            let dropped = Tally::default();
            let outcome = scope(async |s| {
                spawn_stuck(&s, 50, &dropped);
                let failing = s.spawn(after_yields(3, Err::<(), _>(Fault("failed"))));
                spawn_stuck(&s, 49, &dropped);
                if body_waits {
                    failing.await;
                    unreachable!("a failed child has no value");
                }
                Ok(())
            });
            assert_eq!((outcome.await, dropped.get()), (Err(Fault("failed")), 99));
        });
    }
}

#[test]
fn an_error_in_the_body_drops_the_children() {
    run(async {
        let dropped = Tally::default();
        let outcome = scope(async |s| {
            spawn_stuck(&s, 10, &dropped);
            Err::<(), _>(Fault("body"))
        });
        assert_eq!((outcome.await, dropped.get()), (Err(Fault("body")), 10));
    });
}

#[test]
fn the_first_error_precedes_those_that_its_cancellation_causes() {
    run(async {
        for _ in 0..2000 {
            let outcome = scope(async |s| {
                let context = s.context();
                s.spawn(async move {
                    context.cancelled().await;
                    Err::<(), _>(Fault("effect"))
                });
                s.spawn(async { Err::<(), _>(Fault("cause")) });
                s.context().cancelled().await;
                Err::<(), _>(Fault("effect in the body"))
            });
            assert_eq!(outcome.await, Err(Fault("cause")));
        }
    });
}

#[test]
fn a_panic_reaches_the_caller_after_the_children_are_dropped() {
    for in_body in [false, true] {
        watched(move || {
            let dropped = Tally::default();
            let scope = scope(async |s| {
                spawn_stuck(&s, 10, &dropped);
                match in_body {
                    true => explode("boom").await?,
                    false => s.spawn(explode("boom")).await,
                }
                Ok(())
            });
            assert_eq!((panic_of(|| block_on(scope)).as_str(), dropped.get()), ("boom", 10));
        });
    }
}

#[test]
fn a_panic_outranks_an_earlier_error_and_a_second_one_goes_to_the_hook() {
    isolated(|| {
        let (heard, started) = (listen_to_hook(), Tally::default());
        let scope = scope(async |s| {
            for _ in 0..2 {
                let (context, started) = (s.context(), started.clone());
                s.spawn(async move {
                    started.add();
                    // It blocks, so that it is past being dropped.
                    while !context.is_cancelled() {
                        thread::sleep(ms(1));
                    }
                    explode("late").await
                });
            }
            started.reaches(2).await;
            Err::<(), _>(Fault("error"))
        });
        assert_eq!(panic_of(|| block_on(scope)), "late");
        assert_eq!(Vec::from_iter(heard.try_iter()), ["a panic that nobody awaited: late"]);
    });
}

#[test]
fn dropping_it_cancels_the_children_and_the_context() {
    for body_waits in [false, true] {
        let ((value, dropped), mut context) = (witness(), None);
        drop(begun(scope(async |s| {
            s.spawn(hold(value));
            context = Some(s.context());
            if body_waits { pending().await } else { Ok::<_, ()>(()) }
        })));
        assert!(context.unwrap().is_cancelled());
        next(&dropped);
    }
}

#[test]
fn an_inner_scopes_error_ends_the_outer_one() {
    run(async {
        let dropped = Tally::default();
        let inner = dropped.clone();
        let outcome = scope(async |s| {
            spawn_stuck(&s, 5, &dropped);
            s.spawn(scope(async move |s| {
                spawn_stuck(&s, 5, &inner);
                yield_now().await;
                Err::<(), _>(Fault("inner"))
            }));
            Ok(())
        });
        assert_eq!((outcome.await, dropped.get()), (Err(Fault("inner")), 10));
    });
}
