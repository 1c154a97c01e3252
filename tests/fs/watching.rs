//! Watching, by notices and by polling.
//!
//! Changes are written as commands, and events as `+created`, `~modified` and `-removed`. Each step
//! shows that the one before gave no further event.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_lite::StreamExt;
use uvtask::fs::{self, EventKind, Permissions, WatchOptions, Watcher};
use uvtask::prelude::*;
use uvtask::spawn_blocking;

use crate::kit::{Dir, err, hold_thread, is_portable, ok, outcome, unprivileged, with_one_thread};
use crate::support::{eventually, isolated, ms};

fn apply(base: &Path, commands: &str) {
    for command in commands.split(';') {
        let at = |name: &str| base.join(name);
        match command.split_whitespace().collect::<Vec<_>>()[..] {
            ["mkdir", path] => std::fs::create_dir_all(at(path)),
            ["touch", path] => std::fs::File::create_new(at(path)).map(drop),
            ["append", path] => {
                std::fs::File::options().append(true).open(at(path)).unwrap().write_all(b"x")
            }
            ["chmod", mode, path] => {
                let mode = u32::from_str_radix(mode, 8).unwrap();
                std::fs::set_permissions(at(path), Permissions::from_mode(mode))
            }
            ["save", path] => std::fs::write(at("draft"), "saved")
                .and_then(|()| std::fs::rename(at("draft"), at(path))),
            ["ln", target, path] => {
                symlink(target, at("draft")).and_then(|()| std::fs::rename(at("draft"), at(path)))
            }
            ["mv", from, to] => std::fs::rename(at(from), at(to)),
            ["rm", path] => std::fs::remove_file(at(path)),
            ["rm", "-r", path] => std::fs::remove_dir_all(at(path)),
            _ => panic!("no such command: {command}"),
        }
        .expect(command);
    }
}

struct Rig {
    dir: Dir,
    watcher: Watcher,
    is_polled: bool,
}

impl Rig {
    fn new(setup: &str, path: &str, options: &WatchOptions, is_polled: bool) -> Self {
        let dir = Dir::new();
        apply(dir.path(), setup);
        Self { watcher: ok(options.watch(dir.at(path))), dir, is_polled }
    }

    fn change(&self, commands: &str) {
        let (base, commands) = (self.dir.path().to_owned(), commands.to_owned());
        let change = move || apply(&base, &commands);
        // On the pool's only thread, so that no look sees half of it.
        if self.is_polled { spawn_blocking(change).wait() } else { change() }
    }

    #[track_caller]
    fn next(&self) -> String {
        let event = ok(self.watcher.recv());
        let sign = match event.kind {
            EventKind::Created => '+',
            EventKind::Modified => '~',
            EventKind::Removed => '-',
            _ => '!',
        };
        format!("{sign}{}", event.path.strip_prefix(self.dir.path()).unwrap().display())
    }

    #[track_caller]
    fn next_but(&self, ignored: &str) -> String {
        std::iter::repeat_with(|| self.next()).find(|event| event != ignored).unwrap()
    }

    #[track_caller]
    fn expect(&self, steps: &[(&str, &str)]) {
        for (commands, expected) in steps {
            self.change(commands);
            for event in expected.split_whitespace() {
                assert_eq!(self.next(), event, "after {commands}; polled: {}", self.is_polled);
            }
        }
    }

    /// For a watch of `w` in which an entry may be reported as created twice.
    #[track_caller]
    fn expect_each_once(&self, commands: &str, expected: &str) {
        // It is named to come last among the differences of one look.
        self.change(&format!("{commands}; mkdir w/zz"));
        let mut seen = HashSet::new();
        let events = std::iter::repeat_with(|| self.next()).take_while(|event| event != "+w/zz");
        let events: Vec<_> =
            events.filter(|event| !event.starts_with('+') || seen.insert(event.clone())).collect();
        assert_eq!(events.join(" "), expected, "after {commands}; polled: {}", self.is_polled);
        self.expect(&[("rm -r w/zz", "-w/zz")]);
    }
}

/// Runs `body` on a watch of `path` of the default kind, and on one that polls.
fn both_ways(setup: &str, path: &str, is_recursive: bool, body: impl Fn(Rig)) {
    with_one_thread(|| {
        let mut options = WatchOptions::new();
        body(Rig::new(setup, path, options.recursive(is_recursive), is_portable()));
        body(Rig::new(setup, path, options.poll_every(ms(2)), true));
    });
}

fn script(setup: &str, path: &str, steps: &[(&str, &str)]) {
    both_ways(setup, path, false, |rig| rig.expect(steps));
}

