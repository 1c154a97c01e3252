//! Paths and sizes at their limits, files that have lost their names, and files that may not be written.

use std::io::{ErrorKind, SeekFrom};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use uvtask::error_name;
use uvtask::fs::{self, File, FileTimes, Permissions};

use crate::kit::{Dir, err, is_root, ok, outcome, outcomes, path_calls, rest, unprivileged};

#[test]
fn a_name_or_a_path_that_is_too_long_fails_every_call() {
    let dir = Dir::new();
    for path in [dir.at("n".repeat(256)), dir.at("n".repeat(70_000))] {
        for (call, outcome) in path_calls!(&path, &dir.at("other")) {
            assert_eq!(error_name(&outcome.expect_err(call)), "ENAMETOOLONG", "{call}");
        }
    }
    assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn the_empty_path_is_not_the_current_directory() {
    for (call, outcome) in outcomes![
        fs::read(""),
        fs::metadata(""),
        fs::symlink_metadata(""),
        fs::read_link(""),
        fs::canonicalize(""),
        fs::statfs(""),
        fs::read_dir(""),
        File::open(""),
    ] {
        assert_eq!(outcome.expect_err(call).kind(), ErrorKind::NotFound, "{call}");
    }
}

#[test]
fn a_final_slash_asks_for_a_directory_and_follows_a_link_to_one() {
    let dir = Dir::new();
    std::fs::create_dir(dir.at("directory")).unwrap();
    dir.file("directory/file", "");
    symlink("directory", dir.at("link")).unwrap();
    for name in ["directory/", "link/", "link//"] {
        assert!(ok(fs::symlink_metadata(dir.at(name))).is_dir(), "{name}");
    }
    for name in ["link", "link/"] {
        let entry = ok(ok(fs::read_dir(dir.at(name))).next_entry()).unwrap();
        assert_eq!(entry.path(), dir.at("link/file"));
    }
    let file = dir.at("link/file/");
    for (call, outcome) in
        outcomes![fs::metadata(&file), fs::read(&file), fs::read_dir(dir.at("link/file")),]
    {
        assert_eq!(error_name(&outcome.expect_err(call)), "ENOTDIR", "{call}");
    }
}

#[test]
fn a_long_link_and_a_chain_of_links_are_read_whole() {
    let dir = Dir::new();
    let (file, long) = (dir.file("file", ""), "./".repeat(500) + "file");
    ok(fs::symlink(&long, dir.at("near")));
    ok(fs::symlink("near", dir.at("far")));
    assert_eq!(ok(fs::read_link(dir.at("near"))).as_os_str(), &*long);
    assert_eq!(ok(fs::read_link(dir.at("far"))), Path::new("near"));
    assert_eq!(ok(fs::canonicalize(dir.at("far"))), file.canonicalize().unwrap());
}

#[test]
fn an_open_file_outlives_its_name_and_its_directory() {
    let dir = Dir::new();
    let (file, path) = dir.open("first, second");
    ok(fs::remove_file(path));
    ok(fs::remove_dir(dir.path()));
    ok(file.set_len(7));
    ok(file.seek(SeekFrom::End(0)));
    ok(file.write_all("third"));
    ok(file.seek(SeekFrom::Start(0)));
    assert_eq!((rest(&file), ok(file.metadata()).nlink()), (b"first, third".into(), 0));
    ok(file.close());
}

#[test]
fn a_read_only_file_can_be_removed_but_not_copied_over() {
    unprivileged(|| {
        let dir = Dir::new();
        let (source, target) = (dir.file("source", "new"), dir.file("target", "precious"));
        ok(fs::set_permissions(&target, Permissions::from_mode(0o444)));
        assert_eq!(error_name(&err(fs::copy(source, &target))), "EACCES");
        assert_eq!(std::fs::read(&target).unwrap(), b"precious");
        ok(fs::remove_file(&target));
        assert_eq!(err(fs::copy(dir.at("missing"), &target)).kind(), ErrorKind::NotFound);
        assert!(!target.exists());
    });
}

#[test]
fn a_copy_is_ours_and_new_whoever_owns_its_source() {
    let dir = Dir::new();
    let (source, old) = (dir.file("source", "text"), UNIX_EPOCH + Duration::from_secs(9));
    let owner = |path: &Path| path.metadata().map(|file| (file.uid(), file.gid())).unwrap();
    let ours = owner(&source);
    ok(fs::set_times(&source, FileTimes::new().set_modified(old)));
    if is_root() {
        ok(fs::chown(&source, Some(11), Some(12)));
    }
    ok(fs::copy(&source, dir.at("a")));
    ok(fs::copy_new(&source, dir.at("b")));
    for copy in [dir.at("a"), dir.at("b")] {
        assert_eq!(owner(&copy), ours);
        assert!(copy.metadata().unwrap().modified().unwrap() > old);
    }
}

/// libuv refuses a write this long. The pages are never touched, so they cost no memory.
#[test]
fn a_write_may_be_longer_than_two_gibibytes() {
    let null = ok(File::options().write(true).open("/dev/null"));
    let large = || vec![0_u8; (2 << 30) + 1];
    assert!(outcome(null.write_all(large())).is_ok() && outcome(null.write_at(large(), 1)).is_ok());
}

#[test]
fn hundreds_of_looks_at_once_each_get_their_own_answer() {
    let dir = Dir::new();
    let paths = Vec::from_iter((0..7).map(|length| dir.file(length.to_string(), vec![0; length])));
    let looks = Vec::from_iter(paths.iter().cycle().take(350).map(fs::metadata));
    for (index, look) in (0..).zip(looks) {
        assert_eq!(ok(look).len(), index % 7);
    }
}
