//! Exit, `drain` and `shutdown` on standard output.

use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::thread;

use uvtask::drain;
use uvtask::io::{copy, stdin, stdout};

use crate::kit::{Subject, collect, in_child, large, link};
use crate::support::{WATCHDOG, ms};

#[test]
fn fed_bytes_get_out_at_exit() {
    in_child(async |case| {
        let feed = async {
            stdout().feed("one ").await.unwrap();
            stdout().feed("two").await.unwrap();
            std::process::exit(0)
        };
        if case == "task" { uvtask::spawn(feed).await } else { feed.await }
    });
    for case in ["task", "block_on"] {
        for kind in ["pipe", "socket", "pty"] {
            let (output, theirs) = link(kind, false);
            Subject::start(case, Stdio::null(), theirs).succeed();
            assert_eq!(collect(output), b"one two", "{case} to a {kind}");
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        Subject::start(case, Stdio::null(), file.reopen().unwrap()).succeed();
        assert_eq!(fs::read(&file).unwrap(), b"one two", "{case} to a file");
    }
}

#[test]
fn exit_does_not_wait_for_a_stalled_reader() {
    in_child(async |_| stdout().send(large()).detach());
    for kind in ["pipe", "socket", "pty"] {
        let (output, theirs) = link(kind, false);
        Subject::start(kind, Stdio::null(), theirs).succeed();
        assert!(large().starts_with(&collect(output)), "{kind}");
    }
}

#[test]
fn drain_waits_for_a_slow_reader() {
    in_child(async |_| {
        stdout().send(large()).detach();
        assert!(drain(ms(20)).is_err());
        eprintln!("[draining]");
        drain(WATCHDOG).unwrap();
    });
    for kind in ["pipe", "socket"] {
        let (output, theirs) = link(kind, false);
        let mut subject = Subject::start(kind, Stdio::null(), theirs);
        subject.await_note("draining");
        assert!(collect(output) == large(), "{kind}");
        subject.succeed();
    }
}

#[test]
fn shutdown_flushes_and_the_reader_sees_the_end_while_we_live() {
    in_child(async |case| {
        print!("buffered by std");
        if case.ends_with("queued") {
            std::io::stdout().flush().unwrap();
            stdout().send(large()).detach();
        }
        stdout().shutdown().await.unwrap();
        stdout().shutdown().await.unwrap();
        assert!(stdout().send("late").await.is_err());
        if case.starts_with("pipe") {
            println!("discarded");
        }
        assert_eq!(stdin().recv().await.unwrap(), None);
    });
    for case in ["pipe idle", "pipe queued", "socket idle", "socket queued"] {
        let (kind, state) = case.split_once(' ').unwrap();
        let ((input, their_input), (output, theirs)) = (link("pipe", true), link(kind, false));
        let mut subject = Subject::start(case, their_input, theirs);
        let queued = if state == "queued" { large() } else { Vec::new() };
        assert!(collect(output) == [&b"buffered by std"[..], &queued].concat(), "{case}");
        assert!(subject.is_running(), "{}", subject.log());
        drop(input);
        subject.succeed();
    }
}

#[test]
fn shutdown_leaves_a_terminal_to_println() {
    in_child(async |_| {
        stdout().send("one").detach();
        stdout().shutdown().await.unwrap();
        assert!(stdout().send("late").await.is_err());
        println!(" two");
    });
    let (output, theirs) = link("pty", false);
    Subject::start("pty", Stdio::null(), theirs).succeed();
    assert_eq!(collect(output), b"one two\r\n");
}

#[test]
fn copy_leaves_it_open() {
    in_child(async |_| {
        assert_eq!(copy(&stdin(), &stdout()).await.unwrap(), large().len() as u64);
        println!("std");
        stdout().send("ours").await.unwrap();
    });
    for kind in ["pipe", "socket"] {
        let ((mut input, their_input), (output, theirs)) = (link(kind, true), link(kind, false));
        let subject = Subject::start(kind, their_input, theirs);
        let writing = thread::spawn(move || input.write_all(&large()));
        let all = collect(output);
        subject.succeed();
        writing.join().unwrap().unwrap();
        assert!(all == [&large()[..], b"std\nours"].concat(), "{kind}");
    }
}

#[test]
fn a_copy_whose_source_fails_leaves_it_open() {
    in_child(async |_| {
        assert_eq!(uvtask::error_name(&copy(&stdin(), &stdout()).await.unwrap_err()), "EISDIR");
        stdout().send("still open").await.unwrap();
    });
    let (output, theirs) = link("pipe", false);
    Subject::start("directory", fs::File::open("/").unwrap(), theirs).succeed();
    assert_eq!(collect(output), b"still open");
}
