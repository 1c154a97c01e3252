//! A child's standard streams: shared, swapped, discarded, and where ours are closed.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::process::ExitStatusExt;

use uvtask::process::{Command, Stdio};
use uvtask::signal::SignalKind;
use uvtask::time::TimeoutExt;

use crate::kit::{MISSING, printed, read_all, sh};
use crate::support::{WATCHDOG, isolated, run};

/// Runs `body`, and then puts our own standard streams back, so that a failure can be heard.
fn restoring<T>(body: impl FnOnce() -> T) -> T {
    let saved = [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()]
        .map(|fd| fd.try_clone_to_owned().unwrap());
    let outcome = body();
    (0..).zip(saved).for_each(|(number, fd)| place(fd, number));
    outcome
}

fn place(file: impl AsFd, number: RawFd) {
    // SAFETY: the number is a standard stream's, in a process that runs one test.
    assert_eq!(unsafe { libc::dup2(file.as_fd().as_raw_fd(), number) }, number);
}

fn close(number: RawFd) {
    // SAFETY: std's handles tolerate a closed standard stream.
    assert_eq!(unsafe { libc::close(number) }, 0);
}

fn contents(file: &File) -> String {
    std::fs::read_to_string(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap()
}

#[test]
fn both_outputs_may_share_a_file_or_a_pipe_and_keep_their_order() {
    const SCRIPT: &str = "printf a; printf b >&2; printf c; printf d >&2";
    run(async {
        let log = tempfile::tempfile().unwrap();
        let file = uvtask::fs::File::from_std(log.try_clone().unwrap());
        file.write_all("<").await.unwrap();
        assert!(sh(SCRIPT).stdout(&file).stderr(&file).status().await.unwrap().success());
        file.write_all(">").await.unwrap();
        assert_eq!(contents(&log), "<abcd>");

        let (reader, writer) = uvtask::io::pipe().unwrap();
        let status = sh(SCRIPT).stdout(&writer).stderr(writer).status();
        assert_eq!(read_all(&reader).await, b"abcd");
        assert!(status.await.unwrap().success());
    });
}

#[test]
fn our_own_outputs_may_be_swapped_or_merged() {
    type Setting = fn(&mut Command) -> &mut Command;
    let settings: [(Setting, [&str; 2]); 5] = [
        (|command| command.stdout(io::stderr()).stderr(io::stdout()), ["2", "1"]),
        (|command| command.fd(1, io::stderr()).fd(2, io::stdout()), ["2", "1"]),
        (|command| command.stdout(io::stderr()).stderr(io::stderr()), ["", "12"]),
        (|command| command.stdout(io::stdout()).stderr(io::stdout()), ["12", ""]),
        (|command| command.stdout(Stdio::null()).stderr(io::stdout()), ["2", ""]),
    ];
    isolated(|| {
        for (index, (set, expected)) in settings.into_iter().enumerate() {
            for is_detached in [false, true] {
                let files = [(); 2].map(|()| tempfile::tempfile().unwrap());
                let status = restoring(|| {
                    (1..).zip(&files).for_each(|(number, file)| place(file, number));
                    set(sh("printf 1; printf 2 >&2").detached(is_detached)).status().wait()
                });
                assert!(status.unwrap().success());
                assert_eq!(files.each_ref().map(contents), expected, "{index}, {is_detached}");
            }
        }
    });
}

#[test]
fn discarded_streams_are_open_and_empty() {
    let mut command = sh("text=$(cat) && test -z \"$text\" && echo lost && echo lost >&2");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    assert_eq!(printed(&mut command), "");
}

/// Then a new pipe gets the very number that the child is to have it under, or another stream's.
#[test]
fn pipes_work_whichever_of_our_own_streams_have_been_closed() {
    isolated(|| {
        assert_eq!(printed(&mut sh("printf started")), "started");
        for closed in [&[0][..], &[1], &[2], &[0, 1], &[0, 2], &[1, 2], &[0, 1, 2]] {
            for is_detached in [false, true] {
                let mut command = sh("cat; printf error >&2");
                command.stdin(Stdio::piped()).detached(is_detached);
                let outcome = restoring(|| {
                    closed.iter().copied().for_each(close);
                    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
                    child.stdin.iter().for_each(|input| input.send("input").detach());
                    uvtask::block_on(child.wait_with_output().timeout(WATCHDOG / 4))?
                });
                let output = outcome.unwrap();
                let streams = [output.stdout, output.stderr].map(String::from_utf8);
                let expected = ["input", "error"];
                assert_eq!(streams.map(Result::unwrap), expected, "{closed:?}, {is_detached}");
            }
        }
    });
}

#[test]
fn a_missing_program_is_an_error_though_our_own_streams_have_been_closed() {
    isolated(|| {
        assert_eq!(printed(&mut sh("printf started")), "started");
        for is_detached in [false, true] {
            let (mut command, log) = (Command::new(MISSING), tempfile::tempfile().unwrap());
            command.fd(0, &log).fd(1, &log).fd(2, &log).detached(is_detached);
            let spawned = restoring(|| {
                (0..3).for_each(close);
                command.spawn()
            });
            assert_eq!(spawned.unwrap_err().kind(), io::ErrorKind::NotFound, "{is_detached}");
            assert_eq!(contents(&log), "");
        }
    });
}

#[test]
fn a_signal_ends_the_reads_and_the_write_that_wait_for_the_child() {
    let mut command = Command::new("sleep");
    command.arg("80").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    run(async move {
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        let unread = child.stdin.take().unwrap().send(vec![0; 1 << 20]);
        let (clone, output) = (child.clone(), child.wait_with_output());
        clone.signal(SignalKind::Terminate).unwrap();
        let output = output.await.unwrap();
        assert_eq!(output.status.signal(), Some(libc::SIGTERM));
        assert!(output.stdout.is_empty() && output.stderr.is_empty());
        assert_eq!(unread.await.unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    });
}
