//! Pipes that live on elsewhere after our stream has gone, and the direction that an end lacks.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::thread;

use uvtask::io::{ByteStream, Poll};
use uvtask::prelude::*;
use uvtask::{block_on, metrics};

use crate::fixtures::*;
use crate::kit::Medium;
use crate::support::{WATCHDOG, eventually, isolated, ms, run};

/// epoll goes on reporting a closed number for as long as a duplicate keeps its file open.
#[test]
fn a_stream_that_has_gone_hears_no_more_of_its_pipe_and_nor_does_its_successor() {
    isolated(|| {
        for end in [|stream: &ByteStream| stream.close().wait().unwrap(), |_: &ByteStream| {}] {
            for medium in [Medium::Pipe, Medium::BlockingPipe] {
                let (reader, writer) = medium.open();
                let mut duplicate = File::from(reader.as_fd().try_clone_to_owned().unwrap());
                assert!(block_on(reader.recv().timeout(ms(2))).is_err());
                end(&reader);
                drop(reader);
                let (successor, its_writer) = medium.open();
                let read = parked(async move { successor.recv().await });
                writer.send("old").wait().unwrap();
                writer.close().wait().unwrap();
                eventually("the loop rests", || {
                    let before = metrics().loop_turns;
                    thread::sleep(ms(40));
                    metrics().loop_turns - before < 5
                });
                its_writer.send("new").wait().unwrap();
                assert_eq!(run(read).unwrap().unwrap(), "new");
                assert_eq!(duplicate.read(&mut [0; 9]).unwrap(), 3);
            }
        }
    });
}

#[test]
fn a_forked_child_that_drops_a_poll_and_a_pipe_leaves_the_parents_waits_alone() {
    isolated(|| {
        let ((reader, writer), (from, to)) =
            (Medium::Pipe.open(), Medium::BlockingPipe.descriptors());
        let poll = Poll::new(from).unwrap();
        assert!(block_on(uvtask::race(poll.readable(), reader.readable()).timeout(ms(5))).is_err());
        let mut status = -1;
        // SAFETY: the child exits without unwinding, and the parent waits for exactly that child.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                use futures_lite::future::{block_on, poll_once};
                libc::alarm(WATCHDOG.as_secs() as u32 / 4);
                let polled =
                    [block_on(poll_once(poll.readable())), block_on(poll_once(reader.readable()))];
                drop((poll, reader, writer));
                libc::_exit(polled.iter().filter(|one| !matches!(one, Some(Err(_)))).count() as _);
            }
            assert_eq!((libc::waitpid(child, &raw mut status, 0), status), (child, 0));
        }
        let polled = parked(async move { poll.readable().await });
        let read = parked(async move { reader.recv().await });
        let mut to = File::from(to);
        to.write_all(b"!").unwrap();
        writer.send("!").detach();
        run(polled).unwrap();
        assert_eq!(run(read).unwrap().unwrap(), "!");
    });
}

#[test]
fn reading_the_writing_end_of_a_pipe_is_an_error() {
    for medium in [Medium::Pipe, Medium::Fifo, Medium::BlockingPipe] {
        let (_reader, writer) = medium.open();
        let read = block_on(writer.recv().timeout(WATCHDOG / 9));
        assert_named(read.unwrap_or_else(|_| panic!("{medium:?} waits")), "EBADF");
    }
}

#[test]
fn waiting_for_input_on_the_writing_end_of_a_pipe_ends() {
    for medium in [Medium::Pipe, Medium::Fifo, Medium::BlockingPipe] {
        let (_reader, writer) = medium.open();
        let waited = block_on(writer.readable().timeout(WATCHDOG / 9));
        assert!(waited.is_ok(), "{medium:?} waits");
    }
}

#[test]
fn writing_to_the_reading_end_of_a_pipe_is_an_error_in_every_way() {
    for medium in [Medium::Pipe, Medium::Fifo, Medium::BlockingPipe] {
        for way in ["write_all", "feed", "send_to"] {
            let (reader, _writer) = medium.open();
            let file = uvtask::fs::File::from_std(crate::kit::file_with("no"));
            let write = async {
                match way {
                    "write_all" => reader.write_all("no").await,
                    "feed" => reader.feed("no").await.and(reader.flush().await),
                    _ => file.send_to(&reader, 0, 2).await.map(drop),
                }
            };
            let written = block_on(write.timeout(WATCHDOG / 9));
            assert_named(written.unwrap_or_else(|_| panic!("{way} on {medium:?} waits")), "EBADF");
        }
    }
}
