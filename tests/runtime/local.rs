//! Tasks that are not `Send`.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc;
use std::thread;

use uvtask::time::sleep;
use uvtask::{
    Priority, Promise, Task, block_on, spawn, spawn_blocking, spawn_local, spawn_with, yield_now,
};

use crate::kit::*;
use crate::support::{isolated, ms, run, watched};

/// A local task whose thread ended before it did.
fn orphan() -> Task<()> {
    watched(|| spawn_local(hold(())))
}

#[test]
fn local_tasks_run_in_turn_and_only_inside_block_on() {
    watched(|| {
        let log = Rc::new(RefCell::new(String::new()));
        let [_, _, last] = ['a', 'b', 'c'].map(|name| {
            let log = log.clone();
            spawn_local(async move {
                log.borrow_mut().push(name);
                yield_now().await;
                log.borrow_mut().push(name);
            })
        });
        spawn(sleep(ms(5))).wait();
        assert_eq!(*log.borrow(), "");
        block_on(last);
        assert_eq!(*log.borrow(), "abcabc");
    });
}

#[test]
fn a_local_task_stays_on_its_thread_whoever_wakes_it() {
    watched(|| {
        let task = spawn_local(async {
            sleep(ms(1)).await;
            spawn(sleep(ms(1))).await;
            spawn_blocking(|| ()).await;
            Rc::new(thread::current().id())
        });
        assert_eq!(*block_on(task), thread::current().id());
    });
}

#[test]
fn a_local_task_goes_on_in_the_next_block_on() {
    watched(|| {
        let (promise, go) = Promise::new();
        let task = spawn_local(go);
        block_on(spawn_local(async {}));
        promise.resolve(1).unwrap();
        assert!(!task.is_finished());
        assert_eq!(block_on(task), Ok(1));
    });
}

#[test]
fn another_thread_may_wait_for_a_local_task() {
    watched(|| {
        let task = spawn_local(async { 1 });
        assert_eq!(block_on(spawn_blocking(|| task.wait())), 1);
    });
}

#[test]
fn a_nested_block_on_runs_local_tasks_and_hands_them_back() {
    watched(|| {
        let (promise, go) = Promise::new();
        let outer = spawn_local(go);
        spawn_local(async move {
            let inner = block_on(spawn_local(async { 1 }));
            block_on(async { promise.resolve(inner) })
        })
        .detach();
        assert_eq!(block_on(outer), Ok(1));
    });
}

#[test]
fn waiting_for_an_unfinished_local_task_on_its_own_thread_panics_with_the_cause() {
    let waits: [fn(Task<()>); 4] = [
        Task::wait,
        |task| task.map(|()| ()).wait(),
        |task| task.shared().wait(),
        |task| _ = task.cancel().wait(),
    ];
    // What is left unfinished here would reach the hook of the process.
    isolated(|| {
        for wait in waits {
            let message = panic_of(|| wait(spawn_local(async {})));
            assert!(message.contains("local task from its own thread"), "{message}");
        }
    });
}

#[test]
fn waiting_for_a_finished_local_task_on_its_own_thread_works() {
    watched(|| {
        let [first, second] = [1, 2].map(|number| spawn_local(async move { number }));
        block_on(spawn_local(async {}));
        assert_eq!([first.wait(), second.map(|number| number).wait()], [1, 2]);
    });
}

#[test]
fn waiting_for_a_map_works_once_its_local_task_has_finished() {
    watched(|| {
        let mapped = spawn_local(async {}).then(|()| sleep(ms(100))).map(|()| 1);
        block_on(spawn_local(async {}));
        assert_eq!(mapped.wait(), 1);
    });
}

#[test]
fn spawn_local_on_the_runtimes_own_threads_panics_with_the_cause() {
    let attempt = || panic_of(|| spawn_local(async {}));
    for task in [
        spawn(async move { attempt() }),
        spawn_with(Priority::DEDICATED, async move { attempt() }),
        spawn_blocking(attempt),
    ] {
        assert!(run(task).contains("was queued on one of uvtask's own threads"));
    }
}

