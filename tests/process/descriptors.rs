//! Which descriptors a child gets.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::{net, thread};

use uvtask::block_on;
use uvtask::net::{TcpListener, TcpStream};
use uvtask::process::{Command, Stdio};

use crate::kit::{Echo, MISSING, printed, set_descriptor_limit, sh};
use crate::support::{WATCHDOG, isolated, ms, run};

fn connection() -> (TcpStream, net::TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    let peer = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    peer.set_read_timeout(Some(WATCHDOG / 2)).unwrap();
    (block_on(listener.accept()).unwrap().0, peer)
}

fn file_with(text: &str) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

/// Asserts that a child finds each file under its number.
#[track_caller]
fn assert_delivered(numbers: &[RawFd], files: &[File]) {
    let (mut command, mut expected) = (Command::new("cat"), String::new());
    for (&number, file) in numbers.iter().zip(files) {
        command.fd(number, file).arg(format!("/proc/self/fd/{number}"));
        expected +=
            &std::fs::read_to_string(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap();
    }
    for _ in 0..2 {
        assert_eq!(printed(&mut command), expected, "{numbers:?}");
    }
}

#[test]
fn a_child_serves_a_connection_that_we_have_dropped() {
    type Giver = fn(&mut Command, TcpStream) -> &mut Command;
    let ways: [(&str, Giver); 3] = [
        ("", |command, stream| command.stdin(stream.clone()).stdout(stream)),
        ("", |command, stream| command.fd(0, &stream).fd(1, &stream)),
        ("exec <&7 >&7;", |command, stream| command.fd(7, stream)),
    ];
    for (redirect, give) in ways {
        for is_late in [false, true] {
            let (stream, mut peer) = connection();
            if !is_late {
                peer.write_all(b"request\n").unwrap();
            }
            let script = format!("{redirect} read line && echo \"got $line\"");
            let status = give(&mut sh(&script), stream).status();
            if is_late {
                // Time for our copy to close, and for the child to find nothing to read.
                thread::sleep(ms(60));
                peer.write_all(b"request\n").unwrap();
            }
            let mut reply = String::new();
            peer.read_to_string(&mut reply).unwrap();
            assert_eq!(reply, "got request\n", "{script}, late: {is_late}");
            assert!(run(status).unwrap().success());
        }
    }
}

#[test]
fn extras_arrive_under_any_numbers() {
    isolated(|| {
        let files = ["a", "b", "c"].map(file_with);
        let [a, b, c] = files.each_ref().map(File::as_raw_fd);
        for numbers in [[3, 4, 5], [a, b, c], [b, a, c], [b, c, a], [900, 3, 500], [0, 20, 21]] {
            assert_delivered(&numbers, &files);
        }
        // These are the runtime's, the command's own duplicates, and free ones.
        for first in 3..30 {
            assert_delivered(&[first + 2, first + 1, first], &files);
        }
    });
}

#[test]
fn an_extra_can_have_the_highest_number() {
    isolated(|| {
        set_descriptor_limit(128);
        assert_delivered(&[127], &[file_with("top")]);
    });
}

#[test]
fn the_last_choice_for_a_number_wins() {
    let mut command = Command::new("cat");
    command.arg("/proc/self/fd/9").fd(9, file_with("first")).fd(9, file_with("second"));
    assert_eq!(printed(&mut command), "second");
}

#[test]
fn impossible_numbers_are_refused_at_every_spawn() {
    for number in [-1, RawFd::MAX] {
        let mut command = Command::new("true");
        command.fd(number, file_with(""));
        for _ in 0..2 {
            assert_eq!(command.spawn().unwrap_err().kind(), ErrorKind::InvalidInput, "{number}");
        }
    }
}

#[test]
fn no_extra_hides_that_the_program_is_missing() {
    isolated(|| {
        let file = file_with("");
        let singles = (3..=30).map(|number| number..=number);
        for numbers in singles.chain([3..=30]) {
            let mut command = Command::new(MISSING);
            numbers.clone().for_each(|number| _ = command.fd(number, &file));
            for error in [command.spawn().unwrap_err(), command.output().wait().unwrap_err()] {
                assert_eq!(error.kind(), ErrorKind::NotFound, "{numbers:?}");
            }
        }
        assert_eq!(file.metadata().unwrap().len(), 0, "a failure was reported into the file");
    });
}

#[test]
fn extras_are_right_while_other_threads_open_and_close() {
    isolated(|| {
        let spawner = |name: &str| {
            let files = [file_with(name)];
            for number in 3..30 {
                assert_delivered(&[number], &files);
                let error = Command::new(MISSING).fd(number, &files[0]).spawn().unwrap_err();
                assert_eq!(error.kind(), ErrorKind::NotFound);
            }
        };
        thread::scope(|scope| _ = ["a", "b", "c"].map(|name| scope.spawn(|| spawner(name))));
    });
}

#[test]
fn no_other_descriptor_leaks() {
    isolated(|| {
        // Whatever this process itself inherited is not the runtime's doing.
        let baseline = std::process::Command::new("ls").arg("/proc/self/fd").output().unwrap();
        let baseline = String::from_utf8(baseline.stdout).unwrap();
        let (stream, _peer) = connection();
        let _held = (
            stream.share().unwrap(),
            Echo::start(|command| command.stderr(Stdio::piped()).spawn().unwrap()),
            uvtask::io::pipe().unwrap(),
            uvtask::net::UnixStream::pair().unwrap(),
            (uvtask::io::stdin(), uvtask::io::stdout()),
        );
        let mut ls = Command::new("ls");
        assert_eq!(printed(ls.arg("/proc/self/fd")), baseline);
        assert_eq!(printed(ls.detached(true)), baseline);
        let with_extra = printed(ls.fd(777, &stream));
        assert!(with_extra.contains("777\n"));
        assert_eq!(with_extra.replace("777\n", ""), baseline);
    });
}
