//! Node-style callbacks, tested through the public API.

#[path = "../support/mod.rs"]
mod support;

mod bridges;
mod failures;
mod freeing;
mod hosts;
mod kit;
mod load;
mod reentry;
mod streams;
mod threads;
