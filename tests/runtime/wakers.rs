//! Other executors' wakers are user code: they may panic, and may call the crate.

use std::sync::mpsc;
use std::task::Waker;

use uvtask::net::TcpListener;
use uvtask::time::{Timer, sleep, sleep_until};
use uvtask::{Promise, block_on, spawn, spawn_blocking};

use crate::kit::*;
use crate::support::{isolated, ms};

fn panicking_waker() -> Waker {
    waker(|| panic!("waker"))
}

#[test]
fn a_waker_that_panics_on_a_promise_reaches_the_hook_and_not_the_resolver() {
    reports_panic("waker", || {
        let (promise, mut task) = Promise::new();
        assert!(poll_with(&mut task, &panicking_waker()).is_pending());
        assert_eq!(promise.resolve(1), Ok(()));
        assert_eq!(task.wait(), Ok(1));
    });
}

#[test]
fn a_waker_that_panics_on_a_spawned_task_reaches_the_hook() {
    reports_panic("waker", || {
        let (promise, go) = Promise::new();
        let mut task = spawn(go);
        let (sender, woken) = mpsc::channel();
        let waker = waker(move || {
            sender.send(()).unwrap();
            panic!("waker")
        });
        assert!(poll_with(&mut task, &waker).is_pending());
        promise.resolve(1).unwrap();
        next(&woken);
        assert_eq!(task.wait(), Ok(1));
    });
}

#[test]
fn a_waker_whose_destructor_panics_on_a_spawned_task_does_not_abort() {
    isolated(|| {
        let (pass, gate) = gate();
        let mut task = spawn_blocking(pass);
        let bomb = bomb();
        assert!(poll_with(&mut task, &waker(move || _ = &bomb)).is_pending());
        let heard = listen_to_hook();
        gate.open();
        assert!(next(&heard).ends_with("bomb"));
        task.wait();
    });
}

#[test]
fn a_waker_that_panics_on_a_sleep_does_not_stop_other_timers() {
    reports_panic("waker", || {
        let alarm = alarm(&panicking_waker());
        block_on(sleep_until(alarm.deadline() + ms(1)));
        // Dropping it would cancel a timer that has yet to be woken.
        std::mem::forget(alarm);
    });
}

#[test]
fn a_waker_that_panics_on_a_shared_task_does_not_cost_the_others_their_turn() {
    reports_panic("waker", || {
        let (promise, task) = Promise::new();
        let mut first = task.shared();
        let mut second = first.clone();
        let (sender, woken) = mpsc::channel();
        assert!(poll_with(&mut first, &panicking_waker()).is_pending());
        assert!(poll_with(&mut second, &waker(move || _ = sender.send(()))).is_pending());
        promise.resolve(1).unwrap();
        next(&woken);
    });
}

#[test]
fn a_waker_that_panics_on_a_stopped_timer_reaches_the_hook() {
    reports_panic("waker", || {
        let timer = Timer::new(HOUR);
        let mut waiting = Box::pin(timer.wait());
        assert!(poll_with(&mut waiting, &panicking_waker()).is_pending());
        timer.stop();
    });
}

#[test]
fn a_waker_may_use_timers_and_the_loop() {
    isolated(|| {
        let (sender, done) = mpsc::channel();
        let _alarm = alarm(&waker(move || {
            drop(begun(sleep(HOUR)));
            TcpListener::bind("127.0.0.1:0").wait().unwrap().close();
            block_on(sleep(ms(1)));
            sender.send(spawn(async { 1 }).wait()).unwrap();
        }));
        assert_eq!(next(&done), 1);
    });
}

#[test]
fn a_wakers_destructor_may_use_timers() {
    isolated(|| {
        let [mut replaced, mut cancelled] = [sleep(HOUR), sleep(HOUR)];
        let (sender, dropped) = mpsc::channel();
        for outer in [&mut replaced, &mut cancelled] {
            let sender = sender.clone();
            let guard = OnDrop(move || _ = sender.send(begun(sleep(HOUR))));
            assert!(poll_with(outer, &waker(move || _ = &guard)).is_pending());
        }
        assert!(poll_with(&mut replaced, Waker::noop()).is_pending());
        drop(cancelled);
        assert_eq!(dropped.try_iter().count(), 2);
    });
}

#[test]
fn a_waker_may_stop_and_reset_the_timer_that_woke_it() {
    isolated(|| {
        let timer = Timer::new(HOUR);
        let theirs = timer.clone();
        let restart = waker(move || {
            theirs.stop();
            theirs.reset();
        });
        let mut waiting = Box::pin(timer.wait());
        assert!(poll_with(&mut waiting, &restart).is_pending());
        timer.stop();
        assert_eq!(at_once(waiting), Err(uvtask::Stopped));
        drop(begun(timer.wait()));
    });
}

#[test]
fn only_the_latest_waker_is_woken() {
    let (sender, woken) = mpsc::channel();
    let (promise, mut task) = Promise::new();
    for name in ["old", "new"] {
        let sender = sender.clone();
        assert!(poll_with(&mut task, &waker(move || sender.send(name).unwrap())).is_pending());
    }
    promise.resolve(()).unwrap();
    assert_eq!(woken.try_iter().collect::<Vec<_>>(), ["new"]);
}

#[test]
fn a_waker_that_panics_on_a_cancelling_task_reaches_the_hook() {
    reports_panic("waker", || {
        let (pass, gate) = gate();
        let task = spawn_blocking(pass);
        gate.await_arrival();
        let mut cancelling = task.cancel();
        assert!(poll_with(&mut cancelling, &panicking_waker()).is_pending());
        gate.open();
        // Dropping it would take the waker back.
        std::mem::forget(cancelling);
    });
}
