//! The byte stream's promises, over every medium.

use std::io::ErrorKind::{BrokenPipe, InvalidData};

use uvtask::prelude::*;
use uvtask::time::sleep;
use uvtask::{block_on, spawn};

use crate::fixtures::*;
use crate::kit::{Medium, assert_reads_slowly, default_sigpipe, for_media};
use crate::support::{WATCHDOG, isolated, ms, run, watched};

for_media!([
    a_slow_reader_gets_all_of_each_kind_of_write,
    dropping_delivers_everything_and_then_the_end,
    reads_that_time_out_lose_nothing,
    lines_frames_and_peeks_wait_for_their_bytes,
    shutdown_comes_after_the_queue_and_refuses_writes,
    close_flushes_and_holds_for_every_clone,
    a_peer_that_closes_gives_errors_and_no_sigpipe,
    close_reset_fails_a_blocked_send,
    close_reset_fails_a_blocked_write_all,
    descriptors_are_given_back,
] on unix: Unix, pipe: Pipe, fifo: Fifo, blocking_pipe: BlockingPipe,
    blocking_socket: BlockingSocket, pty: Pty);

fn a_slow_reader_gets_all_of_each_kind_of_write(medium: Medium) {
    let (reader, writer) = medium.open();
    run(async move {
        let data = pattern(8 * MIB);
        for method in ["send", "feed", "write_all"] {
            let write = async {
                match method {
                    "send" => writer.send(&data).await.unwrap(),
                    "write_all" => writer.write_all(&data).await.unwrap(),
                    _ => {
                        for piece in data.chunks(1000) {
                            writer.feed(piece).await.unwrap();
                            assert!(writer.queued_bytes() < (64 << 10) + 1000);
                        }
                    }
                }
            };
            uvtask::concurrently(write, assert_reads_slowly(&reader, &data)).await;
        }
        assert_waits(reader.recv()).await;
    });
}

fn dropping_delivers_everything_and_then_the_end(medium: Medium) {
    for length in [0, 5, MIB] {
        let (reader, writer) = medium.open();
        writer.send(pattern(length)).detach();
        drop(writer);
        assert!(run(async move { medium.read_to_end(&reader).await }) == pattern(length));
    }
}

fn reads_that_time_out_lose_nothing(medium: Medium) {
    let (reader, writer) = medium.open();
    run(async move {
        let (data, mut got) = (pattern(40 * 99), Vec::new());
        for piece in data.chunks(99) {
            writer.send(&piece[..50]).await.unwrap();
            assert!(reader.read_exact(&mut [0; 99]).timeout(ms(1)).await.is_err());
            // The rest comes at about the time that the next read gives up.
            let (writer, rest) = (writer.clone(), piece[50..].to_vec());
            let late = spawn(async move {
                sleep(ms(1)).await;
                writer.send(rest).await
            });
            let mut bytes = [0; 99];
            while reader.read_exact(&mut bytes).timeout(ms(1)).await.map(Result::unwrap).is_err() {}
            got.extend(bytes);
            late.await.unwrap();
            assert!(reader.recv().timeout(ms(0)).await.is_err());
        }
        assert!(got == data, "the bytes differ");
    });
}

fn lines_frames_and_peeks_wait_for_their_bytes(medium: Medium) {
    let (reader, writer) = medium.open();
    run(async move {
        assert_waits(reader.readable()).await;
        assert_waits(reader.peek(&mut [0])).await;
        writer.send("o").await.unwrap();
        reader.readable().await.unwrap();
        let mut first = [0; 4];
        assert_eq!((reader.peek(&mut first).await.unwrap(), first[0]), (1, b'o'));
        assert_waits(reader.read_line(9)).await;

        writer.send("ne\r\ntoo long\n\x03a").await.unwrap();
        assert_eq!(reader.read_line(9).await.unwrap().unwrap(), "one");
        assert_error(reader.read_line(3).await, InvalidData, "limit");
        assert!(reader.skip_until(b'\n').await.unwrap());
        assert_waits(reader.read_frame(9, parse_frame)).await;
        writer.send("bc").await.unwrap();
        assert_eq!(reader.read_frame(9, parse_frame).await.unwrap().unwrap(), b"abc");
        assert_waits(reader.readable()).await;

        drop(writer);
        reader.readable().await.unwrap();
        assert_eq!(medium.read_to_end(&reader).await, b"");
    });
}