#[test]
fn on_a_worker_a_local_task_lasts_until_the_outermost_block_on_returns() {
    run(spawn(async {
        let (value, dropped) = witness();
        let mut task = None;
        block_on(async {
            block_on(async { task = Some(spawn_local(hold(value))) });
            assert_eq!(spawn_local(async { 1 }).await, 1);
            assert!(dropped.try_recv().is_err());
        });
        assert_eq!(dropped.try_recv(), Ok(()));
    }));
}

#[test]
fn a_thread_drops_its_unfinished_local_tasks_itself_when_it_ends() {
    let (sender, dropped_on) = mpsc::channel();
    let (_promise, never) = Promise::<()>::new();
    let (home, _tasks) = watched(move || {
        let [waiting, unpolled] = [sender.clone(), sender]
            .map(|sender| Rc::new(OnDrop(move || sender.send(thread::current().id()).unwrap())));
        let waiting = spawn_local(async move {
            let _owned = waiting;
            _ = never.await;
        });
        block_on(spawn_local(async {}));
        (thread::current().id(), [waiting, spawn_local(hold(unpolled))])
    });
    assert_eq!(dropped_on.try_iter().collect::<Vec<_>>(), [home; 2]);
}

#[test]
fn awaiting_a_local_task_whose_thread_has_ended_panics_with_the_cause() {
    for task in [orphan(), orphan().map(|()| ()), spawn(orphan().shared())] {
        let message = panic_of(|| run(task));
        assert!(message.contains("when its thread ended"), "{message}");
    }
}

#[test]
fn a_waiter_is_woken_when_the_thread_of_a_local_task_ends() {
    let waiter = watched(|| spawn(begun(spawn_local(hold(())))));
    assert!(panic_of(|| run(waiter)).contains("when its thread ended"));
}

#[test]
fn cancelling_a_local_task_whose_thread_has_ended_gives_none() {
    assert_eq!(run(orphan().cancel()), None);
}

#[test]
fn a_local_task_cancelled_from_elsewhere_is_dropped_on_its_own_thread() {
    watched(|| {
        let (sender, dropped_on) = mpsc::channel();
        let guard = Rc::new(OnDrop(move || sender.send(thread::current().id()).unwrap()));
        let task = spawn_local(hold(guard));
        assert_eq!(block_on(spawn(async { task.cancel().await })), None);
        assert_eq!(dropped_on.try_recv(), Ok(thread::current().id()));
    });
}

#[test]
fn the_destructor_of_an_unfinished_local_task_may_call_block_on() {
    let (sender, results) = mpsc::channel();
    let leave_a_task = move || {
        let sender = sender.clone();
        let guard = OnDrop(move || sender.send(block_on(spawn(async { 1 }))).unwrap());
        block_on(async { Some(spawn_local(hold(guard))) })
    };
    drop(watched(leave_a_task.clone()));
    drop(run(spawn(async move { leave_a_task() })));
    assert_eq!(results.try_iter().collect::<Vec<_>>(), [1, 1]);
}

#[test]
fn a_local_task_may_exit_the_process() {
    isolated(|| block_on(spawn_local(async { std::process::exit(0) })));
}

#[test]
fn on_a_worker_the_destructor_of_an_unfinished_local_task_may_call_block_on() {
    let (sender, dropped) = mpsc::channel();
    let guard = OnDrop(move || block_on(async { sender.send(()).unwrap() }));
    run(spawn(async { block_on(async { spawn_local(hold(guard)).detach() }) }));
    assert_eq!(dropped.try_recv(), Ok(()));
}

#[test]
fn the_hook_hears_of_a_detached_task_that_awaited_a_local_task_whose_thread_ended() {
    let message = "a local task was dropped unfinished when its thread ended";
    reports_panic(message, || spawn(orphan()).detach());
}
