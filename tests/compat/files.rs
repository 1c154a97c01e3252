//! `compat()` on files, both from the page cache and through the pool.

use std::io::{ErrorKind, SeekFrom, Write};
use std::sync::mpsc;

use futures::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use futures_lite::future::poll_once;
use tempfile::NamedTempFile;
use uvtask::Unhandled;
use uvtask::fs::File;

use crate::fixtures::*;
use crate::kit::*;
use crate::support::{WATCHDOG, child_command, is_child, isolated, run, succeed};

/// Runs `body` here, and again in a process that cannot read from the cache.
fn on_both_routes(body: impl Future<Output = ()> + Send + 'static) {
    run(body);
    if !is_child() {
        assert!(succeed(child_command().env("UVTASK_PORTABLE", "1")).contains("running 1 test"));
    }
}

fn alone(body: impl Future<Output = ()> + Send + 'static) {
    isolated(|| run(body));
}

for_each_family!(crate::files::on_both_routes:
    what_is_written_reads_back,
    vectored_writes_of_any_shape_land_in_order,
    a_pending_write_has_taken_nothing_and_the_rest_lands_after_a_drop,
    reads_and_writes_share_the_handles_position,
    the_end_is_not_final,
    an_end_that_a_given_up_read_found_does_not_hide_an_append,
    an_end_that_a_given_up_read_found_does_not_outlive_a_seek,
    a_given_up_read_blocks_nothing_and_loses_nothing,
    a_closed_file_fails,
);

for_each_family!(crate::files::alone: a_full_disk_fails_the_flush_or_else_reaches_the_hook);

/// The second is another way into the file, with a position of its own.
fn holding(bytes: &[u8]) -> (File, NamedTempFile) {
    let mut other = NamedTempFile::new().unwrap();
    other.write_all(bytes).unwrap();
    (other.reopen().unwrap().into(), other)
}

/// Starts a read of `io` and gives it up. It has run by the time that this returns.
async fn give_up_a_read_at_the_end(file: &File, io: &mut Via) {
    // The pool may be quick enough to finish a read within its first poll.
    while let Some(count) = poll_once(io.read(&mut [0; 9])).await {
        assert_eq!(count.unwrap(), 0);
    }
    file.metadata().await.unwrap();
}

async fn what_is_written_reads_back(family: Family) {
    let ((file, _other), bytes) = (holding(b""), pattern(5 * MIB));
    let mut io = family.of(file.compat());
    io.write_all(&bytes).await.unwrap();
    io.close().await.unwrap();
    io.close().await.unwrap();
    file.seek(SeekFrom::Start(0)).await.unwrap();
    assert_reads_slowly(io, &bytes).await;
}

async fn vectored_writes_of_any_shape_land_in_order(family: Family) {
    let ((file, other), bytes) = (holding(b""), pattern(shapes().concat().iter().sum()));
    write_shapes(family.of(file.compat()), &bytes).await;
    assert!(std::fs::read(other).unwrap() == bytes, "the bytes differ");
}

async fn a_pending_write_has_taken_nothing_and_the_rest_lands_after_a_drop(family: Family) {
    let (file, other) = holding(b"");
    let (mut io, mut taken) = (family.of(file.compat()), Vec::new());
    for byte in 0..=255 {
        if let Some(count) = poll_once(io.write(&[byte; 100])).await {
            taken.extend(&[byte; 100][..count.unwrap()]);
        }
    }
    drop(io);
    file.close().await.unwrap();
    assert!(!taken.is_empty());
    assert_eq!(std::fs::read(other).unwrap(), taken);
}

async fn reads_and_writes_share_the_handles_position(family: Family) {
    let (file, other) = holding(b"head\nbody....tail");
    let (mut io, mut body) = (family.of(file.compat()), [0; 4]);
    assert_eq!(file.read_line(9).await.unwrap().unwrap(), "head");
    io.read_exact(&mut body).await.unwrap();
    assert_eq!(&body, b"body");
    io.write_all(b"OVER").await.unwrap();
    assert_eq!(read_all(io).await, b"tail");
    assert_eq!(std::fs::read(other).unwrap(), b"head\nbodyOVERtail");
}

async fn the_end_is_not_final(family: Family) {
    let (file, mut other) = holding(b"one");
    let mut io = family.of(file.compat());
    assert_eq!(read_all(&mut io).await, b"one");
    other.write_all(b"two").unwrap();
    assert_eq!(read_all(io).await, b"two");
}

async fn an_end_that_a_given_up_read_found_does_not_hide_an_append(family: Family) {
    let (file, mut other) = holding(b"");
    let mut io = family.of(file.compat());
    for _ in 0..3 {
        give_up_a_read_at_the_end(&file, &mut io).await;
        other.write_all(b"more").unwrap();
        assert_eq!(read_all(&mut io).await, b"more");
    }
}