#[test]
fn a_file_is_followed_through_removal_and_its_siblings_are_not() {
    let steps = [
        ("append f", "~f"),
        ("touch g; append g; rm f", "-f"),
        ("touch f", "+f"),
        ("chmod 700 f", "~f"),
        ("mv f away", "-f"),
        ("append away; mv g f", "+f"),
        ("append f", "~f"),
        ("rm f", "-f"),
    ];
    script("touch f", "f", &steps);
}

#[test]
fn three_saves_by_rename_are_three_events() {
    both_ways("touch f", "f", false, |rig| {
        rig.expect(&[("save f", "~f"), ("save f", "~f"), ("save f", "~f"), ("rm f", "-f")]);
    });
}

#[test]
fn a_directory_reports_its_entries_and_nothing_deeper() {
    let steps = [
        ("touch w/a", "+w/a"),
        ("append w/a", "~w/a"),
        ("touch w/sub/deep; touch beside; mv w/a w/b", "-w/a +w/b"),
        ("mv w/b out", "-w/b"),
        ("mv out w/c", "+w/c"),
        ("chmod 711 w", "~w"),
        ("chmod 711 w/sub", "~w/sub"),
        ("rm -r w/sub", "-w/sub"),
        ("rm -r w", "-w/c -w"),
        ("mkdir w", "+w"),
        ("touch w/d", "+w/d"),
        ("rm w/d", "-w/d"),
        ("mv w old", "-w"),
        ("touch old/e; touch w", "+w"),
        ("append w", "~w"),
        ("rm w", "-w"),
    ];
    script("mkdir w/sub", "w", &steps);
}

#[test]
fn a_link_is_followed_to_its_present_target() {
    let steps = [
        ("append a/f", "~link"),
        ("save a/f", "~link"),
        ("rm a/f", "-link"),
        ("touch a/f", "+link"),
        ("ln b/f link", "~link"),
        ("append a/f; rm b/f", "-link"),
        ("touch b/f", "+link"),
        ("append b/f", "~link"),
        ("rm link", "-link"),
        ("append b/f; ln a/f link", "+link"),
    ];
    script("mkdir a; mkdir b; touch a/f; touch b/f; ln a/f link", "link", &steps);
}

#[test]
fn a_link_to_a_directory_is_followed_too() {
    let steps = [
        ("touch a/x", "+link/x"),
        ("rm a/x", "-link/x"),
        ("ln b link", "~link"),
        ("touch a/y; touch b/z", "+link/z"),
    ];
    script("mkdir a; mkdir b; ln a link", "link", &steps);
}

/// The way that Kubernetes updates mounted settings.
#[test]
fn a_link_on_the_way_to_the_target_may_be_retargeted() {
    let setup = "mkdir v1; mkdir v2; touch v1/f; touch v2/f; ln v1 data; ln data/f link";
    let steps = [("ln v2 data", "~link"), ("rm -r v1; rm v2/f", "-link"), ("touch v2/f", "+link")];
    script(setup, "link", &steps);
}

#[test]
fn a_recursive_watch_covers_directories_as_they_are_made() {
    both_ways("mkdir w/old/deep; mkdir out; ln ../out w/link", "w", true, |rig| {
        rig.expect(&[("touch out/x; touch w/old/deep/f", "+w/old/deep/f")]);
        // Repeated, since the file races with the watch of its directory.
        for _ in 0..if rig.is_polled { 1 } else { 50 } {
            rig.expect_each_once(
                "mkdir w/a/b/c; touch w/a/b/c/f",
                "+w/a +w/a/b +w/a/b/c +w/a/b/c/f",
            );
            rig.expect_each_once("append w/a/b/c/f", "~w/a/b/c/f");
            rig.expect_each_once("rm -r w/a", "-w/a/b/c/f -w/a/b/c -w/a/b -w/a");
        }
    });
}

#[test]
fn a_recursive_watch_follows_directories_that_move() {
    both_ways("mkdir w/a/b; mkdir out/sub", "w", true, |rig| {
        let either = |notices, polling| if rig.is_polled { polling } else { notices };
        let renamed = either("-w/a +w/c +w/c/b", "-w/a/b -w/a +w/c +w/c/b");
        rig.expect_each_once("mv w/a w/c", renamed);
        rig.expect_each_once("touch w/c/b/f", "+w/c/b/f");
        rig.expect_each_once("mv out w/in", "+w/in +w/in/sub");
        rig.expect_each_once("touch w/in/sub/g", "+w/in/sub/g");
        rig.expect_each_once("mv w/c gone", either("-w/c", "-w/c/b/f -w/c/b -w/c"));
        rig.expect_each_once("append gone/b/f; touch gone/h", "");
    });
}

