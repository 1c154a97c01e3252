//! Stopping tasks, and how they learn of it.

use std::sync::mpsc;
use std::thread;

use uvtask::time::sleep;
use uvtask::{Priority, Promise, Task, is_cancelled, spawn, spawn_blocking, spawn_with, yield_now};

use crate::kit::*;
use crate::support::{eventually, run, watched};

/// Starts, with `start`, a call that goes on until it is cancelled, and waits for it to be running.
/// The channel hears when it has noticed.
fn heedful(start: fn(Box<dyn FnOnce() + Send>) -> Task<()>) -> (Task<()>, mpsc::Receiver<bool>) {
    let (sender, cancelled) = mpsc::channel();
    let task = start(Box::new(move || {
        sender.send(is_cancelled()).unwrap();
        eventually("it is cancelled", is_cancelled);
        sender.send(true).unwrap();
    }));
    assert!(!next(&cancelled));
    (task, cancelled)
}

#[test]
fn cancel_ends_only_once_the_future_has_been_dropped() {
    let (pass, gate) = gate();
    let mut pass = Some(pass);
    let cancelling = spawn(hold(OnDrop(move || pass.take().unwrap()()))).cancel();
    gate.await_arrival();
    assert!(!cancelling.is_finished());
    gate.open();
    assert_eq!(run(cancelling), None);
}

#[test]
fn cancelling_starts_at_once_even_if_its_task_is_dropped() {
    let (value, dropped) = witness();
    drop(spawn(hold(value)).cancel());
    next(&dropped);
}

#[test]
fn a_running_task_stops_at_its_next_await() {
    let (pass, gate) = gate();
    let (log, logged) = mpsc::channel();
    let task = spawn(async move {
        pass();
        log.send("before").unwrap();
        yield_now().await;
        log.send("after").unwrap();
    });
    gate.await_arrival();
    let cancelling = task.cancel();
    assert!(!cancelling.is_finished());
    gate.open();
    assert_eq!(run(cancelling), None);
    assert_eq!(logged.try_iter().collect::<Vec<_>>(), ["before"]);
}

#[test]
fn a_sleeping_task_is_cancelled_without_waiting_for_its_timer() {
    assert_eq!(run(spawn(begun(sleep(HOUR))).cancel()), None);
}

#[test]
fn cancel_gives_a_result_that_was_already_there() {
    let task = spawn(async { 1 });
    eventually("the task finishes", || task.is_finished());
    assert_eq!(run(task.cancel()), Some(1));
    assert_eq!(run(Task::ready(2).cancel()), Some(2));
    let (promise, task) = Promise::new();
    promise.resolve(3).unwrap();
    assert_eq!(run(task.cancel()), Some(Ok(3)));
}

#[test]
fn cancel_passes_on_a_panic_that_was_already_there() {
    let task = spawn(boom());
    eventually("the task finishes", || task.is_finished());
    assert_eq!(panic_of(|| run(task.cancel())), "boom");
}

#[test]
fn cancelling_a_promise_leaves_it_to_itself() {
    let (promise, task) = Promise::new();
    assert_eq!(run(task.cancel()), None);
    assert_eq!(promise.resolve(1), Ok(()));
}

#[test]
fn cancel_on_drop_cancels_also_through_map() {
    let (value, dropped) = witness();
    drop(spawn(hold(value)).cancel_on_drop());
    next(&dropped);

    let (value, dropped) = witness();
    drop(spawn(hold(value)).cancel_on_drop().map(|()| ()));
    next(&dropped);
}

#[test]
fn cancelling_a_map_cancels_both_tasks() {
    let [(first, first_dropped), (second, second_dropped)] = [witness(), witness()];
    let mapped = spawn(hold(first)).map(move |()| drop(second));
    assert_eq!(run(mapped.cancel()), None);
    assert_eq!(second_dropped.try_recv(), Ok(()));
    next(&first_dropped);
}

#[test]
fn cancelling_a_then_drops_the_future_that_it_went_on_to() {
    let (value, dropped) = witness();
    let (sender, reached) = mpsc::channel();
    let task = Task::ready(()).then(move |()| {
        sender.send(()).unwrap();
        hold(value)
    });
    next(&reached);
    assert_eq!(run(task.cancel()), None);
    assert_eq!(dropped.try_recv(), Ok(()));
}

#[test]
fn every_kind_of_running_task_can_see_that_it_was_cancelled() {
    let on_worker = heedful(|call| spawn(async { call() }));
    let dedicated = heedful(|call| spawn_with(Priority::DEDICATED, async { call() }));
    for (task, cancelled) in [on_worker, dedicated, heedful(spawn_blocking)] {
        assert_eq!(run(task.cancel()), None);
        assert_eq!(cancelled.try_recv(), Ok(true));
    }
}

#[test]
fn a_job_sees_cancel_on_drop_and_the_cancelling_of_its_map() {
    let (task, cancelled) = heedful(spawn_blocking);
    drop(task.cancel_on_drop());
    assert!(next(&cancelled));

    let (task, cancelled) = heedful(spawn_blocking);
    task.map(|()| ()).cancel().detach();
    assert!(next(&cancelled));
}

#[test]
fn a_detached_task_is_not_cancelled() {
    let (pass, gate) = gate();
    let (sender, cancelled) = mpsc::channel();
    drop(spawn_blocking(move || {
        pass();
        sender.send(is_cancelled())
    }));
    gate.open();
    assert!(!next(&cancelled));
}

#[test]
fn cancelling_marks_neither_later_tasks_nor_plain_threads() {
    watched(|| {
        for _ in 0..500 {
            assert_eq!(spawn(hold(())).cancel().wait(), None);
            assert!(!spawn(async { is_cancelled() }).wait());
        }
        assert!(!is_cancelled() && !thread::spawn(is_cancelled).join().unwrap());
    });
}

#[test]
fn cancelling_a_task_whose_result_was_taken_gives_none() {
    run(async {
        let mut task = spawn(async { 1 });
        assert_eq!((&mut task).await, 1);
        assert_eq!(task.cancel().await, None);
    });
}
