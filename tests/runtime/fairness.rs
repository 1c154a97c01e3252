//! Tasks that block or never rest hold up neither other tasks, nor timers, nor I/O.
//!
//! Each culprit goes on until the test has seen the others finish, so starvation is a hang.

use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;

use uvtask::prelude::*;
use uvtask::time::sleep;
use uvtask::{Priority, Promise, Task, block_on, spawn, spawn_local, spawn_with, yield_now};

use crate::kit::*;
use crate::support::ms;

/// Each test has a process of its own.
static STOP: AtomicBool = AtomicBool::new(false);

fn assert_others_progress(echo: &mut Echo) {
    for round in 0..3 {
        echo.round_trip();
        assert_eq!(spawn(async move { round }).wait(), round);
        spawn(async { sleep(ms(1)).await }).wait();
        futures_lite::future::block_on(sleep(ms(1)));
    }
}

/// Has `count` tasks, each woken by I/O, call `block` on a task that ends after the others' work.
fn others_outrun_blocked_tasks(workers: usize, count: usize, block: fn(Task<()>)) {
    with_workers(workers, || {
        let mut echo = Echo::start();
        let (promise, release) = Promise::<()>::new();
        let release = release.shared();
        let (sender, arrivals) = mpsc::channel();
        let start = |_| {
            let ((stream, peer), sender) = (connection(), sender.clone());
            let release = spawn(release.clone()).map(drop);
            let task = spawn(async move {
                stream.recv().await.unwrap();
                sender.send(()).unwrap();
                block(release);
            });
            (task, peer)
        };
        let mut blocked: Vec<_> = (0..count).map(start).collect();
        blocked.iter_mut().for_each(|(_, peer)| peer.write_all(b"!").unwrap());
        next(&arrivals);
        assert_others_progress(&mut echo);
        (1..count).for_each(|_| next(&arrivals));
        assert_others_progress(&mut echo);
        assert!(blocked.iter().all(|(task, _)| !task.is_finished()));
        drop(promise);
        blocked.into_iter().for_each(|(task, _)| task.wait());
    });
}

/// Blocks without the runtime's knowledge.
fn block_unannounced(task: Task<()>) {
    futures_lite::future::block_on(task);
}

/// Repeats `step` in a task, with `config`, for as long as the others take.
fn others_outrun_a_loop<F>(config: uvtask::Config, step: fn() -> F)
where
    F: Future<Output: Send> + Send + 'static,
{
    configured(config, || {
        let mut echo = Echo::start();
        let (sender, started) = mpsc::channel();
        let culprit = spawn(async move {
            sender.send(()).unwrap();
            repeat(step).await;
        });
        next(&started);
        assert_others_progress(&mut echo);
        assert!(!culprit.is_finished());
        STOP.store(true, SeqCst);
        culprit.wait();
    });
}

async fn repeat<F: Future>(step: fn() -> F) {
    while !STOP.load(SeqCst) {
        step().await;
    }
}

#[test]
fn others_carry_on_while_a_task_blocks_the_only_worker() {
    others_outrun_blocked_tasks(1, 1, block_unannounced);
}

#[test]
fn others_carry_on_while_a_task_blocks_one_of_several_workers() {
    others_outrun_blocked_tasks(4, 1, block_unannounced);
}

#[test]
fn others_carry_on_while_a_hundred_tasks_block() {
    others_outrun_blocked_tasks(2, 100, block_unannounced);
}

#[test]
fn others_carry_on_while_a_hundred_tasks_are_in_wait() {
    others_outrun_blocked_tasks(1, 100, Task::wait);
}

#[test]
fn others_carry_on_while_a_hundred_tasks_are_in_block_on() {
    others_outrun_blocked_tasks(1, 100, block_on);
}

#[test]
fn a_task_queued_behind_one_that_blocks_on_it_runs() {
    with_workers(1, || {
        let parent = spawn(async { block_unannounced(spawn(async {})) }).map(|()| "done");
        assert_eq!(parent.wait(), "done");
    });
}

#[test]
fn others_carry_on_while_a_task_spins() {
    others_outrun_a_loop(uvtask::Config::new().workers(1), || async { std::hint::spin_loop() });
}

#[test]
fn others_carry_on_while_a_task_yields_for_ever() {
    others_outrun_a_loop(single_file(), yield_now);
}

#[test]
fn others_carry_on_while_a_task_spawns_for_ever() {
    others_outrun_a_loop(single_file(), || spawn(async {}));
}

#[test]
fn others_carry_on_while_a_task_sleeps_for_no_time_for_ever() {
    others_outrun_a_loop(single_file(), || sleep(ms(0)));
}

#[test]
fn others_carry_on_while_a_task_times_out_at_once_for_ever() {
    others_outrun_a_loop(single_file(), || hold(()).timeout(ms(0)));
}

#[test]
fn others_carry_on_while_a_task_waits_on_fired_timers_for_ever() {
    others_outrun_a_loop(single_file(), || async { uvtask::time::Timer::new(ms(0)).wait().await });
}

#[test]
fn a_local_task_that_yields_for_ever_starves_neither_block_on_nor_its_neighbours() {
    with_workers(1, || {
        let culprit = spawn_local(repeat(yield_now));
        block_on(sleep(ms(2)));
        block_on(spawn_local(async { sleep(ms(2)).await }));
        assert!(!culprit.is_finished());
    });
}

#[test]
fn a_future_that_yields_for_ever_in_block_on_does_not_starve_local_tasks() {
    with_workers(1, || {
        let stopper = spawn_local(async {
            sleep(ms(2)).await;
            STOP.store(true, SeqCst);
        });
        block_on(repeat(yield_now));
        assert!(stopper.is_finished());
    });
}

#[test]
fn a_raised_task_that_yields_for_ever_does_not_starve_the_timers_of_its_equals() {
    configured(single_file(), || {
        let culprit = spawn_with(Priority::MAX, repeat(yield_now));
        spawn_with(Priority::MAX, async { sleep(ms(5)).await }).wait();
        assert!(!culprit.is_finished());
    });
}

/// Computes for long enough that the worker turns the loop before the task's next poll.
async fn compute_and_yield() {
    std::thread::sleep(ms(1));
    yield_now().await;
}

#[test]
fn a_waker_may_wait_for_the_task_that_has_just_yielded() {
    with_workers(1, || {
        for _ in 0..20 {
            let (sender, polls) = mpsc::sync_channel(0);
            let busy = spawn(async move {
                loop {
                    let _ = sender.try_send(());
                    compute_and_yield().await;
                }
            });
            next(&polls);
            let (polls, (woken, has_returned)) = (std::sync::Mutex::new(polls), mpsc::channel());
            let _alarm = alarm(&waker(move || {
                next(&polls.lock().unwrap());
                woken.send(()).unwrap();
            }));
            next(&has_returned);
            busy.cancel().wait();
        }
    });
}