async fn an_end_that_a_given_up_read_found_does_not_outlive_a_seek(family: Family) {
    let (file, _other) = holding(b"again");
    let mut io = family.of(file.compat());
    file.seek(SeekFrom::End(0)).await.unwrap();
    for _ in 0..3 {
        give_up_a_read_at_the_end(&file, &mut io).await;
        let _not_awaited = file.seek(SeekFrom::Start(0));
        assert_eq!(read_all(&mut io).await, b"again");
    }
}

async fn a_given_up_read_blocks_nothing_and_loses_nothing(family: Family) {
    let (file, _other) = holding(b"one\ntwo");
    let (mut io, mut start) = (family.of(file.compat()), [0; 2]);
    let _ahead_in_line = file.sync_data();
    let count = poll_once(io.read(&mut start)).await.map_or(0, Result::unwrap);
    let line = file.read_line(9).await.unwrap().unwrap();
    assert_eq!([&start[..count], line.as_bytes()].concat(), b"one");
    assert_eq!(read_all(io).await, b"two");
}

async fn a_closed_file_fails(family: Family) {
    let (file, _other) = holding(b"unread");
    let mut io = family.of(file.compat());
    file.close().await.unwrap();
    assert_closed(io.read(&mut [0]).await);
    assert_closed(io.write_all(b"x").await.and(io.flush().await));
}

async fn a_full_disk_fails_the_flush_or_else_reaches_the_hook(family: Family) {
    let (report, reports) = mpsc::channel();
    uvtask::set_error_hook(move |failure| {
        report.send((matches!(failure, Unhandled::Background(_)), failure.to_string())).unwrap();
    });
    let full = File::options().write(true).open("/dev/full").await.unwrap();
    let mut io = family.of(full.compat());
    io.write_all(b"heard").await.unwrap();
    assert_eq!(io.flush().await.unwrap_err().kind(), ErrorKind::StorageFull);
    drop(io);
    assert!(reports.try_recv().is_err());
    for has_failed_by_the_drop in [false, true] {
        let mut io = family.of(full.compat());
        io.write_all(b"unheard").await.unwrap();
        if has_failed_by_the_drop {
            full.metadata().await.unwrap();
        }
        drop(io);
        let (is_background, text) = reports.recv_timeout(WATCHDOG / 2).unwrap();
        assert!(is_background && text.contains("No space"), "{text}");
    }
    full.close().await.unwrap();
    assert!(reports.try_recv().is_err());
}

/// Both families' extension methods have the same names, and hyper has no seeking.
macro_rules! seeking {
    ($name:ident, $seek:path) => {
        #[test]
        fn $name() {
            on_both_routes(async {
                let (file, _other) = holding(b"0123456789");
                let mut io = file.compat();
                assert_eq!($seek(&mut io, SeekFrom::End(-2)).await.unwrap(), 8);
                assert_eq!(read_all(&mut io).await, b"89");
                for position in [7, 4] {
                    assert_eq!($seek(&mut io, SeekFrom::Current(-3)).await.unwrap(), position);
                }
                io.write_all(b"xy").await.unwrap();
                assert_eq!($seek(&mut io, SeekFrom::Current(0)).await.unwrap(), 6);
                assert_named($seek(&mut io, SeekFrom::Current(-7)).await, "EINVAL");

                // Seeks that are given up still happen, and hold nothing up.
                let _ahead_in_line = file.sync_data();
                let _ = poll_once($seek(&mut io, SeekFrom::Start(3))).await;
                assert_eq!(file.read_line(9).await.unwrap().unwrap(), "3xy6789");
                assert_eq!($seek(&mut io, SeekFrom::Start(8)).await.unwrap(), 8);

                // The failure of one that was given up and read past is not the next one's.
                let _ahead_in_line = file.sync_data();
                let _ = poll_once($seek(&mut io, SeekFrom::Current(-99))).await;
                assert_eq!(read_all(&mut io).await, b"89");
                assert_eq!($seek(&mut io, SeekFrom::Start(1)).await.unwrap(), 1);
            });
        }
    };
}
seeking!(seeking_works_through_futures, AsyncSeekExt::seek);
seeking!(seeking_works_through_tokio, tokio::io::AsyncSeekExt::seek);

#[test]
fn a_file_that_is_shorter_than_it_says_still_ends() {
    on_both_routes(async {
        let path = "/sys/devices/system/cpu/online";
        if crate::support::require("sysfs", std::fs::exists(path).unwrap()) {
            let file = File::open(path).await.unwrap();
            assert_eq!(read_all(file.compat()).await, std::fs::read(path).unwrap());
        }
    });
}
