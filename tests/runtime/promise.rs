//! Tasks that are finished by hand.

use std::sync::{Arc, Barrier};
use std::{io, thread};

use uvtask::{Dropped, Promise, spawn};

use crate::kit::*;
use crate::support::run;

#[test]
fn the_first_value_wins_and_later_ones_come_back() {
    let (promise, task) = Promise::new();
    let clone = promise.clone();
    assert!(!promise.is_resolved() && !task.is_finished());
    assert_eq!(clone.resolve(1), Ok(()));
    assert!(promise.is_resolved() && task.is_finished());
    assert_eq!(promise.resolve(2), Err(2));
    assert_eq!(at_once(task), Ok(1));
    assert_eq!(promise.resolve(3), Err(3));
    assert_eq!(format!("{promise:?}"), "Promise { resolved: true }");
}

#[test]
fn exactly_one_of_several_racing_threads_resolves_it() {
    for _ in 0..50 {
        let (promise, task) = Promise::new();
        let barrier = Barrier::new(4);
        let race = |id| {
            barrier.wait();
            promise.resolve(id).is_ok().then_some(id)
        };
        let winners: Vec<_> = thread::scope(|scope| {
            let racers = [0, 1, 2, 3].map(|id| scope.spawn(move || race(id)));
            racers.into_iter().filter_map(|racer| racer.join().unwrap()).collect()
        });
        assert_eq!(winners, [at_once(task).unwrap()]);
    }
}

#[test]
fn dropping_the_last_clone_ends_the_waiter_with_dropped() {
    let (promise, task) = Promise::<()>::new();
    let clone = promise.clone();
    drop(promise);
    let waiter = spawn(begun(task));
    thread::spawn(|| drop(clone));
    assert_eq!(run(waiter), Err(Dropped));
}

#[test]
fn a_value_outlives_its_promise() {
    let (promise, task) = Promise::new();
    promise.resolve(1).unwrap();
    drop(promise);
    assert_eq!(at_once(task), Ok(1));
}

#[test]
fn resolving_after_the_task_was_dropped_succeeds_once_and_drops_the_value() {
    let value = Arc::new(());
    let (promise, task) = Promise::new();
    drop(task);
    assert!(!promise.is_resolved());
    assert_eq!(promise.resolve(value.clone()), Ok(()));
    assert_eq!(Arc::strong_count(&value), 1);
    assert!(promise.is_resolved());
    assert!(promise.resolve(value).is_err());
}

#[test]
fn dropping_a_resolved_task_drops_the_value() {
    let (value, dropped) = witness();
    let (promise, task) = Promise::new();
    assert!(promise.resolve(value).is_ok());
    drop(task);
    assert_eq!(dropped.try_recv(), Ok(()));
    assert!(promise.is_resolved());
}

#[test]
fn a_task_that_panics_drops_its_promise() {
    let (promise, task) = Promise::<()>::new();
    let failing = spawn(async move {
        let _promise = promise;
        boom().await
    });
    assert_eq!(run(task), Err(Dropped));
    assert_eq!(panic_of(|| run(failing)), "boom");
}

#[test]
fn the_unit_errors_convert_to_io_errors_that_keep_them() {
    use io::ErrorKind::{Other, TimedOut};

    fn converted<E: std::error::Error + Into<io::Error> + 'static>(error: E) -> io::ErrorKind {
        let error: io::Error = error.into();
        assert!(error.get_ref().unwrap().is::<E>());
        error.kind()
    }

    assert_eq!(converted(Dropped), Other);
    assert_eq!(converted(uvtask::Stopped), Other);
    assert_eq!(converted(uvtask::TimedOut), TimedOut);
}