#[test]
fn a_recursive_watch_covers_its_path_when_that_comes_back() {
    both_ways("mkdir w/a", "w", true, |rig| {
        rig.expect(&[("rm -r w", "-w/a -w"), ("mkdir w", "+w")]);
        rig.expect_each_once("mkdir w/a; touch w/a/f", "+w/a +w/a/f");
        rig.expect(&[("mv w old", if rig.is_polled { "-w/a/f -w/a -w" } else { "-w" })]);
        rig.expect(&[("mv old w", "+w +w/a +w/a/f"), ("append w/a/f", "~w/a/f")]);
    });
}

#[test]
fn a_recursive_watch_passes_over_what_may_not_be_read() {
    unprivileged(|| {
        let setup = "mkdir w/closed; mkdir w/open; chmod 0 w/closed";
        let rig = Rig::new(setup, "w", WatchOptions::new().recursive(true), false);
        rig.expect(&[("mkdir w/open/d", "+w/open/d")]);
        assert_eq!(err(fs::watch(rig.dir.at("w/closed"))).kind(), ErrorKind::PermissionDenied);
        rig.change("chmod 700 w/closed");
    });
}

#[test]
fn relative_paths_are_reported_as_given_and_stay_where_they_were() {
    isolated(|| {
        for options in [&WatchOptions::new(), WatchOptions::new().poll_every(ms(2))] {
            let (dir, name) = (Dir::new(), OsStr::from_bytes(b"\xff\xc5\xbc"));
            apply(dir.path(), "mkdir w/sub");
            let places = [("", "w"), ("", "./w/"), ("w", "."), ("w/sub", ".."), ("w", "../w")];
            let watchers = places.map(|(from, given)| {
                std::env::set_current_dir(dir.at(from)).unwrap();
                (Path::new(given), ok(options.watch(given)))
            });
            std::env::set_current_dir("/").unwrap();
            std::fs::create_dir(dir.at("w").join(name)).unwrap();
            for (given, watcher) in watchers {
                let event = ok(watcher.recv());
                assert_eq!((event.path, event.kind), (given.join(name), EventKind::Created));
            }
        }
    });
}

#[test]
fn the_parent_may_go_and_come_back() {
    both_ways("mkdir p; touch p/f", "p/f", false, |rig| {
        for leave in ["rm -r p", "mv p q", "rm p/f; rm -r p"] {
            rig.expect(&[(leave, "-p/f"), ("mkdir p; touch p/f", "+p/f")]);
            rig.change("rm p/f");
            // The file may have been both found in its new directory and announced by it.
            assert_eq!(rig.next_but("~p/f"), "-p/f");
            rig.expect(&[("touch p/f", "+p/f")]);
        }
    });
}

/// The kernel's notice of a removed directory waits until nothing has it open, as a shell may.
#[test]
fn a_parent_that_is_in_use_may_go_and_come_back() {
    both_ways("mkdir p; touch p/f", "p/f", false, |rig| {
        let _in_use = std::fs::File::open(rig.dir.at("p")).unwrap();
        rig.expect(&[("rm p/f", "-p/f"), ("rm -r p; mkdir p; touch p/f", "+p/f")]);
    });
}

#[test]
fn a_parent_that_is_replaced_before_the_watch_looks_is_not_left_as_removed() {
    both_ways("mkdir p; touch p/f", "p/f", false, |rig| {
        // Together they make the notice of the directory's removal come late.
        let (in_use, held) = (std::fs::File::open(rig.dir.at("p")).unwrap(), hold_thread());
        apply(rig.dir.path(), "rm -r p; mkdir p; save p/f");
        drop(held);
        let first = rig.next();
        drop(in_use);
        let last = if first == "-p/f" { rig.next() } else { first };
        assert!(["+p/f", "~p/f"].contains(&last.as_str()), "{last}");
    });
}

#[test]
fn notices_end_when_the_path_goes_from_a_parent_that_may_not_be_read() {
    unprivileged(|| {
        let rig = Rig::new("mkdir p/w; chmod 300 p", "p/w", &WatchOptions::new(), false);
        rig.expect(&[("mkdir p/w/a", "+p/w/a"), ("rm -r p/w/a", "-p/w/a")]);
        if is_portable() {
            rig.expect(&[("rm -r p/w", "-p/w"), ("mkdir p/w", "+p/w")]);
        } else {
            rig.change("rm -r p/w");
            let last: Vec<_> = outcome(rig.watcher.clone().collect());
            assert!(last.iter().flatten().map(|event| event.kind).eq([EventKind::Removed]));
            assert!(last.iter().any(Result::is_err), "{last:?}");
            assert_eq!(err(rig.watcher.recv()).kind(), ErrorKind::NotConnected);
        }
        rig.change("chmod 700 p");
    });
}

