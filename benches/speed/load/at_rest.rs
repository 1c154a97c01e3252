//! What a server costs when it has little or nothing to do.

use std::time::{Duration, Instant};
use std::{io, thread};

use super::Server;
use super::client::{Exchange, Requester};
use crate::os::{self, ContextSwitches};
use crate::sample::Sample;
use crate::window::{Meter, Timing};

/// Time for the server's threads to finish starting up and go to sleep.
const SETTLING: Duration = Duration::from_millis(300);
const IDLE: Duration = Duration::from_secs(1);
/// Opened before the baseline, so that what a server sets up once is not charged to connections.
const FIRST_CONNECTIONS: usize = 64;

pub(super) fn paced(server: &Server, per_second: u32, timing: Timing) -> io::Result<Sample> {
    let mut requester = Requester::new(Exchange::Echo);
    let mut client = requester.connect(server, 1)?;
    let mut window = server.window(timing)?;
    let mut due = Instant::now();
    while window.is_open() {
        requester.round_trip(&mut client)?;
        window.count(1);
        // Catching up after a delay would make a burst, which is cheaper to serve.
        due = (due + Duration::from_secs(1) / per_second).max(Instant::now());
        thread::sleep(due.saturating_duration_since(Instant::now()));
    }
    Ok(window.finish())
}

/// The reading is the number of context switches, and the operation is the idle second.
pub(super) fn idle(server: &Server) -> io::Result<Sample> {
    let _client = Requester::new(Exchange::Echo).connect(server, 1)?;
    thread::sleep(SETTLING);
    let before = ContextSwitches::of_process(server.pid)?;
    let meter = Meter::of_server(server.pid)?;
    thread::sleep(IDLE);
    let switches = ContextSwitches::of_process(server.pid)?.since(&before);
    Ok(meter.sample(1.0, switches as f64))
}

/// The reading is the growth in resident bytes for each connection.
pub(super) fn hold(server: &Server, connections: usize) -> io::Result<Sample> {
    let mut requester = Requester::new(Exchange::Echo);
    let _first = requester.connect(server, FIRST_CONNECTIONS)?;
    let before = os::resident_bytes(server.pid)? as f64;
    let meter = Meter::of_server(server.pid)?;
    let _held = requester.connect(server, connections)?;
    let growth = os::resident_bytes(server.pid)? as f64 - before;
    Ok(meter.sample(connections as f64, growth / connections as f64))
}