fn shutdown_comes_after_the_queue_and_refuses_writes(medium: Medium) {
    let (reader, writer) = medium.open();
    run(async move {
        let (send, shutdown) = (writer.send(pattern(MIB)), writer.shutdown());
        assert!(!shutdown.is_finished());
        assert_eq!(writer.send("late").await.unwrap_err().kind(), BrokenPipe);
        assert_reads_slowly(&reader, &pattern(MIB)).await;
        send.await.unwrap();
        shutdown.await.unwrap();
        writer.shutdown().await.unwrap();
        assert_eq!(writer.write_all("late").await.unwrap_err().kind(), BrokenPipe);
        match medium {
            Medium::Pty => assert_waits(reader.recv()).await,
            _ => assert_eq!(reader.recv().await.unwrap(), None),
        }
        if matches!(medium, Medium::Unix | Medium::BlockingSocket | Medium::Pty) {
            reader.send("back\n").await.unwrap();
            assert_eq!(writer.read_line(9).await.unwrap().unwrap(), "back");
        }
    });
}

fn close_flushes_and_holds_for_every_clone(medium: Medium) {
    let (reader, writer) = medium.open();
    let clone = writer.clone();
    drop(writer.clone());
    run(async move {
        let (send, close) = (writer.send(pattern(MIB)), writer.close());
        assert_closed(clone.send("late").await);
        assert!(medium.read_to_end(&reader).await == pattern(MIB), "the bytes differ");
        send.await.unwrap();
        close.await.unwrap();
        assert_closed(clone.share());
    });

    let (reader, _writer) = medium.open();
    let clone = reader.clone();
    let read = parked(async move { clone.recv().await });
    run(async move {
        reader.close().await.unwrap();
        assert_closed(read.await);
        assert_closed(reader.recv().await);
    });
}

fn a_peer_that_closes_gives_errors_and_no_sigpipe(medium: Medium) {
    let check = |outcome: std::io::Result<()>| match medium {
        Medium::Pty => assert_named(outcome, "EIO"),
        _ => assert_broken(outcome),
    };
    isolated(|| {
        default_sigpipe();
        let (reader, writer) = medium.open();
        let send = writer.send(pattern(MIB));
        reader.close_reset();
        check(send.wait());
        check(writer.send("more").wait());

        let (reader, writer) = medium.open();
        let write = parked(async move { writer.write_all(&pattern(MIB)).await });
        reader.close_reset();
        check(write.wait());

        let (reader, writer) = medium.open();
        drop(reader);
        check(block_on(async {
            loop {
                writer.feed("more").await?;
                writer.flush().await?;
                sleep(ms(1)).await;
            }
        }));
    });
}

fn close_reset_fails_a_blocked_send(medium: Medium) {
    let (reader, writer) = medium.open();
    let sends = [writer.send(pattern(MIB)), writer.send("behind")];
    // Long enough for the write to fill the kernel's buffer.
    std::thread::sleep(ms(30));
    writer.close_reset();
    watched(|| sends.into_iter().for_each(|send| assert_closed(send.wait())));
    let got = run(async move { medium.read_to_end(&reader).await });
    assert!(pattern(MIB).starts_with(&got), "the bytes differ");
    assert!(got.len() < MIB, "the write went on to its end");
}

fn close_reset_fails_a_blocked_write_all(medium: Medium) {
    let (_reader, writer) = medium.open();
    let clone = writer.clone();
    let write = parked(async move { clone.write_all(&pattern(MIB)).await });
    // Long enough for the write to fill the kernel's buffer.
    std::thread::sleep(ms(30));
    writer.close_reset();
    assert_closed(block_on(write.timeout(WATCHDOG / 9)).expect("the write still waits"));
}

fn descriptors_are_given_back(medium: Medium) {
    isolated(|| {
        assert_no_leak(|| {
            for ending in 0..4 {
                let (reader, writer) = medium.open();
                block_on(assert_waits(reader.recv()));
                writer.send(pattern(MIB / 2)).detach();
                match ending {
                    0 => writer.close().detach(),
                    1 => writer.close_reset(),
                    2 => writer.shutdown().detach(),
                    _ => continue,
                }
                drop(writer);
                block_on(medium.read_to_end(&reader));
            }
        })
    });
}
