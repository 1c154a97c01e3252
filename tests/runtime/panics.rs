//! A panic reaches whoever takes the result, or else the hook. It never ends the process.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::sync::mpsc;
use std::task::Poll;

use uvtask::{
    Priority, Task, background, block_on, spawn, spawn_blocking, spawn_local, spawn_with,
};

use crate::kit::*;
use crate::support::{eventually, isolated, run, watched};

#[test]
fn a_panic_resumes_in_whoever_takes_the_result_and_the_hook_hears_nothing() {
    isolated(|| {
        let heard = listen_to_hook();
        let starts: [fn() -> Task<u8>; 5] = [
            || spawn(boom()),
            || spawn_with(Priority::MAX, boom()),
            || spawn_with(Priority::DEDICATED, boom()),
            || spawn_blocking(|| at_once(boom())),
            || Task::ready(()).then(|()| boom()),
        ];
        for start in starts {
            assert_eq!(panic_of(|| start().wait()), "boom");
            assert_eq!(panic_of(|| block_on(start())), "boom");
        }
        assert_eq!(panic_of(|| block_on(spawn_local(boom()))), "boom");
        assert_eq!(heard.try_recv().ok(), None);
    });
}

#[test]
fn the_payload_arrives_as_it_was_thrown() {
    let task: Task<()> = spawn(async { panic_any(7_u8) });
    let payload = catch_unwind(AssertUnwindSafe(|| run(task))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&7_u8));
}

#[test]
fn a_panic_skips_map_and_carries_through() {
    let (sender, called) = mpsc::channel();
    let task = spawn(boom()).map(move |_| sender.send(()));
    assert_eq!(panic_of(|| run(task)), "boom");
    assert!(called.try_recv().is_err());
}

#[test]
fn block_on_works_again_after_its_future_panicked() {
    watched(|| {
        assert_eq!(panic_of(|| block_on(boom())), "boom");
        assert_eq!(block_on(spawn_local(async { 1 })), 1);
    });
}

#[test]
fn the_hook_hears_a_detached_task_panic() {
    reports_panic("boom", || spawn(boom()).detach());
}

#[test]
fn the_hook_hears_a_detached_chain_panic_once() {
    reports_panic("boom", || spawn(boom()).map(drop).map(drop).detach());
}

#[test]
fn the_hook_hears_a_background_task_panic() {
    reports_panic("boom", || background(async { _ = boom().await }));
}

#[test]
fn the_hook_hears_a_detached_blocking_job_panic() {
    reports_panic("boom", || spawn_blocking(|| at_once(boom())).detach());
}

#[test]
fn the_hook_hears_a_detached_local_task_panic() {
    reports_panic("boom", || {
        spawn_local(boom()).detach();
        block_on(spawn_local(async {}));
    });
}

#[test]
fn the_hook_hears_a_panic_whose_finished_task_is_dropped() {
    reports_panic("boom", || {
        let task = spawn(boom());
        eventually("the task finishes", || task.is_finished());
    });
}

#[test]
fn the_hook_hears_a_task_panic_after_it_was_cancelled() {
    reports_panic("boom", || {
        let (pass, gate) = gate();
        let task = spawn(async {
            pass();
            boom().await
        });
        gate.await_arrival();
        let cancelling = task.cancel();
        gate.open();
        assert_eq!(cancelling.wait(), None);
    });
}

#[test]
fn the_hook_hears_the_destructor_of_a_cancelled_task_panic() {
    reports_panic("bomb", || assert_eq!(spawn(hold(bomb())).cancel().wait(), None));
}

#[test]
fn the_hook_hears_the_destructor_of_a_task_that_nothing_can_wake_panic() {
    reports_panic("bomb", || spawn(hold(bomb())).detach());
}

#[test]
fn the_hook_hears_a_local_task_destructor_panic_at_thread_exit() {
    reports_panic("bomb", || watched(|| spawn_local(hold(bomb())).detach()));
}

#[test]
fn a_result_survives_the_panicking_destructor_of_its_future() {
    reports_panic("bomb", || {
        let bomb = bomb();
        let future = poll_fn(move |_| {
            let _owned = &bomb;
            Poll::Ready(1)
        });
        assert_eq!(spawn(future).wait(), 1);
    });
}

#[test]
fn the_hook_hears_the_destructor_of_a_detached_output_panic() {
    reports_panic("bomb", || spawn(async { bomb() }).detach());
}

#[test]
fn the_hook_hears_the_destructor_of_an_untaken_output_panic() {
    reports_panic("bomb", || {
        let task = spawn(async { bomb() });
        eventually("the task finishes", || task.is_finished());
    });
}

#[test]
fn a_payload_whose_destructor_panics_is_reported_without_an_abort() {
    reports_panic("(not a string)", || background(async { panic_any(bomb()) }));
}
