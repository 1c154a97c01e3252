//! However a worker comes to be awake, the loop thread must notice if it then gets stuck.

use std::future::pending;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{hint, thread};

use uvtask::time::sleep;
use uvtask::{Promise, block_on, spawn};

use crate::kit::*;
use crate::support::ms;

#[test]
fn a_worker_that_comes_back_from_wait_is_replaced_if_it_blocks() {
    with_workers(1, || {
        // With another driver, the worker does not touch the loop, which would start the ticks.
        thread::spawn(|| block_on(pending::<()>()));
        for round in 0..30 {
            let (promise, go) = Promise::new();
            let is_back = Arc::new(AtomicBool::new(false));
            let flag = Arc::clone(&is_back);
            spawn(async move { flag.store(go.wait().is_ok(), SeqCst) }).detach();
            await_quiet(ms(20));

            let (pass, gate) = gate();
            promise.resolve(()).unwrap();
            // The next task must arrive in the microseconds before the worker goes idle.
            while !is_back.load(SeqCst) {
                hint::spin_loop();
            }
            let aim = Instant::now() + Duration::from_nanos(400) * round;
            while Instant::now() < aim {}
            let blocked = spawn(async move { pass() });
            gate.await_arrival();

            let (sender, ran) = mpsc::channel();
            spawn(async move { sender.send(gate) }).detach();
            next(&ran).open();
            blocked.wait();
        }
    });
}

#[test]
fn tasks_run_while_an_idle_worker_is_stuck_in_a_waker() {
    with_workers(2, || {
        // After this a worker is the driver.
        let (sender, ran) = mpsc::channel();
        let slept = sender.clone();
        spawn(sleep(ms(50))).map(move |()| slept.send(())).detach();
        next(&ran);
        await_quiet(ms(20));

        let (pass, gate) = gate();
        let pass = std::sync::Mutex::new(Some(pass));
        let stuck = waker(move || pass.lock().unwrap().take().map_or((), |pass| pass()));
        let _alarm = alarm(&stuck);
        gate.await_arrival();
        await_quiet(ms(20));

        spawn(async move { sender.send(()) }).detach();
        next(&ran);
    });
}

#[test]
fn a_long_run_of_tasks_that_all_block_leaves_the_loop_thread_working() {
    with_workers(1, || {
        // Every inspection finds the newest stand-in stuck too, and more tasks waiting.
        let blockers: Vec<_> = (0..1500)
            .map(|_| {
                thread::sleep(Duration::from_micros(400));
                spawn(async { thread::sleep(ms(50)) })
            })
            .collect();
        blockers.into_iter().for_each(uvtask::Task::wait);
        assert_eq!(count_threads("uvtask-loop"), 1);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn workers_that_only_lack_a_core_do_not_set_off_a_flood_of_spares() {
    // Only `/proc` tells a thread that waits for a core from one that is blocked.
    if std::env::var_os("UVTASK_PORTABLE").is_some() {
        return;
    }
    with_workers(2, || {
        keep_to_this_core();
        let spin = "while kill -0 $PPID; do :; done";
        let rivals = [(); 4].map(|()| Command::new("sh").args(["-c", spin]).spawn().unwrap());
        let tasks: Vec<_> = (0..100).map(|_| spawn(async { compute_for(ms(3)) })).collect();
        let mut most = 0;
        for task in tasks {
            task.wait();
            let threads = uvtask::metrics();
            most = most.max(threads.busy_workers + threads.blocked_workers + threads.idle_workers);
        }
        for mut rival in rivals {
            rival.kill().and_then(|()| rival.wait()).unwrap();
        }
        assert!(most <= 16, "{most} threads, though no task blocked");
    });
}

/// Later threads and children inherit it.
#[cfg(target_os = "linux")]
fn keep_to_this_core() {
    // SAFETY: zeros are an empty set, and the size is that set's.
    unsafe {
        let mut cores = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
    }
}

/// Uses `amount` of processor time, however long that takes.
#[cfg(target_os = "linux")]
fn compute_for(amount: Duration) {
    let used = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is valid for writing.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    };
    let end = used() + amount;
    while used() < end {}
}
