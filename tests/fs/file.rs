//! Opening a file, and its offsets and descriptor.

use std::io::{ErrorKind, Seek, SeekFrom};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};

use uvtask::error_name;
use uvtask::fs::{self, File, OpenOptions};

use crate::kit::{Dir, err, line, ok, outcome, rest};

fn flags(file: &impl AsRawFd) -> [i32; 2] {
    // SAFETY: these commands take no argument.
    [libc::F_GETFL, libc::F_GETFD].map(|command| unsafe { libc::fcntl(file.as_raw_fd(), command) })
}

#[test]
fn every_combination_of_options_does_as_stds() {
    let dir = Dir::new();
    for bits in 0..128 {
        let on = |bit: u8| bits >> bit & 1 == 1;
        let paths = ["ours", "theirs"].map(|side| format!("{side}{bits}"));
        let paths = paths.map(|name| if on(6) { dir.file(name, "old") } else { dir.at(name) });
        macro_rules! open {
            ($options:expr, $path:expr) => {
                ($options.read(on(0)).write(on(1)).append(on(2)).truncate(on(3)))
                    .create(on(4))
                    .create_new(on(5))
                    .mode(0o640)
                    .open($path)
            };
        }
        let ours = outcome(open!(OpenOptions::new(), &paths[0])).map(|file| flags(&file));
        let theirs = open!(std::fs::OpenOptions::new(), &paths[1]).map(|file| flags(&file));
        assert_eq!(ours.map_err(|e| e.kind()), theirs.map_err(|e| e.kind()), "{bits:07b}");
        let [ours, theirs] = paths.map(|path| path.metadata().ok().map(|m| (m.len(), m.mode())));
        assert_eq!(ours, theirs, "{bits:07b}");
    }
}

#[test]
fn the_shorthands_open_as_stds() {
    let dir = Dir::new();
    let (path, theirs) = (dir.file("file", "old"), dir.at("theirs"));
    let std_new = std::fs::File::create_new(&theirs).unwrap();
    assert_eq!(flags(&ok(File::create_new(dir.at("new")))), flags(&std_new));
    assert_eq!(dir.at("new").metadata().unwrap().mode(), std_new.metadata().unwrap().mode());
    assert_eq!(err(File::create_new(&path)).kind(), ErrorKind::AlreadyExists);
    assert_eq!(flags(&ok(File::open(&path))), flags(&std::fs::File::open(&theirs).unwrap()));
    assert_eq!(flags(&ok(File::create(&path))), flags(&std::fs::File::create(&theirs).unwrap()));
    assert_eq!(path.metadata().unwrap().len(), 0);
}

#[test]
fn custom_flags_apply_but_cannot_change_the_access() {
    let dir = Dir::new();
    symlink(dir.file("file", ""), dir.at("link")).unwrap();
    let mut options = File::options();
    options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_RDWR);
    assert_eq!(error_name(&err(options.open(dir.at("link")))), "ELOOP");
    assert_eq!(flags(&ok(options.open(dir.at("file"))))[0] & libc::O_ACCMODE, libc::O_RDONLY);
}

#[test]
fn a_file_from_std_keeps_its_descriptor_and_position() {
    let dir = Dir::new();
    for adopt in [File::from_std, File::from] {
        let mut theirs = std::fs::File::open(dir.file("name", "0123")).unwrap();
        theirs.seek(SeekFrom::Start(2)).unwrap();
        let (fd, debug, file) = (theirs.as_raw_fd(), format!("{theirs:?}"), adopt(theirs));
        assert_eq!([file.as_raw_fd(), file.as_fd().as_raw_fd()], [fd; 2]);
        assert_eq!(format!("{file:?}"), debug);
        assert_eq!(rest(&file), b"23");
    }
}

#[test]
fn appending_writes_at_the_end_wherever_the_position_is() {
    let dir = Dir::new();
    let file = ok(File::options().read(true).append(true).open(dir.file("log", "a\nb\n")));
    assert_eq!(line(&file).unwrap(), "a");
    ok(file.write_all("c"));
    ok(file.write_at("d", 0));
    ok(file.sync_data());
    assert_eq!(std::fs::read(dir.at("log")).unwrap(), b"a\nb\ncd");
}

#[test]
fn positional_calls_leave_the_position_alone() {
    let (file, _) = Dir::new().open("0123456789");
    ok(file.seek(SeekFrom::Start(8)));
    ok(file.write_at("ab", 1));
    for (length, offset, bytes) in [(4, 0, "0ab3"), (0, 3, ""), (9, 7, "789"), (1, 99, "")] {
        assert_eq!(ok(file.read_at(length, offset)), bytes.as_bytes());
    }
    assert_eq!(rest(&file), b"89");
}

#[test]
fn offsets_go_past_four_gibibytes() {
    const FAR: u64 = 5 << 30;
    let dir = Dir::new();
    let (file, path) = dir.open("start");
    ok(file.set_len(FAR + 8));
    ok(file.write_at("far", FAR));
    assert_eq!(ok(file.seek(SeekFrom::End(-2))), FAR + 6);
    ok(file.write_all("tail"));
    assert_eq!(ok(file.read_at(99, FAR - 1)), b"\0far\0\0\0tail");
    assert_eq!(ok(file.read_at(3, FAR % (1 << 32))), [0; 3]);
    assert_eq!(ok(file.read_at(5, 1 << 32)), [0; 5]);
    assert_eq!(ok(file.seek(SeekFrom::Start(FAR))), FAR);
    assert_eq!(rest(&file), b"far\0\0\0tail");
    let lengths = [ok(file.metadata()).len(), ok(fs::metadata(&path)).len()];
    assert_eq!((lengths, path.metadata().unwrap().len()), ([FAR + 10; 2], FAR + 10));
}

#[test]
fn lending_the_descriptor_gives_back_what_was_read_ahead() {
    let (file, _) = Dir::new().open("a\nb\n");
    assert_eq!(line(&file).unwrap(), "a");
    let mut lent = std::fs::File::from(file.as_fd().try_clone_to_owned().unwrap());
    assert_eq!(lent.stream_position().unwrap(), 2);
    assert_eq!(line(&file).unwrap(), "b");
}
