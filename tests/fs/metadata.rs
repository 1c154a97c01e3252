//! Metadata, and the calls that set it.

use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::time::{Duration, UNIX_EPOCH};

use uvtask::fs::{self, Access, FileTimes, Metadata, Permissions};

use crate::kit::{Dir, err, is_root, ok};

macro_rules! assert_agree {
    ($ours:expr, $theirs:expr, $($method:ident)*) => {
        $(assert_eq!($ours.$method(), $theirs.$method(), stringify!($method));)*
    };
}

fn assert_same(ours: Metadata, theirs: std::fs::Metadata) {
    assert_agree!(ours, theirs, len mode uid gid dev ino nlink rdev blksize blocks permissions);
    assert_agree!(ours, theirs, is_file is_dir is_symlink);
    assert_agree!(ours.file_type(), theirs.file_type(), is_file is_dir is_symlink is_fifo is_socket);
    assert_agree!(ours.file_type(), theirs.file_type(), is_char_device is_block_device);
    assert_eq!(ours.modified().unwrap(), theirs.modified().unwrap());
    assert_eq!(ours.accessed().unwrap(), theirs.accessed().unwrap());
    let changed = Duration::new(theirs.ctime() as u64, theirs.ctime_nsec() as u32);
    assert_eq!(ours.changed().unwrap(), UNIX_EPOCH + changed);
    let born = theirs.created().ok().filter(|&time| time != UNIX_EPOCH);
    assert_eq!(ours.created().map_err(|error| error.kind()), born.ok_or(ErrorKind::Unsupported));
}

#[test]
fn every_kind_of_file_looks_as_it_does_to_std() {
    let dir = Dir::new();
    let (file, path) = dir.open("contents");
    ok(file.sync_all());
    dir.fifo("fifo");
    std::fs::create_dir(dir.at("directory")).unwrap();
    symlink(&path, dir.at("link")).unwrap();
    symlink("/dev/full", dir.at("device")).unwrap();
    UnixListener::bind(dir.at("socket")).unwrap();
    assert_same(ok(file.metadata()), path.metadata().unwrap());
    let (mut entries, mut kinds) = (ok(fs::read_dir(dir.path())), Vec::new());
    while let Some(entry) = ok(entries.next_entry()) {
        let path = entry.path();
        assert_same(ok(fs::metadata(&path)), path.metadata().unwrap());
        assert_same(ok(fs::symlink_metadata(&path)), path.symlink_metadata().unwrap());
        assert_same(ok(entry.metadata()), path.symlink_metadata().unwrap());
        assert_eq!(entry.file_type(), ok(entry.metadata()).file_type());
        kinds.push(format!("{:?}", entry.file_type()));
    }
    kinds.sort();
    assert_eq!(kinds.join(","), "FIFO,directory,regular file,socket,symbolic link,symbolic link");
    assert!(format!("{:?}", ok(file.metadata())).contains("len: 8"));
    assert_eq!(err(async { ok(fs::metadata("/proc")).created() }).kind(), ErrorKind::Unsupported);
}

#[test]
fn times_keep_their_nanoseconds_also_before_1970() {
    let dir = Dir::new();
    let ((file, path), link) = (dir.open(""), dir.at("link"));
    symlink(&path, &link).unwrap();
    let setters: [(&dyn Fn(FileTimes), _); 3] = [
        (&|times| ok(fs::set_times(&link, times)), &path),
        (&|times| ok(file.set_times(times)), &path),
        (&|times| ok(fs::set_symlink_times(&link, times)), &link),
    ];
    for (set, target) in setters {
        for time in [
            UNIX_EPOCH + Duration::new(1_700_000_000, 123_456_789),
            UNIX_EPOCH,
            UNIX_EPOCH - Duration::new(0, 1),
            UNIX_EPOCH - Duration::new(86_400, 0),
            UNIX_EPOCH - Duration::new(1_000_000_000, 999_999_999),
        ] {
            let other = time + Duration::new(7, 1);
            let check = |expected| {
                let (ours, theirs) = (ok(fs::symlink_metadata(target)), target.symlink_metadata());
                assert_eq!([ours.accessed().unwrap(), ours.modified().unwrap()], expected);
                assert_same(ours, theirs.unwrap());
            };
            set(FileTimes::new().set_accessed(time).set_modified(other));
            check([time, other]);
            set(FileTimes::new().set_modified(time));
            check([time, time]);
            set(FileTimes::new().set_accessed(other));
            check([other, time]);
        }
    }
}

#[test]
fn permissions_are_set_and_decide_access() {
    let dir = Dir::new();
    let (file, path) = dir.open("");
    let mode = || path.metadata().unwrap().mode() & 0o7777;
    ok(fs::set_permissions(&path, Permissions::from_mode(0o4750)));
    assert_eq!(mode(), 0o4750);
    ok(fs::access(&path, Access::READ | Access::WRITE));
    ok(fs::access(dir.path(), Access::EXECUTE));
    ok(file.set_permissions(Permissions::from_mode(0o600)));
    assert_eq!(mode(), 0o600);
    // Not even root may run a file that nobody may.
    let error = err(fs::access(&path, Access::READ | Access::EXECUTE));
    assert_eq!(error.kind(), ErrorKind::PermissionDenied);
}

#[test]
fn owners_are_set_one_at_a_time() {
    let dir = Dir::new();
    let ((file, path), link) = (dir.open(""), dir.at("link"));
    symlink(&path, &link).unwrap();
    let owners =
        || [&path, &link].map(|p| p.symlink_metadata().map(|m| (m.uid(), m.gid())).unwrap());
    let [mine, _] = owners();
    // Only root can give a file away.
    let [first, second] = if is_root() { [(11, 12), (21, 22)] } else { [mine; 2] };
    ok(fs::chown(&link, Some(first.0), None));
    assert_eq!(owners(), [(first.0, mine.1), mine]);
    ok(file.chown(None, Some(first.1)));
    assert_eq!(owners(), [first, mine]);
    ok(fs::lchown(&link, Some(second.0), Some(second.1)));
    assert_eq!(owners(), [first, second]);
}

#[test]
fn a_file_system_looks_as_it_does_to_the_system() {
    let dir = Dir::new();
    let ours = ok(fs::statfs(dir.path()));
    let path = std::ffi::CString::new(dir.path().to_str().unwrap()).unwrap();
    // SAFETY: all zeroes is a valid `statfs`, and the path ends with a NUL.
    let theirs = unsafe {
        let mut theirs: libc::statfs = std::mem::zeroed();
        assert_eq!(libc::statfs(path.as_ptr(), &mut theirs), 0);
        theirs
    };
    assert_eq!((ours.kind, ours.block_size), (theirs.f_type as u64, theirs.f_bsize as u64));
    assert_eq!(ours.total_bytes, theirs.f_blocks * theirs.f_frsize as u64);
    assert!(0 < ours.available_bytes && ours.available_bytes <= ours.free_bytes, "{ours:?}");
    assert!(ours.free_bytes <= ours.total_bytes && ours.free_files <= ours.total_files, "{ours:?}");
    assert_eq!(ok(fs::statfs("/proc")).kind, libc::PROC_SUPER_MAGIC as u64);
}
