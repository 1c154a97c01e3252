//! No set-up: every family works from any thread and under any executor, also as the first call.

use std::sync::{Arc, Barrier, mpsc};
use std::{env, panic, thread};

use futures_lite::future::block_on as foreign_block_on;
use uvtask::{Config, Priority, Task, block_on, fs, spawn, spawn_blocking, spawn_with};

use crate::kit::OnDrop;
use crate::support::{child_command, is_child, isolated, succeed};
use crate::tour::{FAMILIES, Visit, everything};

fn each_family_comes_first(executor: fn(Visit)) {
    if is_child() {
        let wanted = env::var("FAMILY").unwrap();
        return executor(FAMILIES.iter().find(|(name, _)| *name == wanted).unwrap().1());
    }
    for (name, _) in FAMILIES {
        assert!(succeed(child_command().env("FAMILY", name)).contains("1 passed"));
    }
}

#[test]
fn each_family_can_be_the_first_call_under_a_bare_executor() {
    each_family_comes_first(foreign_block_on);
}

#[test]
fn each_family_can_be_the_first_call_in_a_tokio_task() {
    each_family_comes_first(|visit| {
        let tokio = tokio::runtime::Builder::new_current_thread().build().unwrap();
        tokio.block_on(tokio.spawn(visit)).unwrap();
    });
}

#[test]
fn all_families_can_make_the_first_call_at_once() {
    isolated(|| {
        let barrier = Barrier::new(FAMILIES.len());
        thread::scope(|threads| {
            for (_, visit) in FAMILIES {
                threads.spawn(|| {
                    barrier.wait();
                    foreign_block_on(visit());
                });
            }
        });
    });
}

#[test]
fn every_family_works_on_each_of_the_runtimes_own_threads() {
    isolated(|| {
        Config::new().workers(1).apply().unwrap();
        spawn(everything()).wait();
        spawn(async { block_on(everything()) }).wait();
        spawn(async { foreign_block_on(everything()) }).wait();
        spawn_with(Priority::DEDICATED, everything()).wait();
        spawn_blocking(|| block_on(everything())).wait();
    });
}

#[test]
fn every_family_works_in_a_thread_locals_destructor() {
    type Last = OnDrop<fn()>;
    thread_local! {
        static EARLY: Last = const { OnDrop(|| block_on(everything())) };
        static LATE: Last = const { OnDrop(|| foreign_block_on(everything())) };
    }
    // A panic in such a destructor aborts. One runs before the crate's own are gone, and one after.
    isolated(|| {
        let body = || {
            EARLY.with(|_| ());
            block_on(everything());
            LATE.with(|_| ());
        };
        thread::spawn(body).join().unwrap();
    });
}

#[test]
fn every_family_works_while_its_thread_unwinds() {
    isolated(|| {
        let unwound = panic::catch_unwind(|| {
            let _cleanup = OnDrop(|| block_on(everything()));
            block_on(async { panic!("on purpose") })
        });
        assert!(unwound.is_err());
    });
}

#[test]
fn every_family_works_in_an_exit_handler() {
    extern "C" fn at_exit() {
        block_on(everything());
        println!("the handler ran");
    }
    if !is_child() {
        return assert!(succeed(&mut child_command()).contains("the handler ran"));
    }
    // SAFETY: the handler is a plain function. Being the first, it runs after the crate's own.
    assert_eq!(unsafe { libc::atexit(at_exit) }, 0);
    block_on(everything());
    std::process::exit(0);
}

#[test]
fn blocking_jobs_that_fill_the_pool_can_all_wait_for_file_calls() {
    isolated(|| {
        Config::new().max_blocking_threads(2).apply().unwrap();
        let (folder, barrier) = (tempfile::tempdir().unwrap(), Arc::new(Barrier::new(2)));
        let start = |index: usize| {
            let (path, barrier) = (folder.path().join(index.to_string()), barrier.clone());
            spawn_blocking(move || {
                barrier.wait();
                fs::write(&path, "x".repeat(index)).wait().unwrap();
                block_on(spawn(async { fs::metadata(path).await.unwrap().len() }))
            })
        };
        let jobs: Vec<_> = (0..50).map(start).collect();
        assert!(jobs.into_iter().map(Task::wait).eq(0..50));
    });
}

#[test]
fn a_blocking_job_can_wait_for_a_file_call_that_was_queued_behind_it() {
    isolated(|| {
        Config::new().max_blocking_threads(1).apply().unwrap();
        let (sender, calls) = mpsc::channel::<Task<_>>();
        let job = spawn_blocking(move || calls.recv().unwrap().wait());
        let later = spawn_blocking(|| "later");
        sender.send(fs::exists("/")).unwrap();
        assert!(job.wait().unwrap());
        assert_eq!(later.wait(), "later");
    });
}
