//! Unix sockets, pipes, FIFOs, `Poll` and `File::send_to`, through the public API.
//!
//! Some tests start processes, and each of those holds every test's descriptors until its `exec`. So
//! no test expects the other end to notice a close at once.

#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code)]
#[path = "../net/fixtures.rs"]
mod fixtures;
mod kit;

mod adopting;
mod dumping;
mod duplicates;
mod fifos;
mod handles;
mod options;
mod pieces;
mod polling;
mod sendfile;
mod sharing;
mod sockets;
mod streams;
mod unconnected;
