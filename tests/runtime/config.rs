//! Settings, and `UVTASK_WORKERS`.

use std::io::ErrorKind::{AlreadyExists, InvalidInput};
use std::sync::mpsc;
use std::{env, thread};

use uvtask::time::sleep;
use uvtask::{Config, Task, Unhandled, block_on, set_error_hook, spawn};

use crate::kit::*;
use crate::support::{eventually, isolated, ms};

const BAD_COUNTS: &[&str] = &["0", "4097", "-1", "many", "1.5", "99999999999999999999999"];

/// Asserts the number of workers, by blocking one task more than that.
fn assert_workers(count: usize) {
    let names = block_together(count + 1);
    assert_eq!(names.iter().filter(|name| *name == "uvtask-worker").count(), count, "{names:?}");
}

fn cores() -> usize {
    thread::available_parallelism().unwrap().get()
}

#[test]
fn the_variable_sets_the_number_of_workers() {
    with_workers_variable(&["1", "5", " 3 "], || {
        assert_workers(env::var("UVTASK_WORKERS").unwrap().trim().parse().unwrap());
    });
}

#[test]
fn an_empty_variable_means_a_worker_for_each_core() {
    with_workers_variable(&[""], || {
        Config::default().apply().unwrap();
        assert_workers(cores());
    });
}

#[test]
fn the_setting_overrides_the_variable_even_a_bad_one() {
    with_workers_variable(&["1", "many"], || {
        Config::new().workers(3).apply().unwrap();
        assert_workers(3);
    });
}

#[test]
fn apply_refuses_a_bad_variable_by_name() {
    with_workers_variable(BAD_COUNTS, || {
        let error = Config::new().apply().unwrap_err();
        assert_eq!(error.kind(), InvalidInput);
        assert!(error.to_string().contains("UVTASK_WORKERS"), "{error}");
    });
}

#[test]
fn without_apply_a_bad_variable_is_ignored_and_the_hook_hears_once() {
    with_workers_variable(BAD_COUNTS, || {
        let (sender, heard) = mpsc::channel();
        set_error_hook(move |failure| {
            block_on(sleep(ms(1)));
            sender.send((matches!(failure, Unhandled::Runtime(_)), failure.to_string())).unwrap();
        });
        assert_workers(cores());
        let heard: Vec<_> = heard.try_iter().collect();
        assert!(
            matches!(&heard[..], [(true, text)] if text.contains("UVTASK_WORKERS")),
            "{heard:?}"
        );
    });
}

#[test]
fn settings_out_of_range_are_refused_by_name_and_fix_nothing() {
    isolated(|| {
        let good = || Config::new().workers(4096);
        for (name, config) in [
            ("workers", good().workers(0)),
            ("workers", good().workers(4097)),
            ("max_blocking_threads", good().max_blocking_threads(0)),
            ("send_queue_limit", good().send_queue_limit(0)),
        ] {
            let error = config.apply().unwrap_err();
            assert_eq!(error.kind(), InvalidInput);
            assert!(error.to_string().contains(name), "{error}");
        }
        good().apply().unwrap();
    });
}

#[test]
fn the_largest_settings_work() {
    let config = Config::new().workers(4096).max_spare_threads(usize::MAX);
    configured(config.max_blocking_threads(usize::MAX).send_queue_limit(usize::MAX), || {
        assert_eq!(uvtask::spawn_blocking(|| 1).map(|one| one + 1).wait(), 2);
        Echo::start().round_trip();
    });
}

#[test]
fn applying_twice_fails_and_changes_nothing() {
    with_workers(1, || {
        assert_eq!(Config::new().workers(3).apply().unwrap_err().kind(), AlreadyExists);
        assert_workers(1);
    });
}

#[test]
fn applying_after_a_spawn_fails() {
    isolated(|| {
        spawn(async {}).wait();
        assert_eq!(Config::new().apply().unwrap_err().kind(), AlreadyExists);
    });
}

#[test]
fn applying_after_a_sleep_under_another_executor_fails() {
    isolated(|| {
        futures_lite::future::block_on(sleep(ms(1)));
        assert_eq!(Config::new().apply().unwrap_err().kind(), AlreadyExists);
    });
}

#[test]
fn the_loop_works_with_every_switch_flipped() {
    let config = Config::new().busy_poll(false).idle_time_accounting(true).block_sigprof(true);
    configured(config, || {
        let mut echo = Echo::start();
        for _ in 0..20 {
            echo.round_trip();
            spawn(sleep(ms(1))).wait();
        }
    });
}

#[test]
fn block_sigprof_masks_the_signal_while_the_loop_waits() {
    configured(Config::new().block_sigprof(true), || {
        let _timer = begun(sleep(HOUR));
        let has_sigprof = |mask: &String| {
            u64::from_str_radix(mask, 16).unwrap() & (1 << (libc::SIGPROF - 1)) != 0
        };
        eventually("SIGPROF is masked", || thread_status("SigBlk").iter().any(has_sigprof));
    });
}

#[test]
fn sends_beyond_the_queue_limit_fail() {
    configured(Config::new().send_queue_limit(1 << 20), || {
        let (stream, _silent_peer) = connection();
        let sends: Vec<Task<_>> = (0..48).map(|_| stream.send(vec![0; 1 << 20])).collect();
        let error = sends.into_iter().next_back().unwrap().wait().unwrap_err();
        assert_eq!(error.raw_os_error(), Some(libc::ENOBUFS));
    });
}
