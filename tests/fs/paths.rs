//! Making, moving, resolving and removing paths.

use std::ffi::OsStr;
use std::io::{ErrorKind, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, PermissionsExt};
use std::path::Path;

use uvtask::fs;

use crate::kit::{Dir, err, ok, outcome, rest};

/// The name, mode, link count and contents of all below `path`.
fn tree(path: &Path) -> Vec<String> {
    let describe = |entry: std::fs::DirEntry| {
        let (path, file) = (entry.path(), entry.metadata().unwrap());
        let inside = if file.is_dir() { tree(&path) } else { Vec::new() };
        let held = (std::fs::read(&path).ok(), path.read_link().ok());
        format!("{:?} {:o} {} {held:?} {inside:?}", entry.file_name(), file.mode(), file.nlink())
    };
    let mut all: Vec<_> = path.read_dir().unwrap().flatten().map(describe).collect();
    all.sort();
    all
}

#[test]
fn each_call_does_as_stds_on_each_kind_of_path() {
    const NAMES: [&str; 9] =
        ["file", "empty", "full", "to_file", "to_full", "broken", "new", "new/deep", "file/x"];
    fn scene() -> Dir {
        let dir = Dir::new();
        ["empty", "full"].iter().for_each(|name| std::fs::create_dir(dir.at(name)).unwrap());
        ["file", "full/inner"].iter().for_each(|name| drop(dir.file(name, name)));
        for (target, link) in
            [("file", "to_file"), ("full", "to_full"), ("x", "broken"), ("../empty", "full/out")]
        {
            std::os::unix::fs::symlink(target, dir.at(link)).unwrap();
        }
        dir
    }
    macro_rules! compare {
        ($call:ident($($name:expr),*)) => {{
            let (a, b, what) = (scene(), scene(), (stringify!($call), $($name),*));
            let ours = outcome(fs::$call($(a.at($name)),*)).map_err(|error| error.kind());
            let theirs = std::fs::$call($(b.at($name)),*).map_err(|error| error.kind());
            let name = |dir: &Dir| dir.path().file_name().unwrap().to_str().unwrap().to_owned();
            let ours = format!("{ours:?}").replace(&name(&a), &name(&b));
            assert_eq!((ours, tree(a.path())), (format!("{theirs:?}"), tree(b.path())), "{what:?}");
        }};
    }
    for name in NAMES {
        compare!(create_dir(name));
        compare!(create_dir_all(name));
        compare!(remove_file(name));
        compare!(remove_dir(name));
        compare!(remove_dir_all(name));
        compare!(exists(name));
        compare!(read(name));
        compare!(read_link(name));
        compare!(canonicalize(name));
        compare!(rename("full/inner", name));
        compare!(rename(name, "empty"));
        compare!(hard_link(name, "second"));
        compare!(hard_link("file", name));
        compare!(copy("full/inner", name));
    }
}

#[test]
fn names_are_bytes() {
    for name in [&b"\xff\xfe not text"[..], "żółw 🐢".as_bytes(), b"line\nbreak", &[b'n'; 240]]
    {
        let (dir, name) = (Dir::new(), OsStr::from_bytes(name));
        let (parent, link) = (dir.at(name), dir.at("link"));
        let path = parent.join(name);
        ok(fs::create_dir(&parent));
        ok(fs::write(&path, "x"));
        ok(fs::symlink(&path, &link));
        assert_eq!(err(fs::symlink("other", &link)).kind(), ErrorKind::AlreadyExists);
        assert_eq!(ok(fs::read(&path)), b"x");
        assert_eq!([ok(fs::read_link(&link)), link.read_link().unwrap()], [path.as_path(); 2]);
        assert_eq!(ok(fs::canonicalize(&link)), path.canonicalize().unwrap());
        let entry = ok(ok(fs::read_dir(&parent)).next_entry()).unwrap();
        assert_eq!((entry.file_name(), entry.path()), (name.into(), path.clone()));
        assert!(ok(fs::create_temp_dir(&path)).is_dir());
        ok(fs::remove_file(&path));
        assert!(err(fs::read(&path)).to_string().contains(&format!("{path:?}")));
    }
}

#[test]
fn temporary_paths_are_new_and_private() {
    let dir = Dir::new();
    let prefix = dir.at("XXXXXX-");
    let (file, path) = ok(fs::create_temp_file(&prefix));
    let [first, second] = [(); 2].map(|()| ok(fs::create_temp_dir(&prefix)));
    assert_ne!(first, second);
    for (path, mode) in [(&path, libc::S_IFREG | 0o600), (&first, libc::S_IFDIR | 0o700)] {
        let random = path.to_str().unwrap().strip_prefix(prefix.to_str().unwrap());
        assert_eq!((random.map(str::len), path.metadata().unwrap().mode()), (Some(6), mode));
    }
    ok(file.write_all("both ways"));
    ok(file.seek(SeekFrom::Start(5)));
    assert_eq!(rest(&file), b"ways");
    drop(file);
    assert_eq!(std::fs::read(path).unwrap(), b"both ways");
}

#[test]
fn a_fifo_is_made_once() {
    let dir = Dir::new();
    let path = dir.fifo("fifo");
    assert!(path.metadata().unwrap().file_type().is_fifo());
    assert_eq!(err(fs::create_fifo(path)).kind(), ErrorKind::AlreadyExists);
}

#[test]
fn a_directory_gets_the_permissions_asked_for_less_the_umask() {
    for mode in [0o700, 0o1777] {
        let (ours, theirs) = (Dir::new(), Dir::new());
        ok(fs::create_dir_with(ours.at("new"), fs::Permissions::from_mode(mode)));
        std::fs::DirBuilder::new().mode(mode).create(theirs.at("new")).unwrap();
        assert_eq!(tree(ours.path()), tree(theirs.path()));
    }
}
