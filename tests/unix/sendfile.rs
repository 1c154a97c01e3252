//! `File::send_to`.

use std::io::ErrorKind::BrokenPipe;

use uvtask::fs::File;
use uvtask::prelude::*;
use uvtask::{block_on, concurrently};

use crate::fixtures::*;
use crate::kit::{Medium, assert_reads_slowly, default_sigpipe, file_with, for_media};
use crate::support::{WATCHDOG, isolated, ms, run};

for_media!([
    a_slow_reader_gets_a_large_file,
    ranges_stop_at_the_end_and_leave_the_position,
    it_takes_its_turn_among_the_writes,
    dropping_it_is_harmless_before_its_turn_and_fatal_midway,
    a_peer_that_closes_gives_an_error_and_no_sigpipe,
    close_reset_ends_it,
] on tcp: Tcp, unix: Unix, pipe: Pipe, blocking_pipe: BlockingPipe, blocking_socket: BlockingSocket);

const ALL: u64 = u64::MAX;

fn file_of(length: usize) -> File {
    File::from_std(file_with(pattern(length)))
}

fn a_slow_reader_gets_a_large_file(medium: Medium) {
    let (reader, writer) = medium.open();
    run(async move {
        let (file, data) = (file_of(8 * MIB), pattern(8 * MIB));
        let send = file.send_to(&writer, 3, ALL);
        let (sent, ()) = concurrently(send, assert_reads_slowly(&reader, &data[3..])).await;
        assert_eq!(sent.unwrap(), 8 * MIB as u64 - 3);
        drop(writer);
        assert_eq!(reader.recv().await.unwrap(), None);
    });
}

fn ranges_stop_at_the_end_and_leave_the_position(medium: Medium) {
    let (reader, writer) = medium.open();
    run(async move {
        let file = File::from_std(file_with("0123456789"));
        for (offset, length, expected) in [
            (0, 10, "0123456789"),
            (2, 3, "234"),
            (4, 0, ""),
            (7, 99, "789"),
            (9, ALL, "9"),
            (10, 1, ""),
            (1 << 30, ALL, ""),
        ] {
            let sent = file.send_to(&writer, offset, length).await;
            assert_eq!(sent.unwrap(), expected.len() as u64);
            writer.send("\n").await.unwrap();
            assert_eq!(reader.read_line(99).await.unwrap().unwrap(), expected);
        }
        assert_eq!(file.read_line(99).await.unwrap().unwrap(), "0123456789");
    });
}

fn it_takes_its_turn_among_the_writes(medium: Medium) {
    let (reader, writer) = medium.open();
    writer.send(vec![1; MIB]).detach();
    let (file, clone) = (file_of(MIB), writer.clone());
    let send = parked(async move { file.send_to(&clone, 0, ALL).await });
    writer.send("after").detach();
    writer.close().detach();
    let got = run(async move { medium.read_to_end(&reader).await });
    assert!(got == [vec![1; MIB], pattern(MIB), "after".into()].concat(), "the bytes differ");
    assert_eq!(run(send).unwrap(), MIB as u64);
}

fn dropping_it_is_harmless_before_its_turn_and_fatal_midway(medium: Medium) {
    let (reader, writer) = medium.open();
    run(async move {
        let (file, data) = (file_of(4 * MIB), pattern(4 * MIB));
        writer.send(vec![1; MIB]).detach();
        assert!(file.send_to(&writer, 0, ALL).timeout(ms(5)).await.is_err());
        writer.send("after").detach();
        assert_reads_slowly(&reader, &[vec![1; MIB], "after".into()].concat()).await;

        let send = async { panic!("it ended: {:?}", file.send_to(&writer, 0, ALL).await) };
        uvtask::race(send, reader.readable()).await.unwrap();
        assert_eq!(writer.send("more").await.unwrap_err().kind(), BrokenPipe);
        drop(writer);
        let mut got = Vec::new();
        let end = loop {
            match reader.recv().await {
                Ok(Some(more)) => got.extend_from_slice(&more),
                end => break end,
            }
        };
        assert!(data.starts_with(&got), "the bytes differ");
        assert_eq!(end.is_err(), medium == Medium::Tcp, "only TCP can be reset");
    });
}

fn a_peer_that_closes_gives_an_error_and_no_sigpipe(medium: Medium) {
    isolated(|| {
        default_sigpipe();
        assert_no_leak(|| {
            for is_midway in [true, false] {
                let ((reader, writer), file) = (medium.open(), file_of(PLENTY));
                let hang_up = async {
                    if is_midway {
                        reader.readable().await.unwrap();
                    }
                    reader.close_reset();
                };
                assert_broken(block_on(concurrently(hang_up, file.send_to(&writer, 0, ALL))).1);
                assert_broken(writer.send("more").wait());
            }
        })
    });
}

/// Many times, since the reset races with the first wait for room.
fn close_reset_ends_it(medium: Medium) {
    let file = file_of(PLENTY);
    for _ in 0..50 {
        let (reader, writer) = medium.open();
        let (file, clone) = (file.clone(), writer.clone());
        let send = uvtask::spawn(async move { file.send_to(&clone, 0, ALL).await });
        block_on(reader.readable()).unwrap();
        writer.close_reset();
        assert_closed(block_on(send.timeout(WATCHDOG / 9)).expect("it still waits"));
    }
}

#[test]
fn a_file_that_cannot_be_read_leaves_the_stream_whole() {
    let ((reader, writer), (_folder, path)) = (Medium::Unix.open(), crate::kit::place());
    run(async move {
        let file = File::create(&path).await.unwrap();
        file.write_at("text", 0).await.unwrap();
        assert_named(file.send_to(&writer, 0, 4).await, "EBADF");
        file.close().await.unwrap();
        assert_closed(file.send_to(&writer, 0, 4).await);
        writer.send("whole").await.unwrap();
        writer.shutdown().await.unwrap();
        assert_eq!(file_of(9).send_to(&writer, 0, 4).await.unwrap_err().kind(), BrokenPipe);
        assert_eq!(Medium::Unix.read_to_end(&reader).await, b"whole");
    });
}
