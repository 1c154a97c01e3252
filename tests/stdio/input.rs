//! Standard input.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use uvtask::io::stdin;
use uvtask::process::Command;
use uvtask::time::{TimeoutExt, sleep};

use crate::kit::{
    Subject, assert_blocking, close_standard, collect, in_child, large, link, read_all,
};
use crate::support::ms;
use crate::support::os::pty;

#[test]
fn a_read_that_timed_out_takes_nothing_from_a_child() {
    in_child(async |_| {
        assert!(stdin().recv().timeout(ms(20)).await.is_err());
        assert_blocking();
        eprintln!("[timed out]");
        // The input lies unread for a while, where a lingering read would take it.
        let script = "sleep 0.1; read a; read b; echo $a $b";
        assert!(Command::new("sh").args(["-c", script]).status().await.unwrap().success());
        eprintln!("[child ended]");
        assert_eq!(stdin().read_line(80).await.unwrap().as_deref(), Some("three"));
    });
    for kind in ["pipe", "pty", "socket"] {
        let ((mut input, theirs), (output, their_output)) = (link(kind, true), link("pipe", false));
        let mut subject = Subject::start(kind, theirs, their_output);
        subject.await_note("timed out");
        input.write_all(b"one\ntwo\n").unwrap();
        subject.await_note("child ended");
        input.write_all(b"three\n").unwrap();
        subject.succeed();
        assert_eq!(collect(output), b"one two\n", "{kind}");
    }
}

#[test]
fn exit_does_not_wait_for_a_pending_read() {
    in_child(async |_| {
        let reading = uvtask::spawn(async { stdin().recv().await });
        sleep(ms(20)).await;
        assert!(!reading.is_finished());
        reading.detach();
    });
    for kind in ["pipe", "pty", "socket"] {
        let (_silent, theirs) = link(kind, true);
        Subject::start(kind, theirs, Stdio::null()).succeed();
    }
}

#[test]
fn a_pipe_or_a_socket_is_read_to_its_end() {
    in_child(async |_| {
        assert!(read_all(&stdin()).await == large());
        assert_blocking();
    });
    for kind in ["pipe", "socket"] {
        let (mut input, theirs) = link(kind, true);
        let subject = Subject::start(kind, theirs, Stdio::null());
        input.write_all(&large()).unwrap();
        drop(input);
        subject.succeed();
    }
}

#[test]
fn a_file_is_read_from_its_offset_which_moves() {
    in_child(async |_| assert!(read_all(&stdin()).await == large()[5..]));
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&large()).unwrap();
    file.seek(SeekFrom::Start(5)).unwrap();
    Subject::start("file", file.try_clone().unwrap(), Stdio::null()).succeed();
    assert_eq!(file.stream_position().unwrap(), large().len() as u64);
}

#[test]
fn null_and_closed_are_empty() {
    in_child(async |case| {
        match case {
            "closed" => close_standard(0),
            "closed late" => {
                sleep(ms(1)).await;
                close_standard(0);
            }
            _ => {}
        }
        stdin().readable().await.unwrap();
        assert_eq!(stdin().recv().await.unwrap(), None);
    });
    Subject::start("null", Stdio::null(), Stdio::null()).succeed();
    for case in ["closed", "closed late"] {
        Subject::start(case, Stdio::piped(), Stdio::null()).succeed();
    }
}

/// The reading end of a named FIFO, whose writer wrote `text` and left.
fn abandoned_fifo(text: &str) -> File {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("fifo");
    let name = CString::new(path.as_os_str().as_bytes()).unwrap();
    // SAFETY: the name ends in a NUL.
    assert_eq!(unsafe { libc::mkfifo(name.as_ptr(), 0o600) }, 0);
    // With this open, neither of the blocking opens waits.
    let _both = File::options().read(true).write(true).open(&path).unwrap();
    let reader = File::open(&path).unwrap();
    fs::write(&path, text).unwrap();
    reader
}

#[test]
fn a_fifo_whose_writer_has_gone_is_read_to_its_end() {
    in_child(async |text| {
        assert_eq!(read_all(&stdin()).timeout(ms(5000)).await.unwrap(), text.as_bytes());
    });
    for text in ["", "left behind"] {
        Subject::start(text, abandoned_fifo(text), Stdio::null()).succeed();
    }
}

#[test]
fn a_fifo_whose_writer_has_gone_is_readable() {
    in_child(async |_| {
        stdin().readable().timeout(ms(5000)).await.expect("the end is not noticed").unwrap();
        assert_eq!(stdin().recv().await.unwrap(), None);
    });
    Subject::start("fifo", abandoned_fifo(""), Stdio::null()).succeed();
}

#[test]
fn every_call_shares_one_buffer_and_ctrl_d_is_final() {
    in_child(async |_| {
        assert_eq!(stdin().read_until(b' ', 80).await.unwrap().unwrap()[..3], *b"one");
        assert_eq!(stdin().read_line(80).await.unwrap().as_deref(), Some("two"));
        for _ in 0..2 {
            assert_eq!(stdin().recv().await.unwrap(), None);
        }
    });
    let (mut keyboard, terminal) = pty();
    keyboard.write_all(b"one two\n\x04more\n").unwrap();
    Subject::start("pty", terminal, Stdio::null()).succeed();
}

#[test]
fn lines_typed_ahead_all_arrive() {
    in_child(async |_| {
        // A terminal gives one line for each read, so a short read does not mean that it is empty.
        for line in ["one", "two", "three"] {
            assert_eq!(stdin().read_line(80).await.unwrap().as_deref(), Some(line));
        }
    });
    let (mut keyboard, terminal) = pty();
    keyboard.write_all(b"one\ntwo\nthree\n").unwrap();
    Subject::start("pty", terminal, Stdio::null()).succeed();
}
