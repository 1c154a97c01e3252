//! The error hook, and `background`, whose errors go to it.

use std::sync::mpsc;
use std::{io, thread};

use uvtask::time::sleep;
use uvtask::{Promise, Unhandled, background, block_on, set_error_hook, spawn, yield_now};

use crate::kit::*;
use crate::support::{child_command, eventually, is_child, isolated, ms, succeed};

fn fail(message: &'static str) {
    background(async move { Err::<(), _>(message) });
}

#[test]
fn by_default_failures_are_printed_to_stderr() {
    if is_child() {
        single_file().apply().unwrap();
        return spawn(async {
            fail("no luck");
            spawn(boom()).detach();
            yield_now().await;
        })
        .wait();
    }
    // `succeed` merges the two outputs, so the shell discards stdout first.
    let child = child_command();
    let mut command = std::process::Command::new("sh");
    command.args(["-c", r#"exec "$@" >/dev/null"#, "sh"]);
    command.arg(child.get_program()).args(child.get_args());
    command.envs(child.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = succeed(&mut command);
    assert!(output.contains("uvtask: a background task failed: no luck\n"), "{output}");
    assert!(output.contains("uvtask: a panic that nobody awaited: boom\n"), "{output}");
}

#[test]
fn a_background_error_reaches_the_hook_with_its_type() {
    isolated(|| {
        let (sender, heard) = mpsc::channel();
        set_error_hook(move |failure| {
            if let Unhandled::Background(error) = failure {
                sender.send(error.downcast_ref::<io::Error>().map(io::Error::kind)).unwrap();
            }
        });
        background(async { Err::<(), _>(io::Error::from(io::ErrorKind::NotFound)) });
        assert_eq!(next(&heard), Some(io::ErrorKind::NotFound));
    });
}

#[test]
fn a_background_task_that_succeeds_is_not_reported() {
    configured(single_file(), || {
        let heard = listen_to_hook();
        background(async {
            background(async {});
            background(async { io::Result::Ok(5) });
            fail("last");
        });
        assert_eq!(next(&heard), "a background task failed: last");
    });
}

#[test]
fn a_background_task_may_loop_for_ever() {
    isolated(|| {
        let (sender, beats) = mpsc::channel();
        background(async move {
            loop {
                _ = sender.send(thread_name());
                sleep(ms(1)).await;
            }
        });
        assert!((0..3).all(|_| is_worker(&next(&beats))));
    });
}

#[test]
fn a_new_hook_replaces_and_drops_the_old_one() {
    isolated(|| {
        let old = listen_to_hook();
        let new = listen_to_hook();
        fail("once");
        assert!(next(&new).ends_with("once"));
        assert_eq!(old.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    });
}

#[test]
fn a_panic_in_the_hook_is_ignored() {
    configured(single_file(), || {
        let (sender, heard) = mpsc::channel();
        set_error_hook(move |failure| {
            if !matches!(failure, Unhandled::Runtime(_)) {
                sender.send(()).unwrap();
                std::panic::panic_any(bomb());
            }
        });
        fail("first");
        spawn(boom()).detach();
        [(); 2].into_iter().for_each(|()| next(&heard));
        assert_eq!(spawn(async { 1 }).wait(), 1);
    });
}

#[test]
fn the_hook_may_call_the_rest_of_the_crate() {
    with_workers(1, || {
        let (promise, done) = Promise::new();
        set_error_hook(move |_| {
            block_on(sleep(ms(1)));
            set_error_hook(|_| ());
            promise.resolve(spawn(async { 1 }).wait()).unwrap();
        });
        spawn(boom()).detach();
        assert_eq!(done.wait(), Ok(1));
    });
}

#[test]
fn the_hook_runs_on_the_thread_that_meets_the_failure() {
    isolated(|| {
        let (sender, heard) = mpsc::channel();
        set_error_hook(move |_| sender.send(thread::current().id()).unwrap());
        let task = spawn(boom());
        eventually("the task finishes", || task.is_finished());
        drop(task);
        assert_eq!(heard.try_recv(), Ok(thread::current().id()));
    });
}
