//! The crate's own short futures, which run on whichever thread wakes them.
//!
//! They finish writes, closes and connects without a hop to a worker, and so whatever the workers
//! are busy with. They must not block.

use std::cell::Cell;

use super::job::Job;
use super::worker;
use crate::fork;

/// One inline task can wake another. Past this depth the workers take over, to bound the stack.
const MAX_DEPTH: u8 = 8;

thread_local! {
    static DEPTH: Cell<u8> = const { Cell::new(0) };
}

pub(crate) fn schedule(job: Job) {
    let depth = DEPTH.get();
    if depth == MAX_DEPTH || fork::is_child() {
        return worker::schedule(job);
    }
    DEPTH.set(depth + 1);
    job.run();
    DEPTH.set(depth);
}
