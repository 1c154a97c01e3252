//! TCP and name lookups, through the public API. Everything stays on the loopback interface.

#[path = "../support/mod.rs"]
mod support;

mod fixtures;
mod resolver;

mod accepting;
mod adopting;
mod binding;
mod cancelling;
mod closing;
mod connecting;
mod copying;
mod ending;
mod executors;
mod exiting;
mod failing;
mod feeding;
mod guest;
mod lingering;
mod literals;
mod lookups;
mod memory;
mod names;
mod options;
mod rallies;
mod reading;
mod resting;
mod stress;
mod writing;
