//! Whoever else has a descriptor, we neither harm them nor let them stop the loop.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream as StdStream;
use std::time::{Duration, Instant};

use uvtask::fs::File;
use uvtask::io::{self, Poll};
use uvtask::net::UnixStream;
use uvtask::prelude::*;
use uvtask::process::{Command, Stdio};
use uvtask::time::sleep;
use uvtask::{Config, block_on, fs};

use crate::support::{isolated, ms, run, watched};

const LONG: Duration = Duration::from_secs(20);

#[test]
fn waiting_for_room_takes_no_input() {
    watched(|| {
        let (mut ours, mut theirs) = StdStream::pair().unwrap();
        theirs.write_all(&[7; 100]).unwrap();
        [&ours, &theirs].iter().for_each(|end| end.set_nonblocking(true).unwrap());
        let (poll, mut buffer) = (Poll::new(&ours).unwrap(), vec![0; 1 << 20]);
        for _ in 0..3 {
            while ours.write(&buffer[..4096]).is_ok() {}
            block_on(poll.writable().timeout(ms(10))).unwrap_err();
            while theirs.read(&mut buffer).is_ok() {}
            // A report of room that is out of date by the next wait.
            block_on(sleep(ms(30)));
        }
        assert_eq!(ours.read(&mut buffer).unwrap(), 100);
    });
}

#[test]
fn a_pipe_that_is_shared_in_mid_write_does_not_block_the_loop() {
    isolated(|| {
        let (reader, writer) = io::pipe().unwrap();
        let sending = writer.send(vec![1; 1 << 20]);
        // Until libuv has the write.
        block_on(sleep(ms(20)));
        match writer.share() {
            Ok(duplicate) => StdStream::from(duplicate).set_nonblocking(false).unwrap(),
            Err(error) => assert!(error.to_string().contains("unfinished"), "{error}"),
        }
        block_on(async {
            let mut all = vec![0; 1 << 20];
            // Room for less than libuv has in hand.
            let (start, rest) = all.split_at_mut(4096);
            assert_eq!(reader.read(start).await.unwrap(), start.len());
            sleep(ms(20)).await;
            reader.read_exact(rest).try_timeout(LONG).await.unwrap();
            sending.await.unwrap();
            assert!(all.iter().all(|&byte| byte == 1));
        });
    });
}

#[test]
fn a_childs_stream_stays_blocking_though_we_use_our_clone() {
    run(async {
        let (pipe, socket) = (io::pipe().unwrap(), UnixStream::pair().unwrap());
        for (reader, writer) in [pipe, (socket.0.into(), socket.1.into())] {
            let mut command = Command::new("sh");
            command.args(["-c", "sleep 0.1; head -c 5"]).stdin(&reader).stdout(Stdio::piped());
            let child = command.spawn().unwrap();
            reader.readable().timeout(ms(250)).await.unwrap_err();
            writer.send("hello").await.unwrap();
            assert_eq!(child.wait_with_output().await.unwrap().stdout, b"hello");
        }
    });
}

#[test]
fn a_child_gets_a_file_at_the_position_that_we_have_read_to() {
    run(async {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("lines");
        fs::write(&path, "one\ntwo\n").await.unwrap();
        let file = File::open(path).await.unwrap();
        file.read_line(80).await.unwrap();
        assert_eq!(Command::new("cat").stdin(file).output().await.unwrap().stdout, b"two\n");
    });
}

#[test]
fn a_peer_that_does_not_read_a_file_holds_no_thread_of_the_pool() {
    isolated(|| {
        Config::new().max_blocking_threads(1).apply().unwrap();
        block_on(async {
            let file = File::from_std(tempfile::tempfile().unwrap());
            file.set_len(64 << 20).await.unwrap();
            let (stream, _peer) = UnixStream::pair().unwrap();
            file.send_to(&stream, 0, u64::MAX).timeout(ms(50)).await.unwrap_err();
            assert!(fs::metadata("/").try_timeout(LONG).await.unwrap().is_dir());
        });
    });
}

#[test]
fn of_two_closes_of_a_file_at_once_one_succeeds() {
    watched(|| {
        let barrier = std::sync::Barrier::new(2);
        let files: Vec<_> = (0..200).map(|_| File::open("/dev/null").wait().unwrap()).collect();
        let close = |file: &File| {
            barrier.wait();
            file.close().wait().is_ok()
        };
        let close_all = || files.iter().filter(|file| close(file)).count();
        let closed = std::thread::scope(|s| {
            [s.spawn(close_all), s.spawn(close_all)].map(|t| t.join().unwrap())
        });
        assert_eq!(closed[0] + closed[1], files.len());
    });
}

#[test]
fn a_closed_socket_serves_a_steady_reader_for_over_thirty_seconds() {
    watched(|| {
        let (ours, mut theirs) = StdStream::pair().unwrap();
        let ours = UnixStream::from_std(ours).unwrap();
        let (writer, began) = (ours.clone(), Instant::now());
        let writing = uvtask::spawn(async move { writer.write_all(&vec![0; 64 << 20]).await });
        let mut buffer = vec![0; 64 << 10];
        let mut total = theirs.read(&mut buffer).unwrap();
        ours.close().detach();
        while let count @ 1.. = theirs.read(&mut buffer).unwrap() {
            total += count;
            if began.elapsed() < Duration::from_secs(31) {
                std::thread::sleep(ms(100));
            }
        }
        writing.wait().unwrap();
        assert_eq!(total, 64 << 20);
    });
}
