//! Finds hangs, from a plain thread. Each connection and each lane has a pulse of its own, so one that
//! is stuck cannot hide among ten thousand that are not.

use std::fmt::Debug;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use slab::Slab;

use crate::player::{complain, fail};

const PATIENCE: Duration = Duration::from_secs(60);
const PERIOD: Duration = Duration::from_secs(1);

static PULSES: Mutex<Slab<(String, Instant)>> = Mutex::new(Slab::new());

/// Must beat, or be dropped, within [`PATIENCE`].
pub(crate) struct Pulse(usize);

impl Pulse {
    pub(crate) fn new(what: impl Debug, number: u64) -> Self {
        Self(PULSES.lock().unwrap().insert((format!("{what:?} {number}"), Instant::now())))
    }

    pub(crate) fn beat(&self) {
        PULSES.lock().unwrap()[self.0].1 = Instant::now();
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        PULSES.lock().unwrap().remove(self.0);
    }
}

pub(crate) fn start() {
    thread::spawn(|| {
        let stuck = loop {
            thread::sleep(PERIOD);
            let stuck = find_stuck();
            if !stuck.is_empty() {
                break stuck;
            }
        };
        let verdict = format!("no progress for {PATIENCE:?}: {}", stuck.join(", "));
        complain(&verdict);
        // SAFETY: it takes no pointer. The signal ends the process if the dump hangs too.
        unsafe { libc::alarm(30) };
        complain(&uvtask::dump().to_string());
        // Lets the other process show its end of a stuck connection.
        thread::sleep(3 * PERIOD);
        fail(&verdict);
    });
}

/// The first few.
fn find_stuck() -> Vec<String> {
    let long_ago = Instant::now() - PATIENCE;
    let pulses = PULSES.lock().unwrap();
    let stuck = pulses.iter().filter(|(_, (_, beat))| *beat < long_ago);
    stuck.take(20).map(|(_, (name, _))| name.clone()).collect()
}
