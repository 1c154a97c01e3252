//! Listing directories.

use std::collections::HashSet;
use std::io::ErrorKind;

use futures_lite::{StreamExt, future};
use uvtask::fs;

use crate::kit::{Dir, err, ok, outcome};
use crate::support::run;

/// Makes `count` entries, named by number. Links are much quicker to make than files.
fn filled(count: usize) -> Dir {
    let dir = Dir::new();
    for index in 0..count {
        match index % 10_000 {
            0 => drop(dir.file(index.to_string(), "")),
            past => {
                std::fs::hard_link(dir.at((index - past).to_string()), dir.at(index.to_string()))
                    .unwrap();
            }
        }
    }
    dir
}

#[test]
fn each_entry_comes_once_even_if_waits_are_dropped() {
    for count in [0, 1, 1023, 1024, 1025, 2048, 100_000] {
        let dir = filled(count);
        let mut entries = ok(fs::read_dir(dir.path()));
        let seen = run(async move {
            let mut seen = vec![0; count];
            loop {
                match future::poll_once(entries.next_entry()).await.map(Result::unwrap) {
                    Some(Some(entry)) => {
                        seen[entry.file_name().to_str().unwrap().parse::<usize>().unwrap()] += 1;
                    }
                    Some(None) => break,
                    None => uvtask::yield_now().await,
                }
            }
            assert!(entries.next_entry().await.unwrap().is_none());
            seen
        });
        assert!(seen.iter().all(|&times| times == 1), "{count} entries");
    }
}

#[test]
fn the_stream_gives_stds_paths() {
    let dir = filled(1500);
    let given = dir.at("./");
    let entries = ok(fs::read_dir(&given));
    assert_eq!(format!("{entries:?}"), format!("ReadDir({given:?})"));
    let ours: HashSet<_> = outcome(entries.map(|e| e.unwrap().path().into_os_string()).collect());
    let theirs = std::fs::read_dir(given).unwrap().map(|e| e.unwrap().path().into_os_string());
    assert_eq!(ours, theirs.collect());
}

#[test]
fn an_entry_outlives_its_listing_and_its_file() {
    let dir = filled(1);
    let entry = ok(ok(fs::read_dir(dir.path())).next_entry()).unwrap();
    std::fs::remove_file(entry.path()).unwrap();
    assert!(entry.file_type().is_file());
    assert_eq!(err(entry.metadata()).kind(), ErrorKind::NotFound);
}
