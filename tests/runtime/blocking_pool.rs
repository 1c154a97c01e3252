//! `spawn_blocking`: its threads, its cap and its queue.

use std::sync::{Arc, Barrier, mpsc};

use uvtask::time::sleep;
use uvtask::{Config, Task, spawn, spawn_blocking};

use crate::kit::*;
use crate::support::{isolated, ms};

/// Gives `body` a pool of `cap` threads, each of which is held at a gate.
fn with_full_pool(cap: usize, body: impl FnOnce(Vec<Gate>)) {
    configured(Config::new().workers(1).max_blocking_threads(cap), || {
        body((0..cap).map(|_| occupy_a_thread()).collect());
    });
}

fn occupy_a_thread() -> Gate {
    let (pass, gate) = gate();
    spawn_blocking(pass).detach();
    gate.await_arrival();
    gate
}

#[test]
fn the_pool_grows_so_that_jobs_run_together() {
    isolated(|| {
        let barrier = Arc::new(Barrier::new(64));
        let meet = |barrier: Arc<Barrier>| spawn_blocking(move || barrier.wait().is_leader());
        let jobs: Vec<_> = (0..64).map(|_| meet(barrier.clone())).collect();
        assert_eq!(jobs.into_iter().map(Task::wait).filter(|leads| *leads).count(), 1);
    });
}

#[test]
fn idle_threads_are_used_again() {
    isolated(|| {
        (0..500).for_each(|_| spawn_blocking(|| ()).wait());
        assert!(count_threads("uvtask-blocking") < 100);
    });
}

#[test]
fn at_the_cap_jobs_queue_in_order_while_tasks_carry_on() {
    with_full_pool(3, |mut gates| {
        let (sender, ran) = mpsc::channel();
        for number in 0..50 {
            let sender = sender.clone();
            spawn_blocking(move || sender.send(number)).detach();
        }
        spawn(sleep(ms(20))).wait();
        assert_eq!(ran.try_recv().ok(), None);
        assert_eq!(count_threads("uvtask-blocking"), 3);
        gates.pop().unwrap().open();
        (0..50).for_each(|number| assert_eq!(next(&ran), number));
    });
}

#[test]
fn cancelling_skips_a_job_that_has_not_started() {
    with_full_pool(1, |gates| {
        let (sender, ran) = mpsc::channel();
        let cancelling = spawn_blocking(move || sender.send(())).cancel();
        drop(gates);
        assert_eq!(cancelling.wait(), None);
        assert_eq!(ran.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    });
}

#[test]
fn a_job_that_panics_does_not_cost_the_pool_its_thread() {
    with_full_pool(1, |gates| {
        drop(gates);
        assert_eq!(panic_of(|| spawn_blocking(|| at_once(boom())).wait()), "boom");
        assert_eq!(spawn_blocking(|| 1).wait(), 1);
    });
}

#[test]
fn a_job_that_never_ends_does_not_hold_up_exit() {
    isolated(|| std::mem::forget(occupy_a_thread()));
}
