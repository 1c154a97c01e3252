//! Channels, locks and signalling, tested through the public API.

#[allow(dead_code)]
#[path = "../runtime/kit.rs"]
mod kit;
#[path = "../support/mod.rs"]
mod support;

mod broadcast;
mod broadcast_model;
mod channel;
mod channel_model;
mod foreign_code;
mod locks;
mod probe;
mod scale;
mod signalling;
mod stream_map;
mod stress;
mod traits;
