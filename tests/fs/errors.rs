//! What errors say, and where they go.

use std::error::Error;
use std::io::{self, ErrorKind, SeekFrom};
use std::os::unix::fs::PermissionsExt;

use uvtask::fs::{self, Access, File, Permissions};
use uvtask::{drain, error_name};

use crate::kit::{
    Dir, err, hold_thread, listen_to_hook, ok, outcomes, path_calls, unprivileged, with_one_thread,
};
use crate::support::os::set_disposition;
use crate::support::{WATCHDOG, eventually, isolated};

fn full() -> File {
    ok(File::options().write(true).open("/dev/full"))
}

#[test]
fn errors_name_the_path_and_keep_their_identity() {
    let dir = Dir::new();
    dir.file("file", "");
    std::os::unix::fs::symlink("loop", dir.at("loop")).unwrap();
    for (path, code, name) in [
        ("missing/x", libc::ENOENT, "ENOENT"),
        ("file/x", libc::ENOTDIR, "ENOTDIR"),
        ("loop/x", libc::ELOOP, "ELOOP"),
    ] {
        let (path, system) = (dir.at(path), io::Error::from_raw_os_error(code));
        for (call, outcome) in path_calls!(&path, &dir.at("other")) {
            let error = outcome.expect_err(call);
            let text = error.to_string();
            assert!(text.contains(&format!("{path:?}")), "{call}: {text}");
            assert!(text.ends_with(&system.to_string()), "{call}: {text}");
            assert_eq!(text.contains("/other"), call.contains("other"), "{call}: {text}");
            assert_eq!((error.kind(), error_name(&error)), (system.kind(), name), "{call}");
            let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
            assert_eq!(source.and_then(io::Error::raw_os_error), Some(code), "{call}");
        }
    }
}

#[test]
fn a_nul_in_a_path_is_refused_and_does_not_cut_it_short() {
    let dir = Dir::new();
    let (good, bad) = (dir.file("file", "kept"), dir.at("file\0more"));
    let mut calls = path_calls!(&bad, &dir.at("other"));
    calls.extend(outcomes![
        fs::exists(&bad),
        fs::create_dir_all(&bad),
        fs::rename(&good, &bad),
        fs::copy(&good, &bad),
        fs::hard_link(&good, &bad),
        fs::symlink(&bad, dir.at("link")),
    ]);
    for (call, outcome) in calls {
        assert_eq!(outcome.expect_err(call).kind(), ErrorKind::InvalidInput, "{call}");
    }
    assert_eq!(std::fs::read(good).unwrap(), b"kept");
    assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 1);
}

#[test]
fn a_closed_directory_denies_every_call() {
    unprivileged(|| {
        let dir = Dir::new();
        let (closed, inside) = (dir.at("closed"), dir.at("closed/x"));
        std::fs::create_dir(&closed).unwrap();
        ok(fs::set_permissions(&closed, Permissions::from_mode(0o400)));
        let mut calls = path_calls!(&inside, &dir.at("other"));
        calls.extend(outcomes![
            fs::exists(&inside),
            fs::create_dir_all(&inside),
            fs::access(&closed, Access::READ | Access::WRITE),
            fs::chown(&closed, Some(0), None),
        ]);
        for (call, outcome) in calls {
            assert_eq!(outcome.expect_err(call).kind(), ErrorKind::PermissionDenied, "{call}");
        }
    });
}

#[test]
fn a_write_to_a_full_disk_fails_that_very_call() {
    let file = full();
    for error in [err(file.write_all("x")), err(file.write_at("x", 0))] {
        assert_eq!(error.raw_os_error(), Some(libc::ENOSPC));
    }
    let error = err(fs::write("/dev/full", "x"));
    assert_eq!((error.kind(), error_name(&error)), (ErrorKind::StorageFull, "ENOSPC"));
    // No error is kept for a later call.
    ok(file.write_all(""));
    ok(file.close());
}

#[test]
fn a_dropped_change_that_fails_reaches_the_hook_and_a_dropped_look_does_not() {
    with_one_thread(|| {
        let (heard, file, dir) = (listen_to_hook(), full(), Dir::new());
        err(file.write_all("awaited"));
        let held = hold_thread();
        drop((fs::metadata(dir.at("missing")), File::open(dir.at("missing")), file.read_at(1, 0)));
        drop((file.write_all("x"), file.write_at("x", 0), fs::write("/dev/full", "x")));
        drop(held);
        drain(WATCHDOG).unwrap();
        let heard: Vec<_> = heard.try_iter().collect();
        assert_eq!(heard.len(), 3, "{heard:?}");
        assert!(heard.iter().all(|text| text.contains("No space left")), "{heard:?}");
    });
}

/// A caller who drops the task at once cannot keep the pool from being quicker.
#[test]
fn a_change_that_fails_before_its_task_is_dropped_reaches_the_hook() {
    isolated(|| {
        let (heard, file) = (listen_to_hook(), full());
        for task in [file.write_all("x"), file.write_at("x", 0), fs::write("/dev/full", "x")] {
            eventually("the write fails", || task.is_finished());
        }
        drain(WATCHDOG).unwrap();
        assert_eq!(heard.try_iter().count(), 3);
    });
}

#[test]
fn a_dropped_write_to_a_closed_file_reaches_the_hook() {
    isolated(|| {
        let (heard, (file, _)) = (listen_to_hook(), Dir::new().open(""));
        ok(file.close());
        drop(file.write_at("lost", 0));
        drain(WATCHDOG).unwrap();
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["the file is closed"]);
    });
}

#[test]
fn a_files_errors_are_the_systems_own() {
    let dir = Dir::new();
    let reader = ok(File::open(dir.file("file", "x")));
    let (writer, directory) = (ok(File::create(dir.at("new"))), ok(File::open(dir.path())));
    let (fifo, _other_end) = dir.pipe();
    for (error, code) in [
        (err(reader.write_all("x")), libc::EBADF),
        (err(reader.write_at("x", 0)), libc::EBADF),
        (err(reader.set_len(0)), libc::EINVAL),
        (err(reader.seek(SeekFrom::Current(-1))), libc::EINVAL),
        (err(writer.read(&mut [0])), libc::EBADF),
        (err(writer.read_at(1, 0)), libc::EBADF),
        (err(directory.read_line(9)), libc::EISDIR),
        (err(fifo.seek(SeekFrom::Start(0))), libc::ESPIPE),
        (err(fifo.read_at(1, 0)), libc::ESPIPE),
    ] {
        assert_eq!(error.raw_os_error(), Some(code), "{error}");
    }
    // As an `i64` it would mean the file's position.
    let far = u64::MAX;
    for (call, outcome) in
        outcomes![reader.read_at(1, far), writer.write_at("x", far), writer.set_len(far),]
    {
        assert_eq!(outcome.expect_err(call).kind(), ErrorKind::InvalidInput, "{call}");
    }
}

#[test]
fn a_write_to_a_fifo_with_no_reader_fails_without_a_signal() {
    isolated(|| {
        set_disposition(libc::SIGPIPE, libc::SIG_DFL);
        let dir = Dir::new();
        let path = dir.fifo("fifo");
        let writer = File::create(&path);
        drop(std::fs::File::open(path).unwrap());
        assert_eq!(err(ok(writer).write_all("x")).kind(), ErrorKind::BrokenPipe);
    });
}
