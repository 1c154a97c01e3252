//! Terminals that are open one way only, and several streams over one standard descriptor.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

use uvtask::io::{ByteStream, Tty};
use uvtask::time::TimeoutExt;
use uvtask::{block_on, error_name};

use crate::kit::{Subject, assert_blocking, in_child, link};
use crate::support::os::pty;
use crate::support::{WATCHDOG, isolated, ms};

fn one_way(terminal: &File, writes: bool) -> Tty {
    let mut options = File::options();
    options.read(!writes).write(writes).custom_flags(libc::O_NOCTTY);
    Tty::new(options.open(format!("/proc/self/fd/{}", terminal.as_raw_fd())).unwrap()).unwrap()
}

#[test]
fn a_terminal_that_is_open_one_way_works_that_way_and_refuses_the_other() {
    isolated(|| {
        let (mut master, terminal) = pty();
        let (keyboard, screen) = (one_way(&terminal, false), one_way(&terminal, true));
        keyboard.set_raw_mode(true).unwrap();
        assert_eq!(keyboard.size().unwrap(), screen.size().unwrap());
        master.write_all(b"k").unwrap();
        assert_eq!(block_on(keyboard.recv()).unwrap().unwrap(), "k");
        screen.send("s").wait().unwrap();
        let mut shown = [0];
        master.read_exact(&mut shown).unwrap();
        assert_eq!(&shown, b"s");

        let sent = block_on(keyboard.send("no").timeout(WATCHDOG / 9)).expect("the send waits");
        let read = block_on(screen.recv().timeout(WATCHDOG / 9)).expect("the read waits");
        assert_eq!([&sent.unwrap_err(), &read.unwrap_err()].map(error_name), ["EBADF"; 2]);
    });
}

#[test]
fn several_streams_may_take_turns_on_one_standard_descriptor() {
    in_child(async |_| {
        let inputs = [uvtask::io::stdin(), ByteStream::from_fd(io::stdin()).unwrap()];
        let outputs = [uvtask::io::stdout(), ByteStream::from_fd(io::stdout()).unwrap()];
        for turn in 0..4 {
            // This one's abandoned read must leave the reply to the other.
            assert!(inputs[1 - turn % 2].recv().timeout(ms(1)).await.is_err());
            for piece in ["tu", "r", "n ", &turn.to_string(), "\n"] {
                outputs[turn % 2].send(piece).detach();
            }
            let reply = inputs[turn % 2].read_line(80).await.unwrap();
            assert_eq!(reply, Some(format!("TURN {turn}")));
        }
        assert_blocking();
    });
    for kind in ["pipe", "socket"] {
        let ((mut input, theirs), (output, their_output)) = (link(kind, true), link(kind, false));
        let subject = Subject::start(kind, theirs, their_output);
        for line in BufReader::new(output).lines() {
            input.write_all((line.unwrap().to_uppercase() + "\n").as_bytes()).unwrap();
        }
        subject.succeed();
    }
}
