//! Passing descriptors over a Unix socket.

use std::fs::File;
use std::io::ErrorKind::{BrokenPipe, InvalidData, InvalidInput};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::process::Command;
use std::thread;

use socket2::{MsgHdr, SockRef};
use uvtask::io::ByteStream;
use uvtask::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use uvtask::prelude::*;
use uvtask::{block_on, concurrently};

use crate::fixtures::*;
use crate::kit::{Medium, StdStream, assert_reads_slowly, file_with, flags, place};
use crate::support::{child_command, have, is_child, isolated, ms, run, succeed};

fn pair() -> (UnixStream, UnixStream) {
    UnixStream::pair().unwrap()
}

async fn next(stream: &UnixStream) -> OwnedFd {
    let handle = stream.recv_handle().await.unwrap().expect("the stream has ended");
    assert_eq!(flags(&handle, libc::F_GETFD), libc::FD_CLOEXEC);
    handle
}

/// The contents of the next handle, which is a file.
async fn next_text(stream: &UnixStream) -> String {
    io::read_to_string(File::from(next(stream).await)).unwrap()
}

/// Runs `command` with the other end of the stream as its input.
fn start(mut command: Command) -> (UnixStream, thread::JoinHandle<String>) {
    let (ours, theirs) = StdStream::pair().unwrap();
    command.stdin(OwnedFd::from(theirs));
    (UnixStream::from_std(ours).unwrap(), thread::spawn(move || succeed(&mut command)))
}

#[test]
fn handles_and_bytes_keep_their_order_whichever_is_read_first() {
    for bytes_first in [false, true] {
        let (ours, theirs) = pair();
        run(async move {
            assert_waits(theirs.recv_handle()).await;
            let mut expected = String::new();
            for index in 0..20 {
                ours.send("s").detach();
                ours.feed("f").await.unwrap();
                ours.send_handle("H", file_with(index.to_string())).await.unwrap();
                ours.write_all("w").await.unwrap();
                expected += "sfHw";
            }
            ours.close().await.unwrap();
            if bytes_first {
                assert_eq!(Medium::Unix.read_to_end(&theirs).await, expected.as_bytes());
                expected.clear();
            }
            for index in 0..20 {
                assert_eq!(next_text(&theirs).await, index.to_string());
            }
            assert!(theirs.recv_handle().await.unwrap().is_none());
            assert_eq!(Medium::Unix.read_to_end(&theirs).await, expected.as_bytes());
        });
    }
}

#[test]
fn a_large_message_waits_behind_a_full_queue_and_has_its_handle_once() {
    let (ours, theirs) = pair();
    ours.send(pattern(MIB)).detach();
    let clone = ours.clone();
    let pass = parked(async move { clone.send_handle(&vec![7; MIB], file_with("it")).await });
    ours.send("after").detach();
    drop(ours);
    run(async move {
        assert_reads_slowly(&theirs, &pattern(MIB)).await;
        assert_reads_slowly(&theirs, &[7]).await;
        let arrived = theirs.recv_handle().timeout(ms(0)).await.expect("it came with its byte");
        assert!(arrived.unwrap().is_some());
        assert_reads_slowly(&theirs, &[&vec![7; MIB - 1][..], b"after"].concat()).await;
        pass.await.unwrap();
        assert!(theirs.recv_handle().await.unwrap().is_none());
    });
}

#[test]
fn cancelled_before_its_turn_it_sends_nothing_and_midway_it_breaks_the_stream() {
    let (ours, theirs) = pair();
    run(async move {
        ours.send(pattern(MIB)).detach();
        assert!(ours.send_handle("lost", file_with("lost")).timeout(ms(5)).await.is_err());
        let read = async { assert_reads_slowly(&theirs, &pattern(MIB)).await };
        concurrently(ours.send_handle("!", file_with("kept")), read).await.0.unwrap();
        assert_eq!(next_text(&theirs).await, "kept");
        assert_eq!(theirs.recv().await.unwrap().unwrap(), "!");

        let (data, file) = (pattern(MIB), file_with(""));
        let midway = async { theirs.readable().await };
        uvtask::race(ours.send_handle(&data, &file), midway).await.unwrap();
        assert_eq!(ours.send("more").await.unwrap_err().kind(), BrokenPipe);
        drop(ours);
        let got = Medium::Unix.read_to_end(&theirs).await;
        assert!(got.len() < MIB && data.starts_with(&got));
    });
}

