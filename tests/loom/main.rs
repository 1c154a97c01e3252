//! Checks the crate's own source files under many interleavings.
//!
//! They are compiled into this crate, whose other modules stand in for what they import from
//! `crate::`. Threads switch only at locks, at `crate::atomic`'s atomics and at calls to the kernel,
//! so nothing here checks `BriefLock` itself, or `Arc`. `scripts/mutate-loom` checks the checks.
//!
//! `LOOM_MAX_PREEMPTIONS` deepens the search. A failure can abort the process; to see which model
//! it was, pass `--test-threads 1 --nocapture`.

#![allow(dead_code, unreachable_pub)]

#[allow(unused_imports)]
#[path = "../../src/runtime/cell/mod.rs"]
mod cell;
#[path = "../../src/task/guarded.rs"]
mod guarded;
#[path = "../../src/group/members.rs"]
mod members;
#[path = "../../src/promise.rs"]
mod promise;
// At the root, so that the models can see what they show only to their parents.
#[path = "../../src/runtime/parker.rs"]
mod parker;
#[path = "../../src/sync/tree.rs"]
mod tree;
#[path = "../../src/waiters.rs"]
mod waiters;

mod atomic;
mod executor;
mod io;
mod lock;
mod models;
mod mutex;
mod runtime;
mod sync;
mod sys;
mod task;
mod uv;

use sync::monitor;

/// The one form that the included files use.
macro_rules! select {
    (biased; $a:pat = $first:expr => $then:expr, $b:pat = $second:expr => $otherwise:expr,) => {{
        use futures_util::future::{Either, select};
        match select(std::pin::pin!($first), std::pin::pin!($second)).await {
            Either::Left(($a, _)) => $then,
            Either::Right(($b, _)) => $otherwise,
        }
    }};
}
use select;

mod config {
    pub struct Config {
        pub send_queue_limit: usize,
    }

    pub struct Settings {
        pub config: Config,
    }

    pub fn settings() -> Settings {
        Settings { config: Config { send_queue_limit: usize::MAX } }
    }
}

mod error {
    use std::io;

    #[derive(Clone, Debug, PartialEq, Eq)]
    pub enum Reason {
        Shutdown,
        Cancel,
    }

    #[derive(Debug, PartialEq, Eq)]
    pub struct Dropped;

    pub fn closed(what: &str) -> io::Error {
        io::Error::new(io::ErrorKind::NotConnected, what)
    }

    pub fn coded(kind: io::ErrorKind, _code: i32, message: &str) -> io::Error {
        io::Error::new(kind, message)
    }
}

mod fork {
    /// Keeps destructors away from loom during a panic.
    pub fn is_child() -> bool {
        std::thread::panicking()
    }

    pub fn check() -> std::io::Result<()> {
        Ok(())
    }

    pub fn assert_parent() {}
}

mod job {
    pub struct Meta;
}

/// Contains nothing: a panic must fail the model.
mod hook {
    pub type Panic = Box<dyn std::any::Any + Send>;

    pub fn contain(code: impl FnOnce()) {
        code();
    }

    pub fn report_panic(payload: Panic) {
        std::panic::resume_unwind(payload);
    }
}
