//! Standard output and error.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::process::Stdio;
use std::thread;

use uvtask::error_name;
use uvtask::io::{stderr, stdin, stdout};
use uvtask::process::Command;
use uvtask::time::{TimeoutExt, sleep};

use crate::kit::{
    Subject, assert_blocking, close_standard, collect, in_child, large, link, swap_outputs,
};
use crate::support::ms;

#[test]
fn everything_arrives_through_a_pipe_a_socket_or_a_pty() {
    in_child(async |case| {
        if case == "stderr" {
            swap_outputs();
        }
        let stream = if case == "stderr" { stderr() } else { stdout() };
        stream.send(large()).await.unwrap();
        assert_blocking();
    });
    for case in ["stdout", "stderr"] {
        for kind in ["pipe", "socket", "pty"] {
            let (output, theirs) = link(kind, false);
            let subject = Subject::start(case, Stdio::null(), theirs);
            let all = collect(output);
            subject.succeed();
            assert!(all == large(), "{case} to a {kind}: {} bytes", all.len());
        }
    }
}

#[test]
fn a_stalled_reader_holds_up_neither_the_caller_nor_the_loop() {
    in_child(async |_| {
        let mut sending = stdout().send(large());
        assert!((&mut sending).timeout(ms(30)).await.is_err());
        eprintln!("[stalled]");
        sending.await.unwrap();
    });
    for kind in ["pipe", "socket", "pty"] {
        let (output, theirs) = link(kind, false);
        let mut subject = Subject::start(kind, Stdio::null(), theirs);
        subject.await_note("stalled");
        assert!(collect(output) == large(), "{kind}");
        subject.succeed();
    }
}

#[test]
fn a_file_shares_its_offset_or_is_appended_to() {
    in_child(async |_| {
        stdout().send("one\n").await.unwrap();
        println!("two");
        stdout().send(large()).await.unwrap();
    });
    for appends in [false, true] {
        let path = tempfile::NamedTempFile::new().unwrap();
        fs::write(&path, "old\n").unwrap();
        let mut file = File::options().write(true).append(appends).open(&path).unwrap();
        Subject::start("file", Stdio::null(), file.try_clone().unwrap()).succeed();
        file.write_all(b"end").unwrap();
        let start: &[u8] = if appends { b"old\none\ntwo\n" } else { b"one\ntwo\n" };
        assert!(fs::read(&path).unwrap() == [start, &large(), b"end"].concat(), "{appends}");
    }
}

#[test]
fn a_full_device_is_an_error() {
    in_child(async |case| {
        let outcome = if case == "send" {
            stdout().send("lost").await
        } else {
            stdout().feed("lost").await.unwrap();
            stdout().flush().await
        };
        assert_eq!(error_name(&outcome.unwrap_err()), "ENOSPC");
    });
    for case in ["send", "feed"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        Subject::start(case, Stdio::null(), full).succeed();
    }
}

#[test]
fn a_closed_output_discards() {
    in_child(async |case| {
        if case == "late" {
            sleep(ms(1)).await;
        }
        close_standard(1);
        stdout().send(large()).await.unwrap();
        assert_eq!(fs::read_link("/proc/self/fd/1").unwrap().to_str(), Some("/dev/null"));
    });
    for case in ["early", "late"] {
        Subject::start(case, Stdio::null(), Stdio::piped()).succeed();
    }
}

#[test]
fn println_works_beside_it_on_a_slow_pipe() {
    let line = |index: usize| format!("{index:>9999}");
    in_child(async |_| {
        let _opened = (stdin(), stderr());
        for index in (0..100).step_by(2) {
            stdout().send(line(index) + "\n").await.unwrap();
            assert_blocking();
            println!("{}", line(index + 1));
        }
    });
    let (mut output, theirs) = link("pipe", false);
    let subject = Subject::start("pipe", Stdio::piped(), theirs);
    let (mut all, mut chunk) = (Vec::new(), [0; 8192]);
    while let count @ 1.. = output.read(&mut chunk).unwrap() {
        all.extend_from_slice(&chunk[..count]);
        thread::sleep(ms(1));
    }
    subject.succeed();
    assert!(all == (0..100).map(|index| line(index) + "\n").collect::<String>().as_bytes());
}

#[test]
fn it_works_after_a_child_has_been_given_it() {
    in_child(async |_| {
        let mut echo = Command::new("printf");
        assert!(echo.arg("child").stdout(stdout()).status().await.unwrap().success());
        stdout().send(large()).await.unwrap();
        assert_blocking();
    });
    for kind in ["pipe", "socket", "pty"] {
        let (output, theirs) = link(kind, false);
        let subject = Subject::start(kind, Stdio::null(), theirs);
        let all = collect(output);
        subject.succeed();
        assert!(all == [&b"child"[..], &large()].concat(), "{kind}");
    }
}

#[test]
fn a_reader_that_has_gone_is_an_error_and_not_death() {
    in_child(async |case| {
        let sending = stdout().send(large());
        eprintln!("[sending]");
        for outcome in [sending.await, stdout().send("more").await] {
            // A socket that is closed with input unread may be reset instead.
            let kind = outcome.unwrap_err().kind();
            let is_reset = case == "socket" && kind == ErrorKind::ConnectionReset;
            assert!(kind == ErrorKind::BrokenPipe || is_reset, "{kind}");
        }
    });
    for kind in ["pipe", "socket"] {
        for is_midway in [false, true] {
            let (output, theirs) = link(kind, false);
            let output = is_midway.then_some(output);
            let mut subject = Subject::start(kind, Stdio::null(), theirs);
            subject.await_note("sending");
            drop(output);
            subject.succeed();
        }
    }
}
