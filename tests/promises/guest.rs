//! A good guest: no `SIGPIPE`, a prompt exit, and a forked child that leaves its parent alone.

use std::io::{ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{env, process};

use futures_lite::future::block_on as foreign_block_on;
use uvtask::io::{self, Poll, Tty};
use uvtask::net::{UdpSocket, UnixListener, UnixStream};
use uvtask::process::{Command, Stdio};
use uvtask::signal::{Signal, SignalKind};
use uvtask::time::{Timer, sleep};
use uvtask::{TaskSet, background, block_on, fs, spawn, spawn_blocking};

use crate::kit::*;
use crate::support::os::{in_fork, pty, set_disposition};
use crate::support::{WATCHDOG, child_command, is_child, isolated, ms, succeed};

#[test]
fn no_way_of_writing_to_any_kind_of_stream_raises_sigpipe() {
    isolated(|| {
        set_disposition(libc::SIGPIPE, libc::SIG_DFL);
        let file = fs::File::from_std(tempfile::tempfile().unwrap());
        file.set_len(PLENTY as u64).wait().unwrap();
        let data = vec![0; PLENTY];
        for (link, way) in LINKS.into_iter().flat_map(|link| [0, 1, 2].map(|way| (link, way))) {
            for goes_midway in [false, true] {
                let (stream, peer) = link.outgoing();
                let write = async || match way {
                    0 => stream.send(&data).await,
                    1 => stream.write_all(&data).await,
                    _ => file.send_to(&stream, 0, PLENTY as u64).await.map(drop),
                };
                let first = goes_midway.then(|| begun(write()).0);
                drop(peer);
                assert!(first.is_none_or(|first| block_on(first).is_err()));
                assert!(block_on(write()).is_err(), "way {way} on {link:?}");
            }
        }
        let (stream, _) = UnixStream::pair().unwrap();
        while block_on(stream.send_handle("x", &file)).is_ok() {}
    });
}

#[test]
fn reporting_a_failure_to_a_stderr_that_nobody_reads_raises_no_sigpipe() {
    isolated(|| {
        set_disposition(libc::SIGPIPE, libc::SIG_DFL);
        let (_, writer) = std::io::pipe().unwrap();
        // SAFETY: it only changes which file the number stands for.
        assert_eq!(unsafe { libc::dup2(writer.as_raw_fd(), 2) }, 2);
        let folder = tempfile::tempdir().unwrap();
        let failed = fs::remove_file(folder.path().join("missing"));
        uvtask::drain(WATCHDOG).unwrap();
        assert!(failed.is_finished());
        // The hook hears of it on this thread, so the test cannot end first.
        drop(failed);
    });
}

#[test]
fn shutting_down_a_stdout_that_nobody_reads_raises_no_sigpipe() {
    if !is_child() {
        return assert!(succeed(&mut child_command()).contains("still alive"));
    }
    set_disposition(libc::SIGPIPE, libc::SIG_DFL);
    let (reader, writer) = std::io::pipe().unwrap();
    // SAFETY: it only changes which file the number stands for.
    assert_eq!(unsafe { libc::dup2(writer.as_raw_fd(), 1) }, 1);
    let stdout = io::stdout();
    print!("buffered by std");
    drop(reader);
    _ = stdout.shutdown().wait();
    eprintln!("still alive");
}

/// Leaves a wait pending on each kind of handle, and a write stuck on each kind of stream.
fn start_work_that_never_ends() {
    for link in LINKS {
        let ((input, silent), (output, deaf)) = (link.incoming(), link.outgoing());
        output.send(vec![0; PLENTY]).detach();
        parked(async move { (input.recv().await, silent, deaf) }).detach();
    }
    let (socket, listener) = (looped_udp(), listener());
    let (signal, (master, terminal)) = (Signal::new(SignalKind::User1).unwrap(), pty());
    let tty = Tty::new(terminal).unwrap();
    tty.set_raw_mode(true).unwrap();
    tty.send(vec![b'x'; PLENTY]).detach();
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let input = child.stdin.take();
    parked(async move { socket.recv(&mut [0]).await }).detach();
    parked(async move { listener.accept().await }).detach();
    parked(async move { signal.recv().await }).detach();
    parked(async move { (tty.recv().await, master) }).detach();
    parked(async move { (child.wait().await, input) }).detach();
    spawn_blocking(|| std::thread::sleep(2 * WATCHDOG)).detach();
    spawn(async { std::thread::sleep(2 * WATCHDOG) }).detach();
}

#[test]
fn exit_is_prompt_from_anywhere_with_every_kind_of_work_in_flight() {
    fn leave<T>() -> T {
        println!("leaving");
        process::exit(0)
    }

    if !is_child() {
        for place in ["thread", "task", "job", "hook", "destructor", "parser"] {
            assert!(succeed(child_command().env("PLACE", place)).contains("leaving"));
        }
        return;
    }
    start_work_that_never_ends();
    match &*env::var("PLACE").unwrap() {
        "thread" => leave(),
        "task" => spawn(async { leave::<()>() }).detach(),
        "job" => spawn_blocking(leave::<()>).detach(),
        "hook" => {
            uvtask::set_error_hook(|_| leave());
            background(async { Err::<(), _>(uvtask::Stopped) });
        }
        "destructor" => {
            let last = OnDrop(leave);
            parked(async move { (sleep(2 * WATCHDOG).await, last) }).cancel().detach();
        }
        _ => {
            let (stream, mut peer) = connection();
            peer.write_all(b"x").unwrap();
            _ = block_on(stream.read_frame::<()>(9, |_| leave()));
        }
    }
    std::thread::sleep(2 * WATCHDOG);
}

#[test]
fn every_family_fails_clearly_in_a_forked_child() {
    isolated(|| {
        let (socket, (_master, terminal)) = (looped_udp(), pty());
        let (tty, poll) = (Tty::new(&terminal).unwrap(), Poll::new(&terminal).unwrap());
        let (unix, _peer) = UnixStream::pair().unwrap();
        let child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let (timer, signal) = (Timer::new(WATCHDOG), Signal::new(SignalKind::User1).unwrap());
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        in_fork((), |()| {
            macro_rules! refused {
                ($($call:expr),+ $(,)?) => {$(
                    let kind = foreign_block_on(async { $call.err().map(|error| error.kind()) });
                    assert_eq!(kind, Some(ErrorKind::Unsupported), stringify!($call));
                )+};
            }
            refused!(
                UdpSocket::bind(ANY_PORT).await,
                socket.send("x").await,
                socket.recv(&mut [0]).await,
                socket.set_ttl(9),
                UnixListener::bind(&path).await,
                UnixStream::connect(&path).await,
                UnixStream::pair(),
                unix.send_handle("x", &terminal).await,
                unix.recv_handle().await,
                unix.share(),
                io::pipe(),
                io::ByteStream::from_fd(&terminal),
                Tty::new(&terminal),
                tty.set_raw_mode(true),
                tty.resized().await,
                Poll::new(&terminal),
                poll.writable().await,
                Command::new("true").spawn(),
                Command::new("true").output().await,
                child.wait().await,
                child.kill(),
                Signal::new(SignalKind::User2),
                uvtask::signal::ctrl_c().await,
            );
            let without_errors: [&dyn Fn(); 6] = [
                &|| spawn(async {}).detach(),
                &|| spawn_blocking(|| ()).detach(),
                &|| block_on(async {}),
                &|| foreign_block_on(sleep(ms(1000))),
                &|| _ = foreign_block_on(timer.wait()),
                &|| _ = foreign_block_on(signal.recv()),
            ];
            for call in without_errors {
                let panic = catch_unwind(AssertUnwindSafe(call)).unwrap_err();
                assert!(panic.downcast_ref::<String>().unwrap().contains("forked"));
            }
        });
        assert!(!path.exists());
    });
}

#[test]
fn dropping_every_kind_of_handle_in_a_forked_child_leaves_the_parents_alone() {
    isolated(|| {
        let folder = tempfile::tempdir().unwrap();
        let (path, (_master, terminal)) = (folder.path().join("socket"), pty());
        let listener = UnixListener::bind(&path).wait().unwrap();
        let watcher = fs::watch(folder.path()).wait().unwrap();
        let tty = Tty::new(&terminal).unwrap();
        tty.set_raw_mode(true).unwrap();
        let child = Command::new("cat").stdin(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let (socket, set) = (looped_udp(), TaskSet::new());
        let receiver = socket.clone();
        set.spawn(async move { receiver.recv(&mut [0]).await.unwrap() });
        let (reader, writer) = io::pipe().unwrap();
        writer.send(vec![0; PLENTY]).detach();
        let timer = Timer::new(WATCHDOG);
        let waiting = timer.clone();
        let task = parked(async move { waiting.wait().await }).cancel_on_drop();

        let all = (listener, watcher, tty, child, socket, set, writer, task);
        let (listener, watcher, _tty, child, socket, set, writer, task) = in_fork(all, drop);

        let _client = UnixStream::connect(&path).wait().unwrap();
        block_on(listener.accept()).unwrap();
        std::fs::write(folder.path().join("new"), "").unwrap();
        while block_on(watcher.recv()).unwrap().path != folder.path().join("new") {}
        assert!(is_raw(&terminal));
        assert!(block_on(child.wait()).unwrap().success());
        socket.send("x").wait().unwrap();
        assert_eq!(block_on(set.join_next()), Some(1));
        drop(writer);
        block_on(reader.read_exact(&mut vec![0; PLENTY])).unwrap();
        assert_eq!(block_on(reader.recv()).unwrap(), None);
        timer.stop();
        assert_eq!(task.wait(), Err(uvtask::Stopped));
    });
}