#[test]
fn a_flood_is_reported_as_an_overflow_and_the_watch_goes_on() {
    both_ways("mkdir w; touch w/a; touch w/b", "w", true, |rig| {
        if rig.is_polled {
            // More than its queue holds, of which polling loses none.
            let names = || (100..400).map(|number| format!("w/c{number}"));
            rig.change(&names().map(|name| format!("touch {name}")).collect::<Vec<_>>().join(";"));
            return names().for_each(|name| assert_eq!(rig.next(), format!("+{name}")));
        }
        // Two files, since the kernel merges a notice with an equal one before it.
        let files = ["w/a", "w/b"].map(|name| std::fs::File::create(rig.dir.at(name)).unwrap());
        files.iter().cycle().take(50_000).for_each(|mut file| file.write_all(b"x").unwrap());
        rig.change("mkdir w/unseen");
        let mut overflows = 0;
        loop {
            match rig.next().as_str() {
                "~w/a" | "~w/b" | "+w/unseen" => {}
                "!w" => {
                    // If this one is lost as well, another overflow must say so.
                    overflows += 1;
                    rig.change(&format!("touch w/unseen/{overflows}"));
                }
                event => break assert!(event.starts_with("+w/unseen/"), "{event}"),
            }
        }
    });
}

#[test]
fn three_hundred_watchers_each_hear_their_own() {
    for options in [&WatchOptions::new(), WatchOptions::new().poll_every(ms(50))] {
        let dir = Dir::new();
        // Each directory has two.
        let paths: Vec<PathBuf> = (0..300).map(|index| dir.at((index / 2).to_string())).collect();
        paths.iter().for_each(|path| std::fs::create_dir_all(path).unwrap());
        let watchers: Vec<_> = paths.iter().map(|path| ok(options.watch(path))).collect();
        paths.iter().for_each(|path| std::fs::create_dir_all(path.join("new")).unwrap());
        for (path, watcher) in paths.iter().zip(watchers) {
            let event = ok(watcher.recv());
            assert_eq!((event.path, event.kind), (path.join("new"), EventKind::Created));
        }
    }
}

#[test]
fn clones_share_the_events_and_a_dropped_wait_loses_none() {
    both_ways("mkdir w", "w", false, |rig| {
        let mut clone = rig.watcher.clone();
        assert!(outcome(rig.watcher.recv().timeout(ms(5))).is_err());
        rig.change("touch w/a; touch w/b; touch w/c");
        assert_eq!(outcome(clone.next()).unwrap().unwrap().path, rig.dir.at("w/a"));
        assert_eq!(rig.next(), "+w/b");
        drop(rig.watcher);
        assert_eq!(ok(clone.recv()).path, rig.dir.at("w/c"));
    });
}

fn kernel_watches() -> usize {
    let descriptors = std::fs::read_dir("/proc/self/fdinfo").unwrap().flatten();
    let texts = descriptors.filter_map(|entry| std::fs::read_to_string(entry.path()).ok());
    texts.map(|text| text.matches("inotify wd:").count()).sum()
}

#[test]
fn the_kernels_watches_go_with_their_last_user() {
    both_ways("mkdir w/a/b; mkdir w/c", "w", true, |rig| {
        let comes_to = |count: usize| {
            let count = if rig.is_polled { 0 } else { count };
            eventually(&format!("{count} watches"), || kernel_watches() == count);
        };
        // The rest are for directories above.
        let above = kernel_watches().saturating_sub(4);
        assert_eq!(above == 0, rig.is_polled);
        let other = (!rig.is_polled).then(|| ok(fs::watch(rig.dir.at("w/c"))));
        comes_to(above + 4);
        rig.change("mv w/a out");
        comes_to(above + 2);
        drop(rig.watcher);
        comes_to(above + 1);
        apply(rig.dir.path(), "touch w/c/f");
        if let Some(other) = other {
            assert_eq!(ok(other.recv()).path, rig.dir.at("w/c/f"));
        }
        comes_to(0);
    });
}

#[test]
fn a_period_of_zero_is_refused() {
    let error = err(WatchOptions::new().poll_every(Duration::ZERO).watch(Dir::new().path()));
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}
