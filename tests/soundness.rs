//! Safe calls that could bring libuv to one of its aborts.
#![cfg(target_os = "linux")]

mod support;

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{hint, ptr, thread};

use support::{child_command, is_child, succeed, watched};
use uvtask::io::{ByteStream, Poll};
use uvtask::net::UnixStream;
use uvtask::{error_name, system};

/// Has `command` alone see `stand_in` at `target`.
fn masked<'a>(command: &'a mut Command, target: &'static CStr, stand_in: &Path) -> &'a mut Command {
    let stand_in = CString::new(stand_in.as_os_str().as_bytes()).unwrap();
    // SAFETY: the closure only makes system calls, on strings that it owns.
    unsafe {
        command.pre_exec(move || {
            let mount = |source: &CStr, target: &CStr, flags| {
                libc::mount(source.as_ptr(), target.as_ptr(), ptr::null(), flags, ptr::null()) == 0
            };
            let is_done = libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) == 0
                && mount(c"none", c"/", libc::MS_REC | libc::MS_PRIVATE)
                && mount(&stand_in, target, libc::MS_BIND);
            if is_done { Ok(()) } else { Err(io::Error::last_os_error()) }
        })
    }
}

/// Runs `body` in a process that sees what `make` has made in place of `target`.
fn with_masked(target: &'static CStr, make: impl FnOnce(&Path), body: impl FnOnce()) {
    if is_child() {
        return body();
    }
    let folder = tempfile::tempdir().unwrap();
    let stand_in = folder.path().join("stand-in");
    make(&stand_in);
    if let Err(error) = masked(&mut Command::new("true"), target, &stand_in).status() {
        let notice = format!("skipped: no mount namespace for {target:?}: {error}\n");
        // Written directly, since the test harness would hide `eprintln!`.
        return io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    let output = succeed(masked(&mut child_command(), target, &stand_in));
    assert!(output.contains("running 1 test"), "the child did not find the test:\n{output}");
}

fn cpus_fail_because_of(file: &str) {
    let error = system::cpus().unwrap_err();
    assert_eq!(error_name(&error), "EPROTO");
    assert!(error.to_string().contains(file), "{error}");
}

/// Makes a folder in which every CPU's frequency file says `text`.
fn frequencies(text: &str) -> impl FnOnce(&Path) {
    move |folder| {
        let stat = fs::read_to_string("/proc/stat").unwrap();
        for cpu in stat.split_whitespace().filter(|word| word.starts_with("cpu")) {
            let policy = folder.join(cpu).join("cpufreq");
            fs::create_dir_all(&policy).unwrap();
            fs::write(policy.join("scaling_max_freq"), text).unwrap();
        }
    }
}

#[test]
fn cpus_fails_where_a_sandbox_has_emptied_the_times() {
    let make = |file: &Path| fs::write(file, "").unwrap();
    with_masked(c"/proc/stat", make, || cpus_fail_because_of("/proc/stat"));
}

#[test]
fn cpus_fails_where_the_times_are_cut_short() {
    let make = |file: &Path| fs::write(file, "cpu  1 2 3 4 5 6\ncpu0 1 2 3 4 5 6").unwrap();
    with_masked(c"/proc/stat", make, || cpus_fail_because_of("/proc/stat"));
}

#[test]
fn cpus_fails_where_a_frequency_is_no_number() {
    with_masked(c"/sys/devices/system/cpu", frequencies("<unknown>\n"), || {
        cpus_fail_because_of("scaling_max_freq");
    });
}

#[test]
fn cpus_gives_a_frequency_that_is_a_number() {
    with_masked(c"/sys/devices/system/cpu", frequencies("2400000\n"), || {
        assert_eq!(system::cpus().unwrap()[0].megahertz, Some(2400));
    });
}

fn is_null(fd: BorrowedFd<'_>) -> bool {
    File::from(fd.try_clone_to_owned().unwrap()).metadata().unwrap().file_type().is_char_device()
}

/// Gives `adopt` streams that another thread is closing, which puts `/dev/null` under their
/// numbers. libuv aborts if it is ever asked to watch that.
fn while_closing(make: fn() -> (ByteStream, ByteStream), adopt: fn(&ByteStream)) {
    watched(move || {
        for round in 0..500 {
            let ((stream, _peer), is_closed) = (make(), AtomicBool::new(false));
            thread::scope(|threads| {
                threads.spawn(|| {
                    (0..round * 4).for_each(|_| hint::spin_loop());
                    stream.close_reset();
                    is_closed.store(true, SeqCst);
                });
                for _ in (0..200).take_while(|_| !is_closed.load(SeqCst)) {
                    adopt(&stream);
                }
            });
        }
    });
}

#[test]
fn a_poll_never_gets_the_placeholder_of_a_stream_that_is_closing() {
    let sockets = || UnixStream::pair().map(|(one, other)| (one.into(), other.into())).unwrap();
    while_closing(sockets, |stream| match Poll::new(stream) {
        Ok(poll) => assert!(!is_null(poll.as_fd())),
        Err(error) => assert_eq!(error.kind(), io::ErrorKind::InvalidInput),
    });
}

#[test]
fn the_placeholder_of_a_pipe_that_is_closing_is_adopted_only_as_a_file() {
    while_closing(
        || uvtask::io::pipe().unwrap(),
        |stream| {
            let adopted = ByteStream::from_fd(stream).unwrap();
            if is_null(adopted.as_fd()) {
                let number = adopted.as_raw_fd();
                let handles = uvtask::dump().handles;
                let listed = handles.iter().find(|handle| handle.fd == Some(number));
                assert_eq!(listed.unwrap().kind, "file stream");
            }
        },
    );
}