#[test]
fn a_waiting_pass_fails_when_either_end_goes() {
    let blocked = || {
        let (ours, theirs) = pair();
        let clone = ours.clone();
        (ours, theirs, parked(async move { clone.send_handle(&pattern(MIB), file_with("")).await }))
    };
    let (ours, _theirs, pass) = blocked();
    ours.close_reset();
    assert_closed(run(pass));
    let (ours, theirs, pass) = blocked();
    theirs.close_reset();
    assert_broken(run(pass));
    assert_broken(ours.send("more").wait());
    assert_closed(block_on(theirs.recv_handle()));
}

#[test]
fn pipes_streams_and_listeners_work_after_the_senders_are_dropped() {
    let ((ours, theirs), (_folder, path)) = (pair(), place());
    let (tcp_listener, address) = listen();
    run(async move {
        for medium in [Medium::Pipe, Medium::Unix, Medium::Tcp] {
            let (reader, writer) = thread::spawn(move || medium.open()).join().unwrap();
            ours.send_handle("r", reader).await.unwrap();
            ours.send_handle("w", writer).await.unwrap();
            let reader = ByteStream::from_fd(next(&theirs).await).unwrap();
            ByteStream::from_fd(next(&theirs).await).unwrap().send("hello").await.unwrap();
            assert_eq!(medium.read_to_end(&reader).await, b"hello", "{medium:?}");
        }

        ours.send_handle("t", tcp_listener).await.unwrap();
        let listener = TcpListener::from_std(next(&theirs).await.into()).unwrap();
        let client = TcpStream::connect(address).await.unwrap();
        assert_eq!(listener.accept().await.unwrap().1, client.local_addr().unwrap());

        ours.send_handle("u", UnixListener::bind(&path).await.unwrap()).await.unwrap();
        let listener = UnixListener::from_std(next(&theirs).await.into()).unwrap();
        UnixStream::connect(&path).await.unwrap().send("hello").detach();
        assert_eq!(Medium::Unix.read_to_end(&listener.accept().await.unwrap().0).await, b"hello");
    });
}

#[test]
fn another_process_answers_a_connection_that_we_have_dropped() {
    if is_child() {
        let input = io::stdin().as_fd().try_clone_to_owned().unwrap();
        let parent = UnixStream::from_std(input.into()).unwrap();
        assert_eq!(parent.peer_cred().unwrap().pid, Some(std::os::unix::process::parent_id()));
        return run(async move {
            while let Some(handle) = parent.recv_handle().await.unwrap() {
                // The line ends once the parent has let go.
                parent.read_line(9).await.unwrap();
                let stream = TcpStream::from_std(handle.into()).unwrap();
                let request = stream.read_line(99).await.unwrap().unwrap();
                stream.send(request.to_uppercase()).await.unwrap();
            }
        });
    }
    let (worker, child) = start(child_command());
    for way in ["value", "reference", "borrowed", "duplicate", "share"] {
        let (stream, mut client) = with_peer();
        client.write_all(b"early ").unwrap();
        block_on(async {
            stream.readable().await.unwrap();
            match way {
                "value" => return worker.send_handle("h", stream).await,
                "reference" => worker.send_handle("h", &stream).await?,
                "borrowed" => worker.send_handle("h", stream.as_fd()).await?,
                "duplicate" => {
                    worker.send_handle("h", stream.as_fd().try_clone_to_owned()?).await?
                }
                _ => worker.send_handle("h", stream.share()?).await?,
            }
            stream.close().await
        })
        .unwrap();
        worker.send("\n").wait().unwrap();
        writeln!(client, "{way}").unwrap();
        Transcript::of_peer(&client).assert_whole(format!("early {way}").to_uppercase().as_bytes());
    }
    worker.shutdown().wait().unwrap();
    child.join().unwrap();
}

