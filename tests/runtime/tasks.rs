//! Spawning, and the ways to take or chain a task's result.

use std::sync::mpsc;
use std::task::{Poll, Waker};
use std::thread;

use uvtask::prelude::*;
use uvtask::time::sleep;
use uvtask::{Promise, Task, TimedOut, spawn, yield_now};

use crate::kit::*;
use crate::support::{eventually, isolated, ms, run, watched};

#[test]
fn a_result_can_be_awaited_or_waited_for() {
    assert_eq!(run(spawn(async { 1 })), 1);
    assert_eq!(watched(|| spawn(async { spawn(async { 2 }).await }).wait()), 2);
}

#[test]
fn a_task_runs_and_finishes_without_being_polled() {
    let (pass, gate) = gate();
    let task = spawn(async { pass() });
    gate.await_arrival();
    assert!(!task.is_finished());
    assert_eq!(format!("{task:?}"), "Task { finished: false }");
    gate.open();
    eventually("the task finishes", || task.is_finished());
    at_once(task);
}

#[test]
fn a_ready_task_is_finished_and_starts_no_thread() {
    isolated(|| {
        assert!(Task::ready(()).is_finished());
        assert_eq!(Task::ready(1).wait(), 1);
        assert_eq!(at_once(Task::ready(2)), 2);
        assert_eq!(count_threads("uvtask"), 0);
    });
}

#[test]
fn polling_a_spent_task_panics_with_the_cause() {
    let mut task = Task::ready(1);
    assert_eq!(poll_with(&mut task, Waker::noop()), Poll::Ready(1));
    assert!(panic_of(|| at_once(task)).contains("polled after it finished"));
}

#[test]
fn a_dropped_or_detached_task_runs_on() {
    for let_go in [drop, Task::detach, |task: Task<()>| task.cancel_on_drop().detach()] {
        let (promise, go) = Promise::new();
        let (sender, received) = mpsc::channel();
        let_go(spawn(async move { sender.send(go.await).unwrap() }));
        promise.resolve(5).unwrap();
        assert_eq!(next(&received), Ok(5));
    }
}

#[test]
fn the_output_of_a_detached_task_is_dropped() {
    let (output, dropped) = witness();
    spawn(async { output }).detach();
    next(&dropped);
}

#[test]
fn awaiting_by_reference_can_be_given_up_without_losing_the_task() {
    run(async {
        let (promise, go) = Promise::new();
        let mut task = spawn(go).cancel_on_drop();
        assert_eq!((&mut task).timeout(ms(2)).await, Err(TimedOut));
        promise.resolve(3).unwrap();
        assert_eq!(task.await, Ok(3));
    });
}

#[test]
fn map_and_then_apply_in_order() {
    let task = spawn(async { String::from("a") })
        .map(|text| text + "b")
        .then(|text| spawn(async { text + "c" }))
        .then(|text| async {
            sleep(ms(1)).await;
            text + "d"
        });
    assert_eq!(run(task), "abcd");
}

#[test]
fn map_and_then_of_a_finished_task_run_on_a_worker() {
    assert!(is_worker(&run(Task::ready(()).map(|()| thread_name()))));
    assert!(is_worker(&run(Task::ready(()).then(|()| Task::ready(thread_name())))));
}

#[test]
fn map_runs_on_a_worker_whichever_thread_gave_the_result() {
    let (promise, resolved) = Promise::new();
    let after_promise = resolved.map(|_| thread_name());
    thread::spawn(move || promise.resolve(())).join().unwrap().unwrap();
    assert!(is_worker(&run(after_promise)));
    assert!(is_worker(&run(uvtask::spawn_blocking(|| ()).map(|()| thread_name()))));
}

#[test]
fn map_runs_inside_neither_its_own_call_nor_a_resolve_on_a_worker() {
    configured(single_file(), || {
        let (log, logged) = mpsc::channel();
        let (promise, resolved) = Promise::new();
        let [first, second] = [log.clone(), log.clone()];
        resolved.map(move |_| first.send("map").unwrap()).detach();
        spawn(async move {
            yield_now().await;
            promise.resolve(()).unwrap();
            Task::ready(()).map(move |()| second.send("map").unwrap()).detach();
            log.send("caller").unwrap();
        })
        .detach();
        assert_eq!([(); 3].map(|()| next(&logged)), ["caller", "map", "map"]);
    });
}

#[test]
fn a_dropped_map_still_runs() {
    let (promise, go) = Promise::new();
    let (sender, received) = mpsc::channel();
    drop(spawn(go).map(move |value| sender.send(value)));
    promise.resolve(4).unwrap();
    assert_eq!(next(&received), Ok(4));
}

#[test]
fn yield_now_lets_the_ready_tasks_run_first() {
    configured(single_file(), || {
        let (log, logged) = mpsc::channel();
        spawn(async move {
            let other = log.clone();
            spawn(async move { other.send("other").unwrap() }).detach();
            yield_now().await;
            log.send("yielder").unwrap();
        })
        .detach();
        assert_eq!([next(&logged), next(&logged)], ["other", "yielder"]);
    });
}

#[test]
fn yield_now_is_pending_once_and_wakes_itself() {
    let (sender, woken) = mpsc::channel();
    let waker = waker(move || sender.send(()).unwrap());
    let mut yielding = Box::pin(yield_now());
    assert!(poll_with(&mut yielding, &waker).is_pending());
    assert_eq!(woken.try_iter().count(), 1);
    assert!(poll_with(&mut yielding, &waker).is_ready());
}

#[test]
fn yield_now_lets_a_task_from_another_thread_run_first() {
    configured(single_file(), || {
        for _ in 0..20 {
            let (log, logged) = mpsc::channel();
            let ((pass, gate), other) = (gate(), log.clone());
            spawn(async move {
                pass();
                yield_now().await;
                log.send("yielder").unwrap();
            })
            .detach();
            gate.await_arrival();
            spawn(async move { other.send("other").unwrap() }).detach();
            gate.open();
            assert_eq!([next(&logged), next(&logged)], ["other", "yielder"]);
        }
    });
}

#[test]
fn a_future_of_a_quarter_of_a_megabyte_can_be_spawned_from_a_task() {
    let sum = run(uvtask::spawn(async {
        let large = uvtask::spawn(async {
            let bytes = [1_u8; 256 << 10];
            uvtask::yield_now().await;
            std::hint::black_box(&bytes).len()
        });
        large.await
    }));
    assert_eq!(sum, 256 << 10);
}

#[test]
fn a_task_that_nothing_can_wake_is_dropped_but_not_cancelled() {
    struct Probe(mpsc::Sender<bool>);

    impl Drop for Probe {
        fn drop(&mut self) {
            self.0.send(uvtask::is_cancelled()).unwrap();
        }
    }

    let (sender, dropped) = std::sync::mpsc::channel();
    uvtask::background(async {
        let _probe = Probe(sender);
        std::future::pending::<()>().await;
    });
    assert_eq!(dropped.recv_timeout(crate::support::WATCHDOG), Ok(false));
}
