//! The cancellation tree.

use std::future::{pending, ready};
use std::sync::Barrier;
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{io, thread};

use uvtask::sync::{Cancelled, Context, Reason};
use uvtask::time::sleep;
use uvtask::{block_on, concurrently_all, metrics, select, spawn};

use crate::kit::{HOUR, assert_lasted, at_once, begun, boom, hold, panic_of, poll_with};
use crate::probes::{Tally, heap_bytes};
use crate::support::{eventually, isolated, ms, run, watched};

#[test]
fn the_first_reason_sticks() {
    let root = Context::new();
    let (early, late) = (root.child(), root.child());
    let custom = Reason::Custom("bored".into());
    assert_eq!((root.is_cancelled(), root.reason()), (false, None));
    assert!(early.cancel(custom.clone()) && root.clone().cancel(Reason::Shutdown));
    assert!(!root.cancel(Reason::Cancel) && !late.cancel(Reason::Cancel));
    assert_eq!(early.child().reason(), Some(custom));
    for context in [root.child(), late, root] {
        assert_eq!(at_once(context.cancelled()), Reason::Shutdown);
    }
}

#[test]
fn cancelling_goes_down_and_neither_up_nor_sideways() {
    let root = Context::new();
    let (child, sibling) = (root.child(), root.child());
    // Nobody holds the node in between.
    let descendant = child.child().child();
    assert_eq!(root.count_alive(), 5);
    child.cancel(Reason::Cancel);
    assert_eq!([&root, &sibling, &descendant].map(Context::is_cancelled), [false, false, true]);
    assert_eq!((root.count_alive(), child.count_alive()), (2, 0));
    drop(sibling);
    assert_eq!((root.count_alive(), root.reason()), (1, None));
}

#[test]
fn every_waiter_is_woken() {
    run(async {
        let (root, polls) = (Context::new(), Tally::default());
        let waiters = Vec::from_iter((0..100).map(|n| {
            let (context, polls) =
                (if n % 2 == 0 { root.clone() } else { root.child() }, polls.clone());
            spawn(async move { polls.polls(context.cancelled()).await })
        }));
        polls.reaches(100).await;
        root.cancel(Reason::Shutdown);
        assert_eq!(concurrently_all(waiters).await, vec![Reason::Shutdown; 100]);
    });
}

#[test]
fn cancelling_interrupts_nothing_by_itself() {
    let (root, start) = (Context::new(), Instant::now());
    let task = root.spawn(|context| async move {
        sleep(ms(10)).await;
        context.cancelled().await
    });
    root.cancel(Reason::Shutdown);
    assert_eq!(run(task), Reason::Shutdown);
    assert_lasted(start, ms(10));
}

#[test]
fn run_gives_the_output_or_drops_the_future() {
    let (context, dropped, polls) = (Context::new(), Tally::default(), Tally::default());
    assert_eq!(at_once(context.run(ready(Err::<(), _>(1)))), Ok(Err(1)));
    let mut running = begun(context.run(hold(dropped.guard())));
    assert!(context.cancel(Reason::Shutdown), "running leaves the context alone");
    assert_eq!((at_once(&mut running), dropped.get()), (Err(Cancelled(Reason::Shutdown)), 1));
    assert!(at_once(context.run(polls.polls(ready(())))).is_err());
    assert_eq!(polls.get(), 0);
}

#[test]
fn reasons_print_and_convert() {
    let reasons =
        [Reason::Deadline, Reason::Shutdown, Reason::Cancel, Reason::Custom("why".into())];
    assert_eq!(reasons.map(|reason| reason.to_string()), ["deadline", "shutdown", "cancel", "why"]);
    assert_eq!(io::Error::from(Cancelled(Reason::Deadline)).kind(), io::ErrorKind::TimedOut);
    assert_ne!(io::Error::from(Cancelled(Reason::Cancel)).kind(), io::ErrorKind::TimedOut);
}

#[test]
fn a_million_finished_children_leave_nothing_behind() {
    isolated(|| {
        let root = Context::new();
        let _resident = root.child();
        let churn = |count| {
            for n in 0..count {
                let child = root.child();
                if n % 2 == 0 {
                    child.cancel(Reason::Cancel);
                }
            }
            heap_bytes()
        };
        let (before, after) = (churn(1000), churn(1_000_000));
        assert!(after < before + (1 << 20), "from {before} to {after} bytes");
        assert_eq!(root.count_alive(), 2);
    });
}

#[test]
fn a_long_loop_of_abandoned_waits_stays_flat() {
    isolated(|| {
        let context = Context::new();
        let churn = |count| {
            block_on(async {
                for _ in 0..count {
                    context.run(uvtask::yield_now()).await.unwrap();
                }
            });
            heap_bytes()
        };
        let (before, after) = (churn(1000), churn(200_000));
        assert!(after < before + (1 << 20), "from {before} to {after} bytes");
    });
}

#[test]
fn a_deep_chain_needs_no_deep_stack() {
    let chain = |cancels: bool| {
        let root = Context::new();
        let leaf = (0..100_000).fold(root.clone(), |context, _| context.child());
        assert_eq!(root.count_alive(), 100_001);
        if cancels {
            root.cancel(Reason::Shutdown);
        }
        drop(root);
        assert_eq!(leaf.reason(), cancels.then_some(Reason::Shutdown));
    };
    isolated(|| {
        let small = thread::Builder::new().stack_size(128 << 10);
        small.spawn(move || [true, false].map(chain)).unwrap().join().unwrap();
    });
}

