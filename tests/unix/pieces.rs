//! Writes of no bytes, of very many pieces, of gibibytes, and in both directions at once.

use std::fs::File;
use std::io::Write;
use std::thread;

use uvtask::concurrently;
use uvtask::io::ByteStream;

use crate::fixtures::*;
use crate::kit::{Medium, assert_reads_slowly, for_media, place};
use crate::support::{run, watched};

for_media!([
    empty_writes_and_pieces_are_neither_bytes_nor_the_end,
    more_pieces_than_one_system_call_takes_keep_their_order,
    a_thread_may_wait_for_each_of_its_sends,
] on unix: Unix, pipe: Pipe, blocking_pipe: BlockingPipe, blocking_socket: BlockingSocket, pty: Pty);

fn empty_writes_and_pieces_are_neither_bytes_nor_the_end(medium: Medium) {
    let (reader, writer) = medium.open();
    run(async move {
        writer.send("").await.unwrap();
        writer.write_all("").await.unwrap();
        writer.send_all(["", ""]).await.unwrap();
        writer.send_all([""; 0]).await.unwrap();
        assert_waits(reader.recv()).await;
        for pieces in [["a", "b", ""], ["", "", "c"], ["d", "", "e"]] {
            writer.send_all(pieces).await.unwrap();
        }
        // These have to wait in the queue.
        let queued = [writer.send_all([pattern(MIB), Vec::new()]), writer.send("")];
        assert_reads_slowly(&reader, &[&b"abcde"[..], &pattern(MIB)].concat()).await;
        for send in queued {
            send.await.unwrap();
        }
        writer.close().await.unwrap();
        assert_eq!(medium.read_to_end(&reader).await, b"");
    });
}

fn more_pieces_than_one_system_call_takes_keep_their_order(medium: Medium) {
    let ((reader, writer), data) = (medium.open(), pattern(300_000));
    run(async move {
        // First a whole call's worth that are empty, which must not look like a full kernel.
        let pieces = std::iter::repeat_n(&[][..], 2000).chain(data.chunks(11));
        let send = writer.send_all(pieces.map(<[u8]>::to_vec));
        assert_reads_slowly(&reader, &data).await;
        send.await.unwrap();
    });
}

fn a_thread_may_wait_for_each_of_its_sends(medium: Medium) {
    let (reader, writer) = medium.open();
    let sender = thread::spawn(move || {
        pattern(MIB).chunks(5000).for_each(|piece| writer.send(piece).wait().unwrap());
    });
    run(async move { assert_reads_slowly(&reader, &pattern(MIB)).await });
    watched(|| sender.join().unwrap());
}

#[test]
fn a_file_takes_empty_pieces_and_very_many() {
    let ((_folder, path), data) = (place(), pattern(50_000));
    let stream = ByteStream::from_fd(File::create(&path).unwrap()).unwrap();
    run(stream.send_all(["", ""])).unwrap();
    run(stream.send_all(data.chunks(7).flat_map(|piece| [piece.to_vec(), Vec::new()]))).unwrap();
    assert!(std::fs::read(path).unwrap() == data, "the bytes differ");
}

#[test]
fn both_ends_may_queue_megabytes_before_either_reads() {
    async fn talk(stream: &ByteStream) {
        let data = pattern(3 * MIB);
        let sends =
            Vec::from_iter(data.chunks(3 << 13).map(|one| stream.send_all(one.chunks(1 << 13))));
        assert_reads_slowly(stream, &data).await;
        for send in sends {
            send.await.unwrap();
        }
    }
    for medium in [Medium::Unix, Medium::BlockingSocket, Medium::Pty] {
        let (one, other) = medium.open();
        run(async move { concurrently(talk(&one), talk(&other)).await });
    }
}

/// libuv refuses a write this long. The pages are never touched, so they cost no memory.
#[test]
fn a_send_may_be_longer_than_two_gibibytes() {
    for medium in [Medium::Unix, Medium::Pipe] {
        let (reader, writer) = medium.open();
        run(async move {
            let send = writer.send(vec![0_u8; (2 << 30) + 1]);
            assert_reads_slowly(&reader, &vec![0; 2 * MIB]).await;
            assert!(writer.queued_bytes() > 2000 * MIB);
            writer.close_reset();
            assert_closed(send.await);
        });
    }
}

/// The hang-up is reported while the terminal still holds several reads' worth.
#[test]
fn a_terminal_that_closes_right_after_writing_loses_nothing() {
    for _ in 0..30 {
        let (master, terminal) = Medium::Pty.descriptors();
        let reader = ByteStream::from_fd(master).unwrap();
        let writer = thread::spawn(|| File::from(terminal).write_all(&pattern(70_000)));
        let got = run(async move { Medium::Pty.read_to_end(&reader).await });
        assert!(got == pattern(70_000), "{} bytes came", got.len());
        writer.join().unwrap().unwrap();
    }
}

#[test]
fn a_range_of_a_file_can_be_sent_to_another_file() {
    for appends in [false, true] {
        let ((_folder, path), data) = (place(), pattern(200_000));
        let target = File::options().write(true).append(appends).create(true).open(&path);
        let stream = ByteStream::from_fd(target.unwrap()).unwrap();
        let [empty, full] =
            [&[][..], &data].map(|bytes| uvtask::fs::File::from_std(crate::kit::file_with(bytes)));
        run(async move {
            stream.send("<").await.unwrap();
            assert_eq!(empty.send_to(&stream, 1, 99).await.unwrap(), 0);
            assert_eq!(full.send_to(&stream, 1, u64::MAX).await.unwrap(), 199_999);
            stream.send(">").await.unwrap();
        });
        assert!(std::fs::read(path).unwrap() == [b"<", &data[1..], b">"].concat(), "{appends}");
    }
}
