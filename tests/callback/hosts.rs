//! Callbacks beside local tasks, under `run` and `block_on`.

use uvtask::callback::*;
use uvtask::time::sleep;
use uvtask::{block_on, spawn_local};

use crate::kit::*;
use crate::support::{ms, watched};

/// Tasks and callbacks that each start the next, so that at times only one kind is left.
fn relay(log: Log, done: impl FnOnce() + 'static) {
    let first = async move {
        sleep(ms(1)).await;
        log.add("task");
        set_timeout(ms(1), move || {
            log.add("timer");
            let second = async move {
                promisify(|done| set_timeout(ms(1), || done(())).unref()).await.unwrap();
                log.add("task");
                set_immediate(done);
            };
            spawn_local(second).detach();
        });
    };
    spawn_local(first).detach();
}

#[test]
fn tasks_and_callbacks_mix_under_every_host() {
    let hosts: [fn(Log); 5] = [
        |log| (relay(log, || ()), run().unwrap()).1,
        |log| block_on(promisify(|done| relay(log, || done(())))).unwrap(),
        |log| block_on(async { (relay(log, || ()), run().unwrap()).1 }),
        |log| block_on(spawn_local(async { (relay(log, || ()), run().unwrap()).1 })),
        |log| {
            let blocking = async { block_on(promisify(|done| relay(log, || done(())))).unwrap() };
            spawn_local(blocking).detach();
            run().unwrap();
        },
    ];
    watched(move || {
        for (index, host) in hosts.iter().chain(&hosts).enumerate() {
            let log = Log::default();
            host(log.clone());
            assert_eq!(log.take(), "task timer task", "{index}");
            // The second round has a dispatcher that outlives each host.
            (index == 4).then(|| set_timeout(std::time::Duration::MAX, || unreachable!()).unref());
        }
    });
}

#[test]
fn run_returns_when_a_task_clears_the_last_timer() {
    watched(|| {
        let timer = set_timeout(HOUR, || unreachable!());
        spawn_local(async move { (sleep(ms(2)).await, timer.clear()).1 }).detach();
        run().unwrap();
        assert!(!timer.is_active());
    });
}

#[test]
fn block_on_inside_a_callback_runs_no_other_callback() {
    watched(|| {
        let log = Log::default();
        set_immediate(with!(log => move || {
            next_tick(log.note("tick"));
            block_on(spawn_local(sleep(ms(3))));
            log.add("first");
        }));
        set_immediate(log.note("second"));
        run().unwrap();
        assert_eq!(log.take(), "first tick second");
    });
}

#[test]
fn run_panics_inside_a_callback_or_itself() {
    watched(|| {
        let log = Log::default();
        let nest =
            with!(log => move || log.add(panic_of(run).contains("inside a callback or itself")));
        set_immediate(nest.clone());
        spawn_local(with!(nest => async move { nest() })).detach();
        run().unwrap();
        block_on(promisify(|done| set_immediate(move || (nest(), done(())).1))).unwrap();
        assert_eq!(log.take(), "true true true");
    });
}

#[test]
fn a_worker_takes_callbacks_only_inside_block_on() {
    let on_worker = async {
        for _ in 0..2 {
            assert!(panic_of(|| set_immediate(|| ())).contains("uvtask's own threads"));
            let log = Log::default();
            block_on(async {
                set_timeout(HOUR, log.note("late"));
                promisify(|done| set_immediate(|| done(()))).await.unwrap();
            });
            assert_eq!((log.take(), log.holders()), ("".into(), 0));
        }
    };
    watched(|| uvtask::spawn(on_worker).wait());
}
