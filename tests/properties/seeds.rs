//! Which seeds run, and what is checked around each.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{env, thread};

use fastrand::Rng;

use crate::leaks::{Holdings, SIZE_CLASSES, live_bytes_by_size};
use crate::ledger::QUEUE_LIMIT;
use crate::support::watched;

const DEFAULT_SEEDS: u64 = 16;

const SEEDS_IN_A_ROUND: u64 = 4;

/// Caches have stopped growing long before this.
const MOST_ROUNDS: usize = 60;

type Property = fn(&mut Rng);

/// Failures that had no caller. No conversation should cause one.
static UNHANDLED: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub(crate) fn check_each(property: Property) {
    let _alone = alone();
    let setting = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    match (setting("UVTASK_SEED"), setting("UVTASK_SEEDS")) {
        (Some(seed), times) => (0..times.unwrap_or(1)).for_each(|_| check(seed, property)),
        (None, count) => (0..count.unwrap_or(DEFAULT_SEEDS)).for_each(|seed| check(seed, property)),
    }
}

/// Repeats the same seeds. Caches fill up in the first rounds, but a leak grows in every one.
pub(crate) fn check_heap(property: Property) {
    let _alone = alone();
    let round = || {
        (0..SEEDS_IN_A_ROUND).for_each(|seed| check(seed, property));
        live_bytes_by_size()
    };
    let mut growing: Vec<usize> = (0..SIZE_CLASSES).collect();
    let mut before = round();
    for _ in 0..MOST_ROUNDS {
        let after = round();
        growing.retain(|&class| after[class] > before[class]);
        if growing.is_empty() {
            return;
        }
        before = after;
    }
    panic!("blocks of these size classes grew in every round: {growing:?}");
}

/// What is counted belongs to the whole process.
fn alone() -> MutexGuard<'static, ()> {
    static SET_UP: Once = Once::new();
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    SET_UP.call_once(|| {
        uvtask::Config::new().send_queue_limit(QUEUE_LIMIT).apply().unwrap();
        uvtask::set_error_hook(|failure| UNHANDLED.lock().unwrap().push(failure.to_string()));
    });
    turn
}

fn check(seed: u64, property: Property) {
    let _culprit = Culprit(seed);
    let before = Holdings::at_rest();
    watched(move || property(&mut Rng::with_seed(seed)));
    before.wait_until_restored();
    let unhandled = std::mem::take(&mut *UNHANDLED.lock().unwrap());
    assert!(unhandled.is_empty(), "the error hook heard of {unhandled:?}");
}

struct Culprit(u64);

impl Drop for Culprit {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}\nreplay with UVTASK_SEED={}", uvtask::dump(), self.0);
        }
    }
}
