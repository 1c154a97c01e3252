//! The locked loop, and safe owners of libuv's handles and requests.
//!
//! The rules that the `unsafe` here relies on:
//!
//! 1. libuv is called only with the loop's lock held, which a [`Held`] proves. The exceptions
//!    are `uv_async_send`, `uv_metrics_idle_time`, and calls that use no loop.
//! 2. Jobs run in the order in which they were submitted, and never inside `uv_run`.
//! 3. A handle's owner submits its close last, so every other job finds the handle alive.
//! 4. Handles and requests stay at one address until their last callback frees them.
//! 5. Nothing under the lock runs user code or unwinds: wakers and destructors are deferred.
#![allow(unsafe_code)]

mod cpu_files;
pub(crate) mod dns;
mod error;
mod event_loop;
pub(crate) mod fs;
mod handle;
mod held;
mod loop_lock;
mod poll;
mod request;
mod signal;
mod stream;
pub(crate) mod system;
mod timer;
#[cfg(test)]
pub(crate) mod trace;
mod udp;
mod watcher;

pub(crate) use error::Code;
pub use error::error_name;
pub(crate) use event_loop::{Loop, Wait};
pub(crate) use handle::{Interest, Readable};
pub(crate) use held::{Deferred, Held};
pub(crate) use poll::{ForHangUp, ForPriority, ForReading, ForWriting};
pub(crate) use signal::{Caught, Signal};
pub(crate) use stream::Stream;
pub(crate) use timer::{Alarm, Timer};
pub(crate) use udp::Udp;
pub(crate) use watcher::{Source, Watcher};

/// The shim's declarations, generated from `uv-shim/shim.h`.
#[allow(non_camel_case_types, unreachable_pub)]
mod shim {
    use libc::{addrinfo, sockaddr};
    use libuv_sys2::*;

    include!(concat!(env!("OUT_DIR"), "/shim.rs"));
}
