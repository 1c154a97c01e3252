//! A disk that fills up, and says so at a write, at a sync or only at the close.

use std::ffi::{c_int, c_long};

use futures::AsyncWriteExt;
use libc::*;
use uvtask::block_on;
use uvtask::fs::{self, File};
use uvtask::io::ByteStream;

use crate::kernel::{Answer, Fault, intercepting};
use crate::kit::{Baseline, Scarcity, assert_named, listen_to_hook, pattern};
use crate::support::isolated;

const WRITES: [c_long; 5] =
    [SYS_write, SYS_writev, SYS_pwrite64, SYS_copy_file_range, SYS_sendfile];
const CAUSES: [(c_int, &str); 2] = [(ENOSPC, "ENOSPC"), (EDQUOT, "EDQUOT")];

/// What still fits on the disk.
const ROOM: usize = 1000;

fn filling_up(errno: c_int) -> Fault {
    let mut has_room = true;
    Fault::new(move |call| {
        call.is_on(S_IFREG).then(|| match std::mem::take(&mut has_room) {
            true => Answer::Shorten(ROOM as u64),
            false => Answer::Fail(errno),
        })
    })
}

type Write = fn(from: &std::path::Path, to: &std::path::Path) -> std::io::Result<()>;

/// Each copies a file in its own way.
const WAYS_TO_WRITE: [Write; 7] = [
    |from, to| fs::write(to, std::fs::read(from)?).wait(),
    |from, to| fs::copy(from, to).wait().map(drop),
    |from, to| fs::copy_new(from, to).wait().map(drop),
    |from, to| {
        let file = File::create(to).wait()?;
        file.write_all(std::fs::read(from)?).wait().and(file.close().wait())
    },
    |from, to| {
        let file = File::create(to).wait()?;
        file.write_at(std::fs::read(from)?, 0).wait().and(file.close().wait())
    },
    |from, to| {
        let mut file = File::create(to).wait()?.compat();
        block_on(AsyncWriteExt::write_all(&mut file, &std::fs::read(from)?))?;
        block_on(AsyncWriteExt::flush(&mut file))
    },
    |from, to| {
        let stream = ByteStream::from_fd(std::fs::File::create(to)?)?;
        block_on(stream.feed(&std::fs::read(from)?))?;
        stream.flush().wait()
    },
];

/// Runs each of `ways` under a fault that `strike` sets and its result lifts, and then without.
fn assert_all_fail<F: FnOnce()>(ways: &[Write], name: &str, kept: usize, strike: impl Fn() -> F) {
    let (room, data, baseline) = (tempfile::tempdir().unwrap(), pattern(5000), Baseline::take());
    let [from, to] = ["from", "to"].map(|name| room.path().join(name));
    std::fs::write(&from, &data).unwrap();
    for (index, write) in ways.iter().enumerate() {
        let lift = strike();
        let outcome = write(&from, &to);
        lift();
        assert_eq!(outcome.as_ref().map_err(uvtask::error_name), Err(name), "way {index}");
        assert!(std::fs::read(&to).unwrap() == data[..kept], "way {index}");
        std::fs::remove_file(&to).unwrap();
        write(&from, &to).unwrap();
        assert!(std::fs::read(&to).unwrap() == data, "way {index}");
        std::fs::remove_file(&to).unwrap();
        baseline.assert_regained();
    }
}

#[test]
fn a_write_that_fills_the_disk_midway_fails_with_the_cause() {
    intercepting(&WRITES, || {
        for (errno, name) in CAUSES {
            assert_all_fail(&WAYS_TO_WRITE, name, ROOM, || {
                let fault = filling_up(errno);
                || fault.lift()
            });
        }
    });
}

#[test]
fn a_write_past_the_limit_on_file_size_fails_with_the_cause() {
    fn limit(bytes: rlim_t) {
        let mut limit = rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: each pointer is to a live `rlimit`.
        unsafe {
            getrlimit(RLIMIT_FSIZE, &mut limit);
            limit.rlim_cur = bytes.min(limit.rlim_max);
            assert_eq!(setrlimit(RLIMIT_FSIZE, &limit), 0);
        }
    }

    isolated(|| {
        // SAFETY: ignoring a signal runs no code.
        unsafe { signal(SIGXFSZ, SIG_IGN) };
        assert_all_fail(&WAYS_TO_WRITE, "EFBIG", ROOM, || {
            limit(ROOM as rlim_t);
            || limit(RLIM_INFINITY)
        });
    });
}

/// As a network file system does, which finds the disk full only when it sends the data on.
fn failing_closes(errno: c_int) -> Fault {
    Fault::new(move |call| {
        // SAFETY: this only reads the flags.
        let access = unsafe { fcntl(call.arguments[0] as c_int, F_GETFL) } & O_ACCMODE;
        (call.is_on(S_IFREG) && access != O_RDONLY).then_some(Answer::FailAfterwards(errno))
    })
}

#[test]
fn a_full_disk_that_shows_only_at_the_close_is_reported() {
    intercepting(&[SYS_close], || {
        assert_all_fail(&WAYS_TO_WRITE[..5], "ENOSPC", 5000, || {
            let fault = failing_closes(ENOSPC);
            || fault.lift()
        });
    });
}

#[test]
fn a_close_reports_a_full_disk_even_with_no_descriptor_to_spare() {
    intercepting(&[SYS_close, SYS_fsync, SYS_fdatasync], || {
        let room = tempfile::tempdir().unwrap();
        let file = File::create(room.path().join("file")).wait().unwrap();
        let null = File::create("/dev/null").wait().unwrap();
        file.write_all("x").wait().unwrap();
        let (_scarcity, fault) = (Scarcity::leaving(0), failing_closes(ENOSPC));
        assert_named(file.close().wait(), "ENOSPC");
        fault.lift();
        null.close().wait().unwrap();
    });
}

#[test]
fn a_sync_or_a_new_length_that_does_not_fit_fails_and_the_file_goes_on() {
    let calls = [SYS_fsync, SYS_fdatasync, SYS_ftruncate];
    intercepting(&calls, move || {
        let file = File::from_std(tempfile::tempfile().unwrap());
        for (errno, name) in CAUSES {
            let requests = || [file.sync_all(), file.sync_data(), file.set_len(9)];
            let fault = Fault::failing(&calls, errno);
            requests().into_iter().for_each(|task| assert_named(task.wait(), name));
            fault.assert_hit(&calls);
            fault.lift();
            requests().into_iter().for_each(|task| task.wait().unwrap());
        }
    });
}

#[test]
fn a_failed_write_that_nobody_awaits_reaches_the_hook_and_later_ones_follow_what_fitted() {
    intercepting(&WRITES, || {
        let (file, heard) = (File::from_std(tempfile::tempfile().unwrap()), listen_to_hook());
        let (fault, data) = (filling_up(ENOSPC), pattern(5000));
        drop(file.write_all(data.clone()));
        assert!(heard.recv().unwrap().ends_with(&format!("(os error {ENOSPC})")));
        fault.lift();
        file.write_all(data[ROOM..].to_vec()).wait().unwrap();
        assert!(file.read_at(9999, 0).wait().unwrap() == data);
    });
}
