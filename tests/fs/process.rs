//! What file calls mean for the process: its threads, descriptors, exit and forks.

use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};

use uvtask::fs::{self, EventKind, File};
use uvtask::{TimedOut, drain};

use crate::kit::{
    Dir, file_calls, hold_thread, is_portable, line, ok, path_calls, rest, with_one_thread,
};
use crate::support::{WATCHDOG, eventually, isolated, ms, open_descriptors, thread_names};

fn has_thread(name: &str) -> bool {
    thread_names().iter().any(|found| found == name)
}

/// Makes every call, on a file, a directory and nothing.
fn exercise() {
    let dir = Dir::new();
    assert!(file_calls(&dir.open("x".repeat(20)).0).iter().any(|(_, outcome)| outcome.is_ok()));
    for path in [dir.file("file", "x"), dir.at("new"), dir.at("missing/x"), dir.at(".")] {
        drop(path_calls!(&path, &dir.at("other")));
    }
}

#[test]
fn calls_that_never_return_hold_up_neither_others_nor_exit() {
    isolated(|| {
        let dir = Dir::new();
        let stuck =
            (File::open(dir.fifo("a")), File::create(dir.fifo("b")), fs::read(dir.fifo("c")));
        (0..64).for_each(|_| std::mem::forget(hold_thread()));
        ok(fs::write(dir.at("file"), "prompt"));
        assert_eq!(rest(&ok(File::open(dir.at("file")))), b"prompt");
        assert!(!stuck.0.is_finished() && !stuck.1.is_finished() && !stuck.2.is_finished());
    });
}

/// Whether the kernel and the file system can read `file` without waiting.
fn can_read_at_once(file: &std::fs::File) -> bool {
    let mut byte = 0_u8;
    let part = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: all zeroes is a valid `open_how`, and each pointer is valid for its call.
    unsafe {
        let mut how: libc::open_how = std::mem::zeroed();
        how.resolve = libc::RESOLVE_CACHED;
        let size = size_of_val(&how);
        libc::syscall(libc::SYS_openat2, libc::AT_FDCWD, c"/".as_ptr(), &raw const how, size) >= 0
            && libc::preadv2(file.as_raw_fd(), &part, 1, 0, libc::RWF_NOWAIT) == 1
    }
}

#[test]
fn small_cached_reads_need_no_thread() {
    isolated(|| {
        let dir = Dir::new();
        let path = dir.file("file", "one\ntwo\n");
        let file = std::fs::File::open(&path).unwrap();
        let is_fast = !is_portable() && can_read_at_once(&file);
        let file = File::from_std(file);
        let (whole, text, part) = (fs::read(&path), fs::read_to_string(&path), file.read_at(3, 4));
        assert!(!is_fast || whole.is_finished() && text.is_finished() && part.is_finished());
        assert_eq!((ok(whole), ok(part)), (ok(text).into_bytes(), b"two".to_vec()));
        assert_eq!((ok(file.read(&mut [0])), line(&file).unwrap()), (1, "ne".to_owned()));
        assert_eq!(has_thread("uvtask-blocking"), !is_fast);
    });
}

#[test]
fn libuvs_own_pool_is_never_started() {
    isolated(|| {
        exercise();
        assert!(has_thread("uvtask-blocking"));
        let names = thread_names();
        assert!(!names.iter().any(|name| name.starts_with("libuv")), "{names:?}");
    });
}

#[test]
fn no_descriptor_is_left_open() {
    isolated(|| {
        let dir = Dir::new();
        let path = dir.file("file", vec![b'\n'; 300_000]);
        (0..2100).for_each(|n| std::fs::hard_link(&path, dir.at(n.to_string())).unwrap());
        // The loop and the watchers' hub keep theirs for good.
        let watcher = ok(fs::watch(&path));
        uvtask::block_on(uvtask::time::sleep(ms(5)));
        let before = open_descriptors();
        for _ in 0..5 {
            exercise();
            drop((File::open(&path), fs::read(&path), fs::create_temp_file(&path)));
            drop((fs::read_dir(dir.path()), ok(fs::read_dir(dir.path()))));
            drop(ok(File::open(&path)).metadata());
        }
        drain(WATCHDOG).unwrap();
        eventually("all are closed", || open_descriptors() == before);
        drop(watcher);
    });
}

