//! How many cores other threads leave to the workers.
//!
//! Spreading short tasks over a core that something else is using costs more in switches than it
//! gains, so then one worker keeps them. The same goes for tasks that fight over one lock. Long
//! tasks are spread regardless.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::crew;
use crate::{lock, sys};

/// Workers that wait this long for locks in one tick, each, would do better with one fewer...
const CONTENDED: Duration = Duration::from_millis(1);

/// ...for this many ticks.
const TRUCE_TICKS: u32 = 32;

static CORES_LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Whether the limit is for contention, and so holds for all but very long polls.
static IS_TRUCE: AtomicBool = AtomicBool::new(false);

pub(super) fn is_truce() -> bool {
    IS_TRUCE.load(Relaxed)
}

/// Whether one more of our threads could run without taking a core from another.
pub(super) fn has_free_core() -> bool {
    // With none awake, one is about to be, or is polling.
    crew::awake().max(1) < CORES_LEFT.load(Relaxed)
}

/// Whether an idle thread can poll without taking a core from another.
pub(super) fn has_idle_core() -> bool {
    crew::awake() < CORES_LEFT.load(Relaxed)
}

/// Whether each awake worker has a core to itself.
pub(super) fn has_room_for_awake() -> bool {
    crew::awake() <= CORES_LEFT.load(Relaxed)
}

/// The backstop's recent counts of runnable threads that are not workers.
pub(super) struct Census {
    cores: usize,
    samples: [usize; 8],
    /// A limit on the workers, after they have got in each other's way, and the ticks that it has
    /// left.
    truce: Option<(usize, u32)>,
}

impl Census {
    pub(super) fn new() -> Self {
        Self { cores: sys::process::online_cores(), samples: [0; 8], truce: None }
    }

    /// Asks the system only while the workers are `busy`, the one time that the answer matters.
    pub(super) fn take(&mut self, busy: bool) {
        let runnable = busy.then(sys::process::runnable_threads).flatten().unwrap_or(0);
        self.samples.rotate_right(1);
        self.samples[0] = runnable.saturating_sub(1 + crew::awake());
        // The third highest: one or two passers-by do not count, but a part-time neighbour does.
        let mut sorted = self.samples;
        sorted.sort_unstable();
        let awake = crew::awake();
        if lock::take_contention() >= CONTENDED * awake as u32 && awake > 1 {
            self.truce = Some((awake - 1, TRUCE_TICKS));
        }
        self.truce = self.truce.and_then(|(limit, ticks)| Some((limit, ticks.checked_sub(1)?)));
        IS_TRUCE.store(self.truce.is_some(), Relaxed);
        let limit = self.truce.map_or(usize::MAX, |(limit, _)| limit);
        CORES_LEFT.store(self.cores.saturating_sub(sorted[5]).clamp(1, limit), Relaxed);
    }

    pub(super) fn reset(&mut self) {
        (self.samples, self.truce) = ([0; 8], None);
        IS_TRUCE.store(false, Relaxed);
        CORES_LEFT.store(usize::MAX, Relaxed);
    }
}
