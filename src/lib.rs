//! Async I/O on libuv: typed promises and tasks over one event loop, with no set-up.
//!
//! ```no_run
//! use uvtask::net::TcpListener;
//!
//! fn main() -> std::io::Result<()> {
//!     uvtask::block_on(async {
//!         let listener = TcpListener::bind("127.0.0.1:7000").await?;
//!         loop {
//!             let (stream, _peer) = listener.accept().await?;
//!             uvtask::background(async move {
//!                 while let Some(bytes) = stream.recv().await? {
//!                     stream.send(bytes).await?;
//!                 }
//!                 std::io::Result::Ok(())
//!             });
//!         }
//!     })
//! }
//! ```
//!
//! Every call works from any thread and under any executor. There are two kinds of operation:
//!
//! - A **request** (connect, send, a lookup, a file call) starts at once and returns a [`Task`],
//!   which can be awaited, waited for on any thread, or chained.
//! - A **wait** (accept, recv, tick) is a plain future that takes nothing until it completes, so it
//!   can be dropped at any time, as [`select!`] or a [timeout](time::TimeoutExt) does.
//!
//! Handles are `Send`, `Sync` and `Clone`, their methods take `&self`, and the last clone closes
//! them. Errors are [`std::io::Error`]s, and [`error_name`] gives libuv's name for one.
#![deny(unsafe_code)]

// The layers, from the top. Each imports only from those after it.
#[cfg(feature = "capi")]
mod capi;

pub mod callback;

#[cfg(feature = "http")]
pub mod http;

pub mod compat;

mod diagnostics;

pub mod process;

pub mod fs;

pub mod net;

pub mod system;

pub mod io;

pub mod signal;

mod group;

mod combine;

pub mod sync;

pub mod time;

mod task;

mod runtime;

mod uv;

mod sys;

mod atomic;
mod config;
mod error;
mod fork;
mod hook;
mod lock;
mod next;
mod promise;
mod registry;
mod waiters;

#[cfg(test)]
mod tests;

pub use bytes::Bytes;

#[doc(hidden)]
pub use combine::arms as __select;
pub use combine::{
    Select, concurrently, concurrently_all, map_concurrent, race, race_all, try_concurrently,
    try_concurrently_all, try_map_concurrent, try_race, try_race_all, wait_any,
};
pub use config::Config;
pub use diagnostics::{Dump, Metrics, TaskInfo, dump, metrics};
pub use error::{Cancelled, Dropped, Stopped, TimedOut};
pub use group::{ChildOutput, Scope, ScopedTask, TaskSet, scope};
pub use hook::{Unhandled, set_error_hook};
pub use io::outgoing::drain;
pub use registry::HandleInfo;
pub use runtime::block_on;
pub use runtime::job::is_cancelled;
pub use task::{
    BackgroundOutput, Priority, Promise, Shared, Task, background, spawn, spawn_blocking,
    spawn_local, spawn_with, yield_now,
};
pub use uv::error_name;

/// The extension traits: `use uvtask::prelude::*`.
pub mod prelude {
    pub use crate::time::TimeoutExt;
}

/// Has rustdoc test the examples in the README and the docs.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/tasks.md")]
#[doc = include_str!("../docs/combining.md")]
#[doc = include_str!("../docs/sync.md")]
#[doc = include_str!("../docs/tcp.md")]
#[doc = include_str!("../docs/udp.md")]
#[doc = include_str!("../docs/pipes.md")]
#[doc = include_str!("../docs/processes.md")]
#[doc = include_str!("../docs/files.md")]
#[doc = include_str!("../docs/from-node.md")]
#[doc = include_str!("../docs/signals.md")]
#[doc = include_str!("../docs/system.md")]
#[doc = include_str!("../docs/debugging.md")]
#[cfg_attr(feature = "http", doc = include_str!("../docs/ecosystem.md"))]
#[cfg_attr(feature = "http", doc = include_str!("../docs/http.md"))]
struct Manual;
