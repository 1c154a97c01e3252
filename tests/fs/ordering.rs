//! The order of a file's calls, and closing it.

use std::io::{ErrorKind, Read, SeekFrom, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::thread;

use futures_lite::future::{block_on, poll_once};
use uvtask::fs::File;

use crate::kit::{Dir, file_calls, hold_thread, line, ok, outcome, pattern, rest, with_one_thread};

#[test]
fn calls_that_are_not_awaited_run_in_order_across_clones() {
    let dir = Dir::new();
    let (file, _) = dir.open("");
    let (clones, mut expected, mut lengths) = ([file.clone(), file], String::new(), Vec::new());
    for index in 0..500 {
        let [one, other] = [index, index + 1].map(|index| &clones[index % 2]);
        expected += &format!("{index},");
        drop(one.write_all(format!("{index},junk")));
        drop(other.seek(SeekFrom::Current(-4)));
        drop(one.set_len(expected.len() as u64));
        lengths.push((other.metadata(), expected.len() as u64));
    }
    drop(clones[0].seek(SeekFrom::Start(0)));
    assert_eq!(rest(&clones[1]), expected.as_bytes());
    for (metadata, length) in lengths {
        assert_eq!(ok(metadata).len(), length);
    }
}

#[test]
fn each_threads_writes_stay_whole_and_in_order() {
    let dir = Dir::new();
    let (file, _) = dir.open("");
    thread::scope(|scope| {
        for id in 0..4 {
            let file = file.clone();
            scope.spawn(move || (0..200).for_each(|count| drop(file.write_all([id, count]))));
        }
    });
    ok(file.seek(SeekFrom::Start(0)));
    let mut next = [0; 4];
    for pair in rest(&file).chunks(2) {
        assert_eq!(pair[1], next[usize::from(pair[0])]);
        next[usize::from(pair[0])] += 1;
    }
    assert_eq!(next, [200; 4]);
}

#[test]
fn a_read_takes_its_place_when_first_polled() {
    with_one_thread(|| {
        let ((file, _), held) = (Dir::new().open("a\nb\nc\n"), hold_thread());
        let (late, mut early) = (file.read_line(9), Box::pin(file.read_line(9)));
        drop(file.seek(SeekFrom::Start(4)));
        assert!(block_on(poll_once(&mut early)).is_none());
        drop((file.seek(SeekFrom::Start(2)), held));
        assert_eq!([ok(early).unwrap(), ok(late).unwrap()], ["c", "b"]);
    });
}

#[test]
fn close_waits_for_the_calls_before_it_and_fails_those_after() {
    let dir = Dir::new();
    for _ in 0..20 {
        let (file, path) = dir.open("");
        let mut before: Vec<_> = (0..20).map(|_| file.write_all([1; 100])).collect();
        before.extend((20..40).map(|index| file.write_at([2; 100], index * 100)));
        let close = file.clone().close();
        let after = [file.write_all("x"), file.set_len(0), file.close()];
        ok(close);
        assert!(std::fs::read(path).unwrap() == [[1; 2000], [2; 2000]].concat());
        before.into_iter().for_each(ok);
        let kinds = after.map(|call| outcome(call).map_err(|error| error.kind()));
        assert_eq!(kinds, [Err(ErrorKind::NotConnected); 3]);
    }
}

#[test]
fn close_needs_no_second_thread_for_the_calls_that_it_waits_for() {
    with_one_thread(|| {
        let dir = Dir::new();
        let (file, path) = dir.open("");
        let held = hold_thread();
        drop((file.write_all("a"), file.write_at("b", 1)));
        let close = file.close();
        drop(held);
        ok(close);
        assert_eq!(std::fs::read(path).unwrap(), b"ab");
    });
}

#[test]
fn close_lets_a_blocked_write_finish_and_then_ends_the_fifo() {
    let dir = Dir::new();
    let path = dir.fifo("fifo");
    let (writer, mut reader) = (File::create(&path), std::fs::File::open(path).unwrap());
    let writer = ok(writer);
    let (write, close) = (writer.write_all(pattern(1 << 20)), writer.close());
    let mut bytes = vec![0];
    reader.read_exact(&mut bytes).unwrap();
    assert!(!write.is_finished() && !close.is_finished());
    let bytes = crate::support::watched(move || reader.read_to_end(&mut bytes).map(|_| bytes));
    assert!(bytes.unwrap() == pattern(1 << 20));
    [write, close].into_iter().for_each(ok);
}

#[test]
fn close_waits_for_a_read_in_flight() {
    let (file, mut writer) = Dir::new().pipe();
    let mut read = Box::pin(file.read_line(9));
    assert!(block_on(poll_once(&mut read)).is_none());
    let close = file.close();
    writer.write_all(b"last\n").unwrap();
    assert_eq!(ok(read).unwrap(), "last");
    ok(close);
}

#[test]
fn a_closed_file_refuses_every_call_even_for_what_it_read_ahead() {
    let dir = Dir::new();
    let (file, _) = dir.open("a\nb\n");
    assert_eq!(line(&file).unwrap(), "a");
    ok(file.clone().close());
    for (call, outcome) in file_calls(&file) {
        assert_eq!(outcome.expect_err(call).kind(), ErrorKind::NotConnected, "{call}");
    }
    let target = std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()));
    assert_eq!(target.unwrap(), Path::new("/dev/null"));
}