#[test]
fn a_deadline_is_never_early_and_spares_the_parent() {
    run(async {
        let root = Context::new();
        for micros in (0..3000).step_by(100) {
            let deadline = Instant::now() + Duration::from_micros(micros);
            let descendant = root.with_deadline(deadline).child();
            assert_eq!(descendant.cancelled().await, Reason::Deadline);
            assert!(Instant::now() >= deadline);
        }
        assert_eq!(root.reason(), None);
    });
}

#[test]
fn a_deadline_is_seen_as_soon_as_the_clock_shows_it() {
    watched(|| {
        for round in 0..100 {
            let context = Context::new().with_timeout(Duration::from_micros(100)).child();
            let mut waiting = Box::pin(context.cancelled());
            // A wait that began before the deadline must see it too.
            if round % 2 == 0 && poll_with(&mut waiting, Waker::noop()).is_ready() {
                continue;
            }
            while Instant::now() < context.deadline().unwrap() {}
            let is_seen = block_on(async {
                select! { _ = &mut waiting => true, default => false }
            });
            assert!(is_seen, "round {round}");
            assert!(!context.cancel(Reason::Cancel));
            assert_eq!(context.reason(), Some(Reason::Deadline));
        }
    });
}

#[test]
fn the_earliest_deadline_is_inherited() {
    let outer = Context::new().with_timeout(HOUR);
    assert!(outer.deadline().is_some());
    for inner in [outer.child(), outer.with_timeout(2 * HOUR), outer.with_timeout(Duration::MAX)] {
        assert_eq!(inner.deadline(), outer.deadline());
    }
    assert_eq!(Context::new().with_timeout(Duration::MAX).deadline(), None);
    let long_in_short = outer.with_timeout(ms(5)).with_timeout(HOUR);
    let outcome = run(async move { long_in_short.run(pending::<()>()).await });
    assert_eq!((outcome, outer.reason()), (Err(Cancelled(Reason::Deadline)), None));
}

#[test]
fn a_deadline_leaves_no_timer_once_it_is_dropped_or_cancelled() {
    isolated(|| {
        let root = Context::new();
        let [dropped, cancelled, _under_root] = [(); 3].map(|()| root.with_timeout(HOUR));
        let timers = |count| eventually("the timers are right", || metrics().timers == count);
        timers(3);
        drop(dropped);
        timers(2);
        cancelled.cancel(Reason::Cancel);
        timers(1);
        root.cancel(Reason::Cancel);
        let _stillborn = root.with_timeout(HOUR);
        timers(0);
        eventually("no task is left", || metrics().tasks == 0);
    });
}

#[test]
fn a_spawned_tasks_context_is_cancelled_however_it_ends() {
    watched(|| {
        let root = Context::new();
        for ending in ["value", "error", "panic", "cancel"] {
            let mut under = None;
            let task = root.spawn(|context| {
                under = Some(context.child());
                async move {
                    match ending {
                        "value" => Ok(1),
                        "error" => Err(()),
                        "panic" => Ok(boom().await),
                        _ => pending().await,
                    }
                }
            });
            match ending {
                "panic" => assert_eq!(panic_of(|| task.wait()), "boom"),
                "cancel" => assert_eq!(task.cancel().wait(), None),
                _ => assert_eq!(task.wait().is_ok(), ending == "value"),
            }
            assert_eq!(under.unwrap().reason(), Some(Reason::Cancel), "{ending}");
            assert_eq!((root.reason(), root.count_alive()), (None, 1));
        }
    });
}

#[test]
fn a_disowned_context_outlives_its_maker() {
    let maker = Context::new().with_timeout(HOUR);
    let before = maker.disown();
    maker.cancel(Reason::Shutdown);
    for disowned in [before, maker.disown()] {
        assert_eq!((disowned.reason(), disowned.deadline()), (None, None));
    }
}

#[test]
fn a_guard_cancels_when_it_is_dropped_even_by_a_panic() {
    let (plain, panicked) = (Context::new(), Context::new());
    let guard = plain.cancel_on_drop();
    drop(plain.clone());
    assert!(!plain.is_cancelled());
    drop(guard);
    panic_of(|| {
        let _guard = panicked.cancel_on_drop();
        panic!("boom")
    });
    assert_eq!([plain.reason(), panicked.reason()], [Some(Reason::Cancel), Some(Reason::Cancel)]);
}

#[test]
fn a_child_made_during_a_cancel_is_cancelled() {
    watched(|| {
        for _ in 0..300 {
            let (root, start) = (Context::new(), Barrier::new(2));
            let parent = root.child();
            let children = thread::scope(|threads| {
                threads.spawn(|| {
                    start.wait();
                    root.cancel(Reason::Shutdown)
                });
                start.wait();
                let mut children = vec![parent.child()];
                while !root.is_cancelled() && children.len() < 2000 {
                    drop(parent.child());
                    children.push(parent.child().child());
                }
                block_on(root.cancelled());
                // The whole tree is cancelled as soon as the root is seen to be.
                children.iter().map(Context::reason).collect::<Vec<_>>()
            });
            assert!(children.iter().all(|reason| *reason == Some(Reason::Shutdown)));
        }
    });
}

#[test]
fn of_two_cancels_at_once_one_wins_everywhere() {
    watched(|| {
        for _ in 0..300 {
            let (root, start) = (Context::new(), Barrier::new(2));
            let leaves = Vec::from_iter((0..50).map(|_| root.child().child()));
            let cancel = |reason: Reason| {
                start.wait();
                let won = root.cancel(reason.clone());
                assert!(leaves.iter().all(|leaf| leaf.reason() == root.reason()));
                assert_eq!(won, root.reason() == Some(reason));
                won
            };
            thread::scope(|threads| {
                let other = threads.spawn(|| cancel(Reason::Shutdown));
                assert_ne!(cancel(Reason::Cancel), other.join().unwrap());
            });
        }
    });
}
