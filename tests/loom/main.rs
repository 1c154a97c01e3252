//! Checks the primitives' own source files under many interleavings.
//!
//! They are compiled into this crate, whose other modules stand in for what they import from
//! `crate::`. Threads switch only at locks and at the task cell's atomics, so nothing here checks the
//! real lock, or `Arc`.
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
// At the root, so that the models can see what it shows only to its parent.
#[path = "../../src/sync/tree.rs"]
mod tree;
#[path = "../../src/waiters.rs"]
mod waiters;

mod atomic;
mod executor;
mod lock;
mod models;
mod runtime;
mod sync;
mod task;

use sync::monitor;

mod error {
    use std::io;

    #[derive(Clone, Debug, PartialEq, Eq)]
    pub enum Reason {
        Shutdown,
        Cancel,
    }

    pub fn coded(kind: io::ErrorKind, _code: i32, message: &str) -> io::Error {
        io::Error::new(kind, message)
    }
}

mod fork {
    pub fn is_child() -> bool {
        false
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