#[test]
fn dropping_the_last_clone_closes_the_file_at_once() {
    isolated(|| {
        let (file, _) = Dir::new().open("");
        let entry = format!("/proc/self/fd/{}", file.as_raw_fd());
        ok(file.clone().write_all("x"));
        ok(file.clone().write_at("x", 1));
        assert!(std::fs::read_link(&entry).is_ok());
        drop(file);
        assert!(
            !std::fs::read_link(&entry).is_ok_and(|path| path.to_string_lossy().contains("opened"))
        );
    });
}

#[test]
fn drain_waits_for_changes_that_nobody_awaits() {
    with_one_thread(|| {
        let dir = Dir::new();
        let ((file, path), held) = (dir.open(""), hold_thread());
        drop((fs::write(dir.at("a"), "a"), fs::create_dir(dir.at("b")), File::create(dir.at("c"))));
        drop((file.write_all("1"), file.write_all("2"), file.write_at("3", 2), file));
        assert!(matches!(drain(ms(20)), Err(TimedOut { .. })));
        drop(held);
        drain(WATCHDOG).unwrap();
        assert!(["a", "b", "c"].iter().all(|name| dir.at(name).exists()));
        assert_eq!(std::fs::read(path).unwrap(), b"123");
    });
}

#[test]
fn a_dropped_look_is_abandoned_and_drain_waits_for_no_look() {
    with_one_thread(|| {
        let dir = Dir::new();
        let (fifo, held) = (dir.fifo("fifo"), hold_thread());
        // If it ran, it would keep the only thread for good.
        drop(File::open(&fifo));
        let kept = fs::exists(&fifo);
        assert!(drain(WATCHDOG / 4).is_ok());
        drop(held);
        assert!(ok(kept));
    });
}

#[test]
fn every_call_in_a_forked_child_fails_and_the_parent_goes_on() {
    isolated(|| {
        let dir = Dir::new();
        let (file, path) = dir.open("kept");
        let watcher = ok(fs::watch(&path));
        // SAFETY: the child only makes calls that refuse it, and exits without unwinding.
        let child = unsafe { libc::fork() };
        if child == 0 {
            // SAFETY: it has no preconditions.
            unsafe { libc::alarm(WATCHDOG.as_secs() as u32 / 4) };
            let checked = catch_unwind(AssertUnwindSafe(|| {
                let calls = path_calls!(&path, &dir.at("other")).into_iter();
                for (call, outcome) in calls.chain(file_calls(&file)) {
                    assert_eq!(outcome.expect_err(call).kind(), ErrorKind::Unsupported, "{call}");
                }
                drop((file, watcher));
            }));
            // SAFETY: as above.
            unsafe { libc::_exit(checked.is_err().into()) };
        }
        let mut status = -1;
        // SAFETY: it waits for exactly that child.
        assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
        assert_eq!(rest(&file), b"kept");
        ok(file.write_all("!"));
        assert_eq!(ok(watcher.recv()).kind, EventKind::Modified);
    });
}

#[test]
fn a_watcher_fails_in_a_forked_child_instead_of_hanging() {
    isolated(|| {
        let dir = Dir::new();
        let watcher = ok(fs::watch(dir.path()));
        // SAFETY: the child polls once and exits, and the parent waits for exactly that child.
        let status = unsafe {
            let (child, mut status) = (libc::fork(), -1);
            if child == 0 {
                use futures_lite::future::{block_on, poll_once};
                libc::alarm(WATCHDOG.as_secs() as u32 / 4);
                let polled = catch_unwind(AssertUnwindSafe(|| block_on(poll_once(watcher.recv()))));
                let kind = polled.ok().flatten().and_then(Result::err).map(|error| error.kind());
                libc::_exit((kind != Some(ErrorKind::Unsupported)).into());
            }
            libc::waitpid(child, &mut status, 0);
            status
        };
        assert_eq!(status, 0, "`recv` did not fail as unsupported");
    });
}
