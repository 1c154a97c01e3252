//! Other executors and other crates' traits. Everything stays on the loopback interface.
#![cfg(feature = "http")]

#[macro_use]
#[path = "../support/bounds.rs"]
mod bounds;
#[allow(dead_code)]
#[path = "../net/fixtures.rs"]
mod fixtures;
#[path = "../support/mod.rs"]
mod support;

#[macro_use]
mod kit;

mod executors;
mod files;
mod guests;
mod hyper_runtime;
mod sockets;
mod streams;
mod transfers;
