//! Which paths a watch takes, and watches that come and go. Each test uses notices, and polling.

use std::io::ErrorKind;
use std::path::Path;

use uvtask::fs::EventKind::{self, Created, Modified, Removed};
use uvtask::fs::{WatchOptions, Watcher};
use uvtask::time::TimeoutExt;

use crate::kit::{Dir, err, is_portable, ok, outcome};
use crate::support::{eventually, isolated, ms, open_descriptors};

fn both_ways(body: impl Fn(&WatchOptions, Dir)) {
    body(&WatchOptions::new(), Dir::new());
    body(WatchOptions::new().poll_every(ms(2)), Dir::new());
}

#[track_caller]
fn assert_next(watcher: &Watcher, path: impl AsRef<Path>, kind: EventKind) {
    let event = ok(watcher.recv());
    assert_eq!((event.path.as_os_str(), event.kind), (path.as_ref().as_os_str(), kind));
}

/// A look may catch a write or a removal midway, and so give one more `Modified`.
#[track_caller]
fn assert_removed(watcher: &Watcher) {
    let mut kinds = std::iter::repeat_with(|| ok(watcher.recv()).kind);
    assert_eq!(kinds.find(|&kind| kind != Modified), Some(Removed));
}

fn grow(path: impl AsRef<Path>) {
    let mut file = std::fs::File::options().append(true).open(path).unwrap();
    std::io::Write::write_all(&mut file, b"x").unwrap();
}

#[test]
fn a_path_that_is_missing_or_empty_is_refused() {
    both_ways(|options, dir| {
        std::os::unix::fs::symlink("missing", dir.at("broken")).unwrap();
        for name in ["missing", "broken"] {
            assert_eq!(err(options.watch(dir.at(name))).kind(), ErrorKind::NotFound, "{name}");
        }
        assert_eq!(err(options.watch("")).kind(), ErrorKind::InvalidInput);
    });
}

#[test]
fn names_that_begin_alike_are_different_files() {
    both_ways(|options, dir| {
        let [shorter, watched, longer] = ["log", "log.1", "log.10"].map(|name| dir.file(name, ""));
        let watcher = ok(options.watch(&watched));
        [shorter, longer].iter().for_each(grow);
        assert!(outcome(watcher.recv().timeout(ms(20))).is_err());
        grow(&watched);
        assert_next(&watcher, watched, Modified);
    });
}

#[test]
fn a_bare_name_is_a_file_in_the_current_directory() {
    isolated(|| {
        both_ways(|options, dir| {
            std::env::set_current_dir(dir.path()).unwrap();
            dir.file("name", "");
            let watcher = ok(options.watch("name"));
            grow("name");
            assert_next(&watcher, "name", Modified);
        });
    });
}

#[test]
fn a_directory_is_reported_as_it_was_spelt_until_it_is_removed() {
    for spelling in ["w/", "w///", "w/.", "beside/../w", "beside//..//w//", "w/../w"] {
        both_ways(|options, dir| {
            ["w", "beside"].iter().for_each(|name| std::fs::create_dir(dir.at(name)).unwrap());
            let (given, entry) = (dir.at(spelling), dir.at("w/entry"));
            let watcher = ok(options.watch(&given));
            std::fs::create_dir(&entry).unwrap();
            assert_next(&watcher, given.join("entry"), Created);
            std::fs::remove_dir(&entry).unwrap();
            assert_next(&watcher, given.join("entry"), Removed);
            std::fs::remove_dir(dir.at("w")).unwrap();
            assert_next(&watcher, given, Removed);
        });
    }
}

#[test]
fn a_watch_that_is_dropped_with_events_waiting_takes_nothing_from_its_twin_or_successor() {
    both_ways(|options, dir| {
        let path = dir.file("file", "");
        let [dropped, twin] = [(); 2].map(|()| ok(options.watch(&path)));
        grow(&path);
        assert_next(&twin, &path, Modified);
        drop(dropped);
        grow(&path);
        assert_next(&twin, &path, Modified);
        let successor = ok(options.watch(&path));
        std::fs::remove_file(&path).unwrap();
        assert_removed(&twin);
        drop(twin);
        assert_removed(&successor);
    });
}

#[test]
fn watches_that_end_at_once_leave_nothing_and_the_next_one_works() {
    isolated(|| {
        both_ways(|options, dir| {
            let path = dir.file("file", "");
            let elsewhere = Dir::new();
            let _keeps_the_shared_descriptors_open = ok(options.watch(elsewhere.path()));
            uvtask::block_on(uvtask::time::sleep(ms(5)));
            let before = open_descriptors();
            for _ in 0..50 {
                drop(options.watch(&path));
                drop(ok(options.watch(&path)));
            }
            let watcher = ok(options.watch(&path));
            grow(&path);
            assert_next(&watcher, &path, Modified);
            drop(watcher);
            eventually("the descriptors are closed", || open_descriptors() <= before);
        });
    });
}

/// Watches of one directory share the kernel's queue, which may still hold notices for the older one.
#[test]
fn a_new_watch_hears_nothing_from_before_it_began() {
    let dir = Dir::new();
    let (busy, marker) = (["a", "b"].map(|name| dir.file(name, "")), dir.at("marker"));
    let _older = ok(uvtask::fs::watch(dir.path()));
    for _ in 0..if is_portable() { 1 } else { 100 } {
        busy.iter().cycle().take(20).for_each(grow);
        let watcher = ok(uvtask::fs::watch(dir.path()));
        std::fs::create_dir(&marker).unwrap();
        assert_next(&watcher, &marker, Created);
        std::fs::remove_dir(&marker).unwrap();
    }
}
