//! Which ready task runs first. One worker and no spares make the order certain.

use std::sync::mpsc::{self, Sender};

use uvtask::{Priority, Promise, Task, spawn, spawn_with, yield_now};

use crate::kit::*;

#[derive(Clone)]
struct Log(Sender<&'static str>);

impl Log {
    fn note(&self, name: &'static str) {
        self.0.send(name).unwrap();
    }

    /// Starts a task at `level` that notes `name`.
    fn start(&self, level: u8, name: &'static str) {
        let log = self.clone();
        spawn_with(Priority::new(level), async move { log.note(name) }).detach();
    }
}

/// Runs `scene` as a task of the default priority, and asserts the order of what gets noted.
fn assert_order<F>(expected: &[&str], scene: impl FnOnce(Log) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    configured(single_file(), || {
        let (sender, notes) = mpsc::channel();
        spawn(scene(Log(sender))).wait();
        assert_eq!(notes.iter().collect::<Vec<_>>(), expected);
    });
}

#[test]
fn priorities_are_ordered_by_level() {
    assert_eq!([Priority::default(), Priority::new(0)], [Priority::DEFAULT; 2]);
    assert_eq!(Priority::new(8), Priority::MAX);
    assert!((0..8).all(|level| Priority::new(level) < Priority::new(level + 1)));
    assert!(Priority::MAX < Priority::DEDICATED);
}

#[test]
fn a_level_above_eight_panics_with_the_range() {
    assert!(panic_of(|| Priority::new(9)).contains("from 0 to 8"));
}

#[test]
fn the_highest_level_runs_first_and_nothing_is_preempted() {
    const LEVELS: [&str; 9] = ["0", "1", "2", "3", "4", "5", "6", "7", "8"];
    assert_order(&["scene", "8", "7", "6", "5", "4", "3", "2", "1", "0"], |log| async move {
        for level in [3, 0, 8, 1, 6, 4, 7, 2, 5] {
            log.start(level, LEVELS[usize::from(level)]);
        }
        log.note("scene");
    });
}

#[test]
fn within_a_level_the_oldest_runs_first() {
    assert_order(&["4a", "4b", "4c", "0a", "0b"], |log| async move {
        for (level, name) in [(0, "0a"), (4, "4a"), (4, "4b"), (0, "0b"), (4, "4c")] {
            log.start(level, name);
        }
    });
}

#[test]
fn priority_holds_after_an_await() {
    assert_order(&["high", "middle", "low"], |log| async move {
        let (promise, go) = Promise::<()>::new();
        let go = go.shared();
        for (level, name) in [(1, "low"), (7, "high")] {
            let (log, go) = (log.clone(), go.clone());
            spawn_with(Priority::new(level), async move { go.await.map(|()| log.note(name)) })
                .detach();
        }
        yield_now().await;
        log.start(4, "middle");
        promise.resolve(()).unwrap();
    });
}

#[test]
fn a_level_that_is_always_ready_starves_those_below() {
    assert_order(&["high", "lower", "lowest"], |log| async move {
        log.start(0, "lowest");
        log.start(1, "lower");
        let busy = async move {
            for _ in 0..1000 {
                yield_now().await;
            }
            log.note("high");
        };
        spawn_with(Priority::new(2), busy).detach();
    });
}

#[test]
fn priority_holds_through_map_and_then() {
    assert_order(&["higher", "chain", "lower"], |log| async move {
        let theirs = log.clone();
        log.start(4, "lower");
        spawn_with(Priority::new(5), async {})
            .then(|()| yield_now())
            .map(move |()| theirs.start(6, "higher"))
            .map(move |()| log.note("chain"))
            .detach();
    });
}

#[test]
fn the_map_of_a_finished_task_has_its_priority() {
    assert_order(&["map", "lower"], |log| async move {
        let finished: Task<()> = spawn_with(Priority::new(5), async {});
        yield_now().await;
        assert!(finished.is_finished());
        log.start(4, "lower");
        finished.map(move |()| log.note("map")).detach();
    });
}

#[test]
fn a_task_does_not_pass_its_priority_on() {
    assert_order(&["level 1", "child"], |log| async move {
        let parent = async move {
            let theirs = log.clone();
            spawn(async move { theirs.note("child") }).detach();
            log.start(1, "level 1");
        };
        spawn_with(Priority::MAX, parent).await;
    });
}
