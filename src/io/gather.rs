//! Where `feed` gathers small writes, so that only the first of a run takes the outbox's lock.
//! Whoever takes that lock next moves them into the backlog, and so shuts this until the next run.

use std::cell::RefCell;
use std::{mem, thread};

use try_lock::{Locked, TryLock};

use crate::lock::try_lock;

/// Room for a typical batch of replies.
const FIRST_CAPACITY: usize = 1024;

/// How many emptied buffers a thread keeps. One round has more in use than allocators keep ready.
const SPARES_KEPT: usize = 64;

thread_local! {
    static SPARES: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

/// Keeps a buffer whose bytes have been sent, if it will do for another run.
pub(super) fn recycle(mut bytes: Vec<u8>) {
    let _ = SPARES.try_with(|spares| {
        let mut spares = spares.borrow_mut();
        if bytes.capacity() == FIRST_CAPACITY && spares.len() < SPARES_KEPT {
            bytes.clear();
            spares.push(bytes);
        }
    });
}

pub(super) struct Gather(TryLock<Run>);

#[derive(Default)]
struct Run {
    bytes: Vec<u8>,
    /// The length that it must stay under: 0 while it is shut.
    limit: usize,
}

impl Gather {
    pub(super) fn new() -> Self {
        Self(TryLock::new(Run::default()))
    }

    /// Starts a run with `data`. The outbox must be locked, and the last run taken.
    pub(super) fn open(&self, data: &[u8], limit: usize) {
        let spare = SPARES.try_with(|spares| spares.borrow_mut().pop()).ok().flatten();
        let mut bytes = spare.unwrap_or_else(|| Vec::with_capacity(FIRST_CAPACITY));
        bytes.extend_from_slice(data);
        *self.lock() = Run { bytes, limit };
    }

    /// Adds `data` to the run, if there is one with room.
    #[inline]
    pub(super) fn try_add(&self, data: &[u8]) -> bool {
        let run = try_lock(&self.0).filter(|run| run.bytes.len() + data.len() < run.limit);
        run.map(|mut run| run.bytes.extend_from_slice(data)).is_some()
    }

    /// Ends the run. The outbox must be locked.
    pub(super) fn take(&self) -> Vec<u8> {
        mem::take(&mut *self.lock()).bytes
    }

    /// The only rival is a `try_add`, which holds it for one copy.
    fn lock(&self) -> Locked<'_, Run> {
        loop {
            match try_lock(&self.0) {
                Some(run) => return run,
                None => thread::yield_now(),
            }
        }
    }
}
