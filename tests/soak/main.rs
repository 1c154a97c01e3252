//! Connections, timers, signals and children all at once, for long enough to show a slow leak or a rare hang.
//!
//! The test conducts two processes, a server and its clients, so that each needs one descriptor for
//! a connection. Everything stays on the loopback interface.

#[path = "../support/mod.rs"]
mod support;

// Running it.
mod conductor;
mod limits;
mod network;
mod player;

// The load.
mod children;
mod churn;
mod long_lived;
mod resets;
mod signals;
mod slow_readers;
mod timers;

// The checks.
mod leftovers;
mod memory;
mod pattern;
mod tally;
mod watchdog;
mod wire;

use std::env;
use std::time::Duration;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Size {
    length: Duration,
    long_lived: usize,
    /// The longest that a long-lived connection is silent.
    silence: Duration,
    /// How much more a process may hold late in the run than early.
    heap_slack: usize,
    resident_slack: usize,
}

#[test]
#[ignore = "takes ten minutes: make soak"]
fn ten_minutes() {
    let seconds = env::var_os("UVTASK_SOAK_SECONDS").map_or(600, |text| {
        let seconds = text.to_str().and_then(|text| text.parse().ok());
        seconds.filter(|seconds| *seconds >= 30).expect("UVTASK_SOAK_SECONDS must be 30 or more")
    });
    soak(Size {
        length: Duration::from_secs(seconds),
        long_lived: 10_000,
        silence: Duration::from_secs(8),
        heap_slack: MIB,
        resident_slack: 8 * MIB,
    });
}

#[test]
fn a_short_soak_loses_nothing_and_leaves_nothing() {
    soak(Size {
        length: Duration::from_secs(3),
        long_lived: 300,
        silence: Duration::from_millis(500),
        // So few samples may all catch the buffers full.
        heap_slack: 8 * MIB,
        resident_slack: 32 * MIB,
    });
}

fn soak(size: Size) {
    if support::is_child() { player::play(size) } else { conductor::conduct(size) }
}
