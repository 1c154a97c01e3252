//! The real primitives, at the paths by which they know each other.

#[path = "../../src/sync/agenda.rs"]
mod agenda;
#[path = "../../src/sync/barrier.rs"]
pub mod barrier;
#[path = "../../src/sync/broadcast/mod.rs"]
pub mod broadcast;
#[path = "../../src/sync/channel/mod.rs"]
#[allow(unused_imports, reason = "the models do not name all that it exports")]
pub mod channel;
#[path = "../../src/sync/error.rs"]
mod error;
#[path = "../../src/sync/line.rs"]
mod line;
#[path = "../../src/sync/locks.rs"]
pub mod locks;
#[path = "../../src/sync/monitor.rs"]
pub mod monitor;
#[path = "../../src/sync/notify.rs"]
pub mod notify;
#[path = "../../src/sync/permits.rs"]
mod permits;
#[path = "../../src/sync/semaphore.rs"]
pub mod semaphore;
#[path = "../../src/sync/stream_map.rs"]
pub mod stream_map;

use semaphore::{Semaphore, SemaphorePermit};

/// Stands in for a group's context, whose tree has models of its own.
pub struct Context;

impl Context {
    pub fn cancel(&self, _: crate::error::Reason) {}
}
