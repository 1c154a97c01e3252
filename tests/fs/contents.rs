//! Reading, writing and copying whole files.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::thread;

use uvtask::fs::{self, File, Permissions};

use crate::kit::{Dir, err, ok, pattern, rest};

#[test]
fn files_of_every_size_come_back_whole() {
    let (dir, edge) = (Dir::new(), 256 << 10);
    // Descending, so that each write and copy must also truncate.
    for length in [(5 << 20) + 1, edge + 1, edge, edge - 1, 4096, 1, 0] {
        let (bytes, path, copy) = (pattern(length), dir.at("file"), dir.at("copy"));
        ok(fs::write(&path, &bytes));
        assert!(std::fs::read(&path).unwrap() == bytes, "write of {length}");
        assert!(ok(fs::read(&path)) == bytes, "read of {length}");
        let file = ok(File::open(&path));
        assert!(ok(file.read_at(length, 0)) == bytes, "read_at of {length}");
        assert!(ok(file.read_at(usize::MAX, 0)) == bytes, "unlimited read_at of {length}");
        assert!(rest(&file) == bytes, "read_to_end of {length}");
        assert_eq!(ok(fs::copy(&path, &copy)), length as u64);
        assert!(std::fs::read(&copy).unwrap() == bytes, "copy of {length}");
    }
}

#[test]
fn a_file_that_is_partly_cached_comes_back_whole() {
    use std::os::fd::AsRawFd;

    let (dir, bytes) = (Dir::new(), pattern(200_000));
    let (file, path) = dir.open("");
    bytes.chunks(4096).for_each(|page| ok(file.write_all(page)));
    ok(file.sync_all());
    let evict = || {
        // SAFETY: it has no preconditions.
        unsafe { libc::posix_fadvise(file.as_raw_fd(), 64 << 10, 0, libc::POSIX_FADV_DONTNEED) }
    };
    evict();
    assert!(ok(fs::read(&path)) == bytes);
    evict();
    assert!(ok(file.read_at(150_000, 7)) == bytes[7..150_007]);
    evict();
    assert!(rest(&ok(File::open(&path))) == bytes);
}

#[test]
fn text_must_be_utf8() {
    let dir = Dir::new();
    for repeats in [1, 100_000] {
        let text = "żółw".repeat(repeats);
        assert!(ok(fs::read_to_string(dir.file("good", &text))) == text);
        let error = err(fs::read_to_string(dir.file("bad", &text.as_bytes()[1..])));
        assert_eq!(error.kind(), ErrorKind::InvalidData);
        assert!(error.to_string().contains("/bad"), "{error}");
    }
}

#[test]
fn the_kernels_files_are_read_whatever_length_they_claim() {
    for path in ["/proc/version", "/proc/self/cmdline", "/proc/filesystems", "/dev/null"] {
        let expected = std::fs::read(path).unwrap();
        assert_eq!(ok(fs::read(path)), expected, "{path}");
        assert_eq!(rest(&ok(File::open(path))), expected, "{path}");
    }
    // It takes several reads, each of which comes up short.
    let maps = ok(fs::read_to_string("/proc/self/smaps"));
    assert!(maps.len() > 8192 && maps.contains("[stack]"), "{maps}");
}

#[test]
fn a_fifo_is_read_to_its_end_whichever_side_opens_first() {
    let dir = Dir::new();
    let path = dir.fifo("fifo");
    for (length, is_reader_first) in [(0, true), (0, false), (300_000, true), (300_000, false)] {
        let (early, theirs) = (is_reader_first.then(|| fs::read(&path)), path.clone());
        let writer = thread::spawn(move || {
            let mut fifo = std::fs::File::options().write(true).open(theirs).unwrap();
            pattern(length).chunks(7000).for_each(|piece| fifo.write_all(piece).unwrap());
        });
        // It only makes that order likely, and the outcome is the same in either.
        thread::sleep(crate::support::ms(10));
        assert!(ok(early.unwrap_or_else(|| fs::read(&path))) == pattern(length));
        writer.join().unwrap();
    }
}

#[test]
fn a_copy_has_the_permissions_of_its_source() {
    let dir = Dir::new();
    let from = dir.file("from", "new");
    std::fs::set_permissions(&from, Permissions::from_mode(0o751)).unwrap();
    for to in [dir.at("fresh"), dir.file("existing", "older")] {
        assert_eq!(ok(fs::copy(&from, &to)), 3);
        assert_eq!(std::fs::metadata(to).unwrap().permissions().mode() & 0o777, 0o751);
    }
}

#[test]
fn a_refused_copy_leaves_the_target_alone() {
    let dir = Dir::new();
    let target = dir.file("target", "precious");
    std::fs::hard_link(&target, dir.at("hard")).unwrap();
    symlink(&target, dir.at("soft")).unwrap();
    for from in ["target", "./target", "hard", "soft", ".", "missing"] {
        let kind = if from == "missing" { ErrorKind::NotFound } else { ErrorKind::InvalidInput };
        assert_eq!(err(fs::copy(dir.at(from), &target)).kind(), kind, "{from}");
        assert_eq!(std::fs::read(&target).unwrap(), b"precious", "{from}");
    }
    assert_eq!(err(fs::copy(&target, dir.at("soft"))).kind(), ErrorKind::InvalidInput);
    assert_eq!(err(fs::copy(dir.path(), dir.at("new"))).kind(), ErrorKind::InvalidInput);
    assert!(!dir.at("new").exists());
}

#[test]
fn copy_new_never_overwrites() {
    let dir = Dir::new();
    let (from, new) = (dir.file("from", pattern(300_000)), dir.at("new"));
    std::fs::set_permissions(&from, Permissions::from_mode(0o751)).unwrap();
    symlink("new", dir.at("broken")).unwrap();
    for to in [dir.file("taken", "precious"), dir.at("broken"), from.clone()] {
        assert_eq!(err(fs::copy_new(&from, to)).kind(), ErrorKind::AlreadyExists);
    }
    for not_a_file in [dir.at("."), dir.fifo("fifo")] {
        assert_eq!(err(fs::copy_new(not_a_file, &new)).kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(std::fs::read(dir.at("taken")).unwrap(), b"precious");
    assert_eq!(ok(fs::copy_new(&from, &new)), 300_000);
    assert!(std::fs::read(&new).unwrap() == pattern(300_000));
    assert_eq!(new.metadata().unwrap().permissions().mode() & 0o777, 0o751);
}
