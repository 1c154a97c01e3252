//! A branch that never has to wait holds up neither its neighbour nor other tasks.

use std::future::{pending, ready};

use uvtask::sync::{Cancelled, Context, Reason, channel};
use uvtask::time::sleep;
use uvtask::{
    Select, Task, TaskSet, concurrently, concurrently_all, map_concurrent, race, race_all, scope,
    select, spawn, try_concurrently, try_concurrently_all, try_race, wait_any,
};

use crate::kit::{configured, connection, single_file};
use crate::probes::{Fault, Tally};
use crate::support::{ms, run};

/// Uses up the budget in every poll, until `done` counts.
async fn hog(done: &Tally) {
    let (sender, receiver) = channel::unbounded();
    while done.get() == 0 {
        sender.send(()).await.unwrap();
        receiver.recv().await;
    }
}

/// Gets nowhere without a budget.
async fn modest(done: &Tally) {
    for _ in 0..3 {
        sleep(ms(1)).await;
    }
    done.add();
}

async fn either(is_hog: bool, done: &Tally) -> Result<(), ()> {
    match is_hog {
        true => hog(done).await,
        false => modest(done).await,
    }
    Ok(())
}

/// Runs `combine` on a hog and a modest branch, in both orders, in a task and on another executor.
macro_rules! assert_shares {
    (|$a:ident, $b:ident| $combine:expr) => {
        for is_hog_first in [true, false] {
            let body = move || async move {
                let done = Tally::default();
                let ($a, $b) = (either(is_hog_first, &done), either(!is_hog_first, &done));
                _ = $combine;
                done.get()
            };
            assert_eq!(run(spawn(body())), 1);
            assert_eq!(crate::support::watched(move || futures_lite::future::block_on(body())), 1);
        }
    };
}

#[test]
fn a_hog_does_not_starve_another_arm() {
    assert_shares!(|a, b| select! { biased; r = a => r, r = b => r });
    assert_shares!(|a, b| Select::new().biased().arm(a, drop).arm(b, drop).await);
    assert_shares!(|a, b| race(a, b).await);
    assert_shares!(|a, b| race_all([a, b]).await);
    assert_shares!(|a, b| try_race(a, b).await);
}

#[test]
fn a_hog_does_not_starve_another_branch() {
    assert_shares!(|a, b| concurrently(a, b).await);
    assert_shares!(|a, b| try_concurrently(a, b).await);
    assert_shares!(|a, b| concurrently_all([a, b]).await);
    assert_shares!(|a, b| try_concurrently_all([a, b]).await);
    assert_shares!(|a, b| concurrently(race(a, pending()), Context::new().run(b)).await);
}

#[test]
fn a_hog_does_not_starve_a_socket() {
    let (stream, mut peer) = connection();
    std::io::Write::write_all(&mut peer, b"x").unwrap();
    let bytes = run(async move {
        let never = Tally::default();
        select! {
            biased;
            () = hog(&never) => unreachable!(),
            bytes = stream.recv() => bytes.unwrap().unwrap(),
        }
    });
    assert_eq!(bytes, "x");
}

#[test]
fn a_hog_is_stopped_by_its_context_and_by_its_scope() {
    run(spawn(async {
        let never = Tally::default();
        let outcome = Context::new().with_timeout(ms(5)).run(hog(&never)).await;
        assert_eq!(outcome, Err(Cancelled(Reason::Deadline)));
        let outcome = scope(async |s| {
            s.spawn(async { Err::<(), _>(Fault("failed")) });
            hog(&never).await;
            Ok(())
        });
        assert_eq!(outcome.await, Err(Fault("failed")));
    }));
}

/// On one thread, the task that ends the loop runs only if `step` yields.
fn assert_yields<F: Future + Send>(step: impl Fn() -> F + Send + 'static) {
    configured(single_file(), || {
        let looping = spawn(async move {
            let other = spawn(async {});
            for _ in 0..1_000_000 {
                if other.is_finished() {
                    return true;
                }
                step().await;
            }
            false
        });
        assert!(looping.wait(), "it never yielded");
    });
}

macro_rules! loops_that_yield {
    ($($name:ident: $step:expr,)*) => {$(
        #[test]
        fn $name() {
            assert_yields(|| async { _ = $step });
        }
    )*};
}

loops_that_yield! {
    a_loop_of_ready_selects_yields: select! { n = ready(1) => n },
    a_loop_of_defaults_yields: select! { n = pending::<u8>() => n, default => 0 },
    a_loop_of_built_selects_yields: Select::new().arm(ready(()), drop).await,
    a_loop_of_races_yields: race_all([ready(())]).await,
    a_loop_of_pairs_yields: concurrently(ready(()), ready(())).await,
    a_loop_of_maps_yields: map_concurrent(0..2, 1, ready).await,
    a_loop_of_runs_yields: Context::new().run(ready(())).await,
    a_loop_of_scopes_yields: scope(async |_| Ok::<_, ()>(())).await,
    a_loop_over_an_empty_set_yields: TaskSet::<()>::new().join_next().await,
    a_loop_over_finished_tasks_yields: wait_any(&mut vec![Task::ready(())]).await,
    a_loop_on_a_cancelled_context_yields: {
        let context = Context::new();
        context.cancel(Reason::Cancel);
        context.cancelled().await
    },
}

#[test]
fn an_arm_that_is_ready_wins_however_little_budget_is_left() {
    for spent in 4088..4100 {
        run(async move {
            let (sender, receiver) = channel::unbounded();
            (0..spent + 2).for_each(|n| sender.try_send(n).unwrap());
            for _ in 0..spent {
                receiver.recv().await;
            }
            let pair = select! {
                pair = async { (receiver.recv().await, receiver.recv().await) } => pair,
                default => panic!("the arm was refused after {spent} operations"),
            };
            assert_eq!(pair, (Some(spent), Some(spent + 1)));
        });
    }
}
