//! Statuses, and reaping.

use std::os::unix::process::ExitStatusExt;

use uvtask::process::{Command, Stdio};
use uvtask::time::TimeoutExt;
use uvtask::{block_on, error_name, spawn};

use crate::kit::{Echo, MISSING, await_no_children, in_session, printed, sh, status_field};
use crate::support::os::set_disposition;
use crate::support::{eventually, isolated, ms, open_descriptors, run, thread_names};

#[test]
fn the_status_is_the_code_or_the_signal() {
    for (script, code, signal) in [
        ("exit 0", Some(0), None),
        ("exit 255", Some(255), None),
        ("kill -KILL $$", None, Some(libc::SIGKILL)),
    ] {
        let status = run(sh(script).status()).unwrap();
        assert_eq!((status.code(), status.signal()), (code, signal), "{script}");
    }
}

#[test]
fn wait_can_be_cancelled_repeated_and_shared() {
    let (child, echo) = Echo::script("echo ready >&0; cat; exit 7", |sh| sh.spawn().unwrap());
    run(async move {
        let clones = [child.clone(), child.clone(), child.clone()];
        let others = clones.map(|clone| spawn(async move { clone.wait().await }));
        for _ in 0..5 {
            assert!(child.wait().timeout(ms(2)).await.is_err());
            assert_eq!(child.try_wait().unwrap(), None);
        }
        drop(echo);
        for other in others {
            assert_eq!(other.await.unwrap().code(), Some(7));
            assert_eq!(child.wait().await.unwrap().code(), Some(7));
            assert_eq!(child.try_wait().unwrap().unwrap().code(), Some(7));
        }
    });
}

#[test]
fn try_wait_learns_the_status_without_a_wait() {
    let child = sh("exit 4").spawn().unwrap();
    eventually("it ends", || child.try_wait().unwrap().is_some());
    assert_eq!(child.try_wait().unwrap().unwrap().code(), Some(4));
}

#[test]
fn waiting_ends_the_input_unless_it_was_taken() {
    run(async {
        let mut cat = Command::new("cat");
        cat.stdin(Stdio::piped()).stdout(Stdio::piped());
        assert!(cat.status().await.unwrap().success());
        assert!(cat.output().await.unwrap().status.success());

        let child = cat.spawn().unwrap();
        child.stdin.as_ref().unwrap().feed("fed").await.unwrap();
        assert!(child.wait().await.unwrap().success());
        assert!(child.wait().await.unwrap().success());
        assert_eq!(child.wait_with_output().await.unwrap().stdout, b"fed");

        let mut child = cat.spawn().unwrap();
        let clone = child.clone();
        assert!(clone.stdin.is_none() && clone.stdout.is_none());
        assert!(clone.wait().timeout(ms(10)).await.is_err());
        let input = child.stdin.take().unwrap();
        assert!(child.wait().timeout(ms(10)).await.is_err());
        input.send("late").await.unwrap();
        drop(input);
        assert_eq!(child.wait_with_output().await.unwrap().stdout, b"late");
    });
}

#[test]
fn status_does_not_hang_on_output_that_nobody_can_read() {
    let status = run(sh("exec head -c 1000000 /dev/zero").stdout(Stdio::piped()).status());
    assert_eq!(status.unwrap().signal(), Some(libc::SIGPIPE));
}

#[test]
fn our_children_and_stds_each_keep_their_status() {
    isolated(|| {
        let trio = |code| {
            let script = format!("exit {code}");
            drop(sh(&script).spawn().unwrap());
            let stds = std::process::Command::new("sh").args(["-c", &script]).spawn();
            (code, sh(&script).status(), stds)
        };
        let (all, mut stds): (Vec<_>, Vec<_>) = ((0..40).map(trio).collect(), Vec::new());
        for (code, ours, theirs) in all {
            assert_eq!(ours.wait().unwrap().code(), Some(code));
            stds.push((code, theirs.unwrap()));
        }
        for (code, mut child) in stds {
            assert_eq!(child.wait().unwrap().code(), Some(code));
        }
        await_no_children();
    });
}

#[test]
fn three_hundred_children_run_at_once_and_leave_nothing() {
    isolated(|| {
        assert_eq!(printed(&mut sh("echo warm")), "warm\n");
        let before = open_descriptors();
        let (reader, writer) = std::io::pipe().unwrap();
        let start = |index| {
            let script = format!("read line; exit {}", index % 256);
            sh(&script).stdin(reader.try_clone().unwrap()).spawn().unwrap()
        };
        let children: Vec<_> = (0..300).map(start).collect();
        assert!(children.iter().all(|child| child.try_wait().unwrap().is_none()));
        drop((reader, writer));
        for (index, child) in (0..).zip(&children) {
            assert_eq!(block_on(child.wait()).unwrap().code(), Some(index % 256));
        }
        await_no_children();
        eventually("the descriptors are closed", || open_descriptors() <= before);
        eventually("the threads end", || !thread_names().contains(&"uvtask-child".into()));
    });
}

#[test]
fn sigchld_is_left_alone() {
    isolated(|| {
        let has_sigchld = |field| {
            let mask = u64::from_str_radix(&status_field("thread-self", field), 16).unwrap();
            mask & 1 << (libc::SIGCHLD - 1) != 0
        };
        let state = || ["SigCgt", "SigIgn", "SigBlk"].map(has_sigchld);
        let before = state();
        let (child, echo) = Echo::spawn();
        assert_eq!(state(), before);
        drop(echo);
        assert!(block_on(child.wait()).unwrap().success());
        assert_eq!(state(), before);
    });
}

#[test]
fn ignoring_sigchld_gives_an_error() {
    in_session(|| {
        set_disposition(libc::SIGCHLD, libc::SIG_IGN);
        let (child, echo) = Echo::spawn();
        drop(echo);
        let mut errors = vec![block_on(child.wait()).unwrap_err(), child.try_wait().unwrap_err()];
        // These may be gone before they are watched.
        errors.extend((0..20).map(|_| Command::new("true").status().wait().unwrap_err()));
        for error in errors {
            assert_eq!(error.raw_os_error(), Some(libc::ECHILD), "{error}");
        }
        child.kill().unwrap();
    });
}

#[test]
fn a_missing_program_is_an_error_while_sigchld_is_ignored() {
    in_session(|| {
        set_disposition(libc::SIGCHLD, libc::SIG_IGN);
        for (is_detached, name) in [(false, "ENOENT"), (true, "ECHILD")] {
            let error = Command::new(MISSING).detached(is_detached).spawn().unwrap_err();
            assert_eq!(error_name(&error), name);
        }
    });
}