#[test]
fn a_handle_needs_a_byte_and_must_come_within_a_mebibyte() {
    let (ours, theirs) = pair();
    run(async move {
        assert_error(ours.send_handle("", file_with("")).await, InvalidInput, "one byte");
        ours.send(pattern(2 * MIB)).detach();
        let read = async {
            assert_error(theirs.recv_handle().await, InvalidData, "1 MiB");
            assert_reads_slowly(&theirs, &pattern(2 * MIB)).await;
        };
        concurrently(ours.send_handle("!", file_with("late")), read).await.0.unwrap();
        assert_eq!(next_text(&theirs).await, "late");
    });
}

#[test]
fn up_to_256_handles_may_wait_and_unclaimed_ones_are_closed() {
    isolated(|| {
        assert_no_leak(|| {
            let ((ours, theirs), file) = (pair(), file_with(""));
            let pass = async |count| {
                for _ in 0..count {
                    ours.send_handle("!", &file).await?;
                    theirs.read_exact(&mut [0]).await?;
                }
                io::Result::Ok(())
            };
            block_on(async {
                pass(256).await.unwrap();
                next(&theirs).await;
                pass(1).await.unwrap();
                for error in [pass(1).await.unwrap_err(), theirs.recv_handle().await.unwrap_err()] {
                    assert_eq!(error.raw_os_error(), Some(libc::ETOOMANYREFS));
                }

                let (ours, theirs) = pair();
                ours.send_handle("read", &file).await.unwrap();
                theirs.recv().await.unwrap();
                ours.send_handle("unread", &file).await.unwrap();
            });
        })
    });
}

#[test]
fn a_handle_lost_for_want_of_descriptors_fails_all_reading() {
    isolated(|| {
        let ((ours, theirs), file) = (pair(), file_with(""));
        block_on(ours.send_handle("lost", &file)).unwrap();
        block_on(ours.send_handle("next", &file)).unwrap();
        let most = file.as_raw_fd() as libc::rlim_t + 20;
        let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
        // SAFETY: the limit is valid for reading.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit) }, 0);
        let hoard = Vec::from_iter(std::iter::from_fn(|| file.try_clone().ok()));
        assert_named(block_on(theirs.recv_handle()), "EMFILE");
        drop(hoard);
        assert_named(block_on(theirs.recv_handle()), "EMFILE");
        assert_named(block_on(theirs.recv()), "EMFILE");
    });
}

#[test]
fn the_most_handles_that_one_message_can_have_all_come() {
    isolated(|| {
        let (ours, theirs) = StdStream::pair().unwrap();
        let files = Vec::from_iter((0..253).map(|index| file_with(index.to_string())));
        let mut control = (size_of::<libc::cmsghdr>() + 4 * files.len()).to_ne_bytes().to_vec();
        let numbers = files.iter().map(File::as_raw_fd);
        control.extend(
            [libc::SOL_SOCKET, libc::SCM_RIGHTS]
                .into_iter()
                .chain(numbers)
                .flat_map(i32::to_ne_bytes),
        );
        let data = [io::IoSlice::new(b"!")];
        let message = MsgHdr::new().with_buffers(&data).with_control(&control);
        SockRef::from(&ours).sendmsg(&message, 0).unwrap();
        let theirs = UnixStream::from_std(theirs).unwrap();
        for index in 0..253 {
            assert_eq!(block_on(next_text(&theirs)), index.to_string());
        }
    });
}

#[test]
fn node_takes_a_connection_and_gives_it_back() {
    const SCRIPT: &str = "
        process.on('message', (text, socket) => socket.write(text, () => process.send('', socket)));
        process.on('disconnect', () => process.exit());";
    const MESSAGE: &str = r#"{"cmd":"NODE_HANDLE","type":"net.Socket","msg":"node, "}"#;
    if have("node") {
        let mut node = Command::new("node");
        node.args(["-e", SCRIPT]).env("NODE_CHANNEL_FD", "0");
        let ((channel, child), (stream, client)) = (start(node), with_peer());
        run(async move {
            channel.send_handle(&format!("{MESSAGE}\n"), stream).await.unwrap();
            let stream = TcpStream::from_std(next(&channel).await.into()).unwrap();
            stream.send("then us").await.unwrap();
            channel.send("{\"cmd\":\"NODE_HANDLE_ACK\"}\n").await.unwrap();
            channel.shutdown().await.unwrap();
        });
        child.join().unwrap();
        Transcript::of_peer(&client).assert_whole(b"node, then us");
    }
}
