//! One result for many waiters.

use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::sync::mpsc;
use std::thread;

use uvtask::{Promise, Task, spawn};

use crate::kit::*;
use crate::support::{run, watched};

#[test]
fn tasks_threads_and_latecomers_all_get_the_result() {
    watched(|| {
        let (promise, task) = Promise::new();
        let shared = task.shared();
        let tasks: Vec<_> = (0..20).map(|_| spawn(begun(shared.clone()))).collect();
        let theirs = shared.clone();
        let thread = thread::spawn(move || theirs.wait());
        assert!(!shared.is_finished());
        promise.resolve(9).unwrap();
        assert!(tasks.into_iter().all(|task| task.wait() == Ok(9)));
        assert_eq!(thread.join().unwrap(), Ok(9));
        assert!(shared.is_finished());
        assert_eq!([shared.wait(), at_once(shared)], [Ok(9); 2]);
    });
}

#[test]
fn sharing_a_ready_task_gives_a_finished_one() {
    let shared = Task::ready(1).shared();
    assert_eq!(format!("{shared:?}"), "Shared { finished: true }");
    assert_eq!(at_once(shared), 1);
}

#[test]
fn a_clone_dropped_while_waiting_takes_nothing_from_the_others() {
    let (promise, task) = Promise::new();
    let shared = task.shared();
    let [before, after] = [begun(shared.clone()), begun(shared.clone())];
    let patient = spawn(shared);
    drop(before);
    promise.resolve(1).unwrap();
    drop(after);
    assert_eq!(run(patient), Ok(1));
}

#[test]
fn the_first_waiter_gets_the_panic_and_the_others_its_message() {
    watched(|| {
        let shared = spawn(boom()).shared();
        assert_eq!([(); 3].map(|()| panic_of(|| shared.wait())), ["boom"; 3]);

        let shared = spawn(async { panic_any(7_u8) }).map(|()| ()).shared();
        let first = catch_unwind(AssertUnwindSafe(|| shared.wait())).unwrap_err();
        assert_eq!(first.downcast_ref(), Some(&7_u8));
    });
}

#[test]
fn a_panic_that_no_clone_awaits_reaches_the_hook() {
    reports_panic("boom", || drop(spawn(boom()).shared()));
}

#[test]
fn dropping_the_last_clone_detaches_the_task() {
    let (promise, go) = Promise::new();
    let (sender, received) = mpsc::channel();
    drop(spawn(async move { sender.send(go.await).unwrap() }).shared());
    promise.resolve(1).unwrap();
    assert_eq!(next(&received), Ok(1));
}

#[test]
fn only_the_last_clone_cancels_a_task_that_cancels_on_drop() {
    let (promise, go) = Promise::new();
    let shared = spawn(go).cancel_on_drop().shared();
    drop(shared.clone());
    promise.resolve(1).unwrap();
    assert_eq!(run(shared), Ok(1));

    let (value, dropped) = witness();
    drop(spawn(hold(value)).cancel_on_drop().shared());
    next(&dropped);
}
