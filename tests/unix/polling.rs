//! `io::Poll`.

use std::fs::File;
use std::io::ErrorKind::{Interrupted, InvalidInput, PermissionDenied, WouldBlock};
use std::io::{self, Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::thread;

use socket2::SockRef;
use uvtask::io::Poll;
use uvtask::prelude::*;
use uvtask::{Task, block_on, metrics};

use crate::fixtures::*;
use crate::kit::{Medium, StdStream, file_with, flags};
use crate::support::{eventually, isolated, ms, run};

fn readable(poll: &Poll) -> Task<io::Result<()>> {
    let poll = poll.clone();
    parked(async move { poll.readable().await })
}

fn writable(poll: &Poll) -> Task<io::Result<()>> {
    let poll = poll.clone();
    parked(async move { poll.writable().await })
}

/// Writes until the kernel takes no more, and gives the count.
fn fill(mut socket: &StdStream) -> usize {
    socket.set_nonblocking(true).unwrap();
    std::iter::from_fn(|| socket.write(&[0; 4096]).ok()).sum()
}

#[test]
fn readable_is_a_level_for_every_poll_and_the_flags_stay() {
    for medium in [Medium::BlockingPipe, Medium::BlockingSocket, Medium::Pty] {
        let (from, to) = medium.descriptors();
        let (mut from, mut to) = (File::from(from), File::from(to));
        let before = flags(&from, libc::F_GETFL);
        let polls = [(); 2].map(|()| Poll::new(&from).unwrap());
        for _ in 0..3 {
            let waits = [&polls[0], &polls[0], &polls[1]].map(readable);
            to.write_all(b"!").unwrap();
            waits.into_iter().for_each(|wait| run(wait).unwrap());
            block_on(polls[0].readable()).unwrap();
            from.read_exact(&mut [0]).unwrap();
        }
        assert_eq!(flags(&from, libc::F_GETFL), before, "{medium:?}");
        drop(polls);
        assert_eq!(flags(&from, libc::F_GETFL), before, "{medium:?}");
    }
}

#[test]
fn writable_waits_for_room_beside_a_wait_to_read() {
    let (ours, mut theirs) = StdStream::pair().unwrap();
    let poll = Poll::new(&ours).unwrap();
    block_on(poll.writable()).unwrap();
    assert_eq!(flags(&ours, libc::F_GETFL) & libc::O_NONBLOCK, 0);
    let count = fill(&ours);
    let (read, write) = (readable(&poll), writable(&poll));
    theirs.read_exact(&mut vec![0; count]).unwrap();
    run(write).unwrap();
    assert!(!read.is_finished());
    theirs.write_all(b"!").unwrap();
    run(read).unwrap();
}

#[test]
fn prioritized_waits_for_urgent_data_alone() {
    let (ours, mut theirs) = std_pair();
    let poll = Poll::new(&ours).unwrap();
    theirs.write_all(b"ordinary").unwrap();
    assert!(block_on(poll.prioritized().timeout(ms(20))).is_err());
    let clone = poll.clone();
    let urgent = parked(async move { clone.prioritized().await });
    SockRef::from(&theirs).send_out_of_band(b"!").unwrap();
    run(urgent).unwrap();
    assert_eq!(
        SockRef::from(&ours).recv_out_of_band(&mut [std::mem::MaybeUninit::uninit()]).unwrap(),
        1
    );
    block_on(assert_waits(poll.prioritized()));
}

#[test]
fn read_with_and_write_with_carry_a_stream() {
    let (mut from, mut to) = StdStream::pair().unwrap();
    to.set_nonblocking(true).unwrap();
    let (reading, writing) = (Poll::new(&from).unwrap(), Poll::new(&to).unwrap());
    let writer = parked(async move {
        let mut rest = &pattern(PLENTY)[..];
        while !rest.is_empty() {
            rest = &rest[writing.write_with(|| to.write(rest)).await.unwrap()..];
        }
    });
    run(async move {
        let (mut got, mut buffer) = (Vec::new(), vec![0; 9999]);
        while let count @ 1.. = reading.read_with(|| from.read(&mut buffer)).await.unwrap() {
            got.extend_from_slice(&buffer[..count]);
        }
        writer.await;
        assert!(got == pattern(PLENTY), "the bytes differ");

        let mut kinds = [WouldBlock, Interrupted, PermissionDenied].into_iter();
        let failed = reading.read_with::<()>(|| Err(kinds.next().unwrap().into())).await;
        assert_eq!(failed.unwrap_err().kind(), PermissionDenied);
    });
}

#[test]
fn a_read_that_never_succeeds_can_be_timed_out() {
    let (ours, mut theirs) = StdStream::pair().unwrap();
    theirs.write_all(b"!").unwrap();
    let poll = Poll::new(ours).unwrap();
    let read = async move { poll.read_with::<()>(|| Err(WouldBlock.into())).timeout(ms(5)).await };
    assert!(run(read).is_err());
}

#[test]
fn one_of_our_streams_can_be_polled_while_it_is_in_use() {
    for medium in [Medium::Tcp, Medium::Unix, Medium::Pipe] {
        let (reader, writer) = medium.open();
        block_on(assert_waits(reader.recv()));
        let poll = Poll::new(&reader).unwrap();
        let wait = readable(&poll);
        run(async move {
            writer.send("one").await.unwrap();
            wait.await.unwrap();
            assert_eq!(reader.recv().await.unwrap().unwrap(), "one");
            assert_waits(poll.readable()).await;
            drop(poll);
            let (two, sent) =
                uvtask::concurrently(reader.recv(), async { writer.send("two").await }).await;
            sent.unwrap();
            assert_eq!(two.unwrap().unwrap(), "two");
        });
    }
}

#[test]
fn an_eventfd_is_read_once_it_has_counted() {
    // SAFETY: the call makes a new descriptor.
    let mut counter = unsafe { File::from_raw_fd(libc::eventfd(0, libc::EFD_CLOEXEC)) };
    let (poll, mut copy) = (Poll::new(&counter).unwrap(), counter.try_clone().unwrap());
    let read = parked(async move {
        let mut count = [0; 8];
        poll.read_with(|| copy.read_exact(&mut count)).await.map(|()| u64::from_ne_bytes(count))
    });
    counter.write_all(&7_u64.to_ne_bytes()).unwrap();
    assert_eq!(run(read).unwrap(), 7);
}

#[test]
fn a_hang_up_or_an_error_ends_every_wait_again_and_again() {
    let (reader, writer) = io::pipe().unwrap();
    let (full, unread) = StdStream::pair().unwrap();
    fill(&full);
    let (lone_reader, lone_writer) = io::pipe().unwrap();
    let cases: [(OwnedFd, OwnedFd); 3] = [
        (reader.into(), writer.into()),
        (full.into(), unread.into()),
        (lone_writer.into(), lone_reader.into()),
    ];
    for (index, (ours, theirs)) in cases.into_iter().enumerate() {
        let poll = Poll::new(ours).unwrap();
        let clone = poll.clone();
        let mut waits = vec![readable(&poll), parked(async move { clone.prioritized().await })];
        waits.extend((index < 2).then(|| writable(&poll)));
        drop(theirs);
        run(async move {
            for wait in waits {
                wait.await.unwrap();
                poll.readable().await.unwrap();
                poll.writable().await.unwrap();
                poll.prioritized().await.unwrap();
            }
        });
    }
}

#[test]
fn the_original_may_be_closed_and_the_file_goes_with_the_last_clone() {
    isolated(|| {
        assert_no_leak(|| {
            let (ours, mut theirs) = StdStream::pair().unwrap();
            let poll = Poll::new(&ours).unwrap();
            let wait = readable(&poll);
            drop(ours);
            block_on(poll.writable()).unwrap();
            block_on(assert_waits(poll.prioritized()));
            theirs.write_all(b"!").unwrap();
            run(wait).unwrap();
            drop(poll);
            eventually("the peer sees it closed", || theirs.write(b"!").is_err());
        })
    });
}

#[test]
fn what_cannot_be_polled_is_refused() {
    for file in [file_with("text"), File::open("/").unwrap(), File::open("/dev/null").unwrap()] {
        assert_eq!(Poll::new(file).unwrap_err().kind(), InvalidInput);
    }
}

#[test]
fn the_loop_rests_while_idle_and_while_ready_but_unawaited() {
    // A thread turns the loop for a moment before it sleeps, so the quiet need not begin at once.
    fn assert_rests(state: &str) {
        eventually(&format!("the loop rests while {state}"), || {
            let before = metrics().loop_turns;
            thread::sleep(ms(60));
            metrics().loop_turns - before < 5
        });
    }
    isolated(|| {
        let (ours, mut theirs) = StdStream::pair().unwrap();
        let poll = Poll::new(&ours).unwrap();
        let count = fill(&ours);
        let (read, write) = (readable(&poll), writable(&poll));
        block_on(assert_waits(poll.prioritized()));
        assert_rests("idle");
        theirs.write_all(b"!").unwrap();
        theirs.read_exact(&mut vec![0; count]).unwrap();
        run(read).and(run(write)).unwrap();
        assert_rests("ready");
        drop(theirs);
        assert_rests("hung up");
    });
}
