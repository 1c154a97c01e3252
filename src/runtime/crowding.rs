//! How many cores other threads leave to the workers.
//!
//! Spreading short tasks over a core that something else is using costs more in switches than it
//! gains, so then one worker keeps them. Long tasks are spread regardless.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::crew;
use crate::sys;

static CORES_LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Whether one more of our threads could run without taking a core from another.
pub(super) fn has_free_core() -> bool {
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
}

impl Census {
    pub(super) fn new() -> Self {
        Self { cores: sys::process::online_cores(), samples: [0; 8] }
    }

    /// Asks the system only while the workers are `busy`, the one time that the answer matters.
    pub(super) fn take(&mut self, busy: bool) {
        let runnable = busy.then(sys::process::runnable_threads).flatten().unwrap_or(0);
        self.samples.rotate_right(1);
        self.samples[0] = runnable.saturating_sub(1 + crew::awake());
        // The third highest: one or two passers-by do not count, but a part-time neighbour does.
        let mut sorted = self.samples;
        sorted.sort_unstable();
        CORES_LEFT.store(self.cores.saturating_sub(sorted[5]).max(1), Relaxed);
    }

    pub(super) fn reset(&mut self) {
        self.samples = [0; 8];
        CORES_LEFT.store(usize::MAX, Relaxed);
    }
}
