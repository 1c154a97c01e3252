//! Counts of what the process holds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use uvtask::prelude::*;

use crate::support::{eventually, ms, open_descriptors, thread_names};

/// Blocks are counted by size, so that a cache that shrinks cannot hide a leak of another size.
const EXACT_SIZES: usize = 2048;
pub(crate) const SIZE_CLASSES: usize = EXACT_SIZES + usize::BITS as usize;

static LIVE_BYTES: [AtomicUsize; SIZE_CLASSES] = [const { AtomicUsize::new(0) }; SIZE_CLASSES];

fn counter(size: usize) -> &'static AtomicUsize {
    &LIVE_BYTES[if size < EXACT_SIZES { size } else { EXACT_SIZES + size.ilog2() as usize }]
}

pub(crate) fn live_bytes_by_size() -> [usize; SIZE_CLASSES] {
    let threads = thread_names().len();
    let mut live = LIVE_BYTES.each_ref().map(|bytes| bytes.load(Relaxed));
    // Each thread keeps up to 64 of `feed`'s buffers, and takes many rounds to collect them.
    live[1024] = live[1024].saturating_sub(threads * 64 * 1024);
    live
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        counter(layout.size()).fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        counter(layout.size()).fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Holdings {
    descriptors: usize,
    handles: usize,
    tasks: usize,
    timers: usize,
}

impl Holdings {
    fn now() -> Self {
        let uvtask::Metrics { handles, tasks, timers, .. } = uvtask::metrics();
        Self { descriptors: open_descriptors(), handles, tasks, timers }
    }

    /// With the descriptors that the runtime opens at their first use, and keeps.
    pub(crate) fn at_rest() -> Self {
        static AT_REST: OnceLock<Holdings> = OnceLock::new();
        *AT_REST.get_or_init(|| {
            let (reader, _writer) = uvtask::io::pipe().unwrap();
            uvtask::block_on(reader.recv().timeout(ms(2))).unwrap_err();
            let descriptors = open_descriptors() - 2;
            Self { descriptors, handles: 0, tasks: 0, timers: 0 }
        })
    }

    pub(crate) fn wait_until_restored(self) {
        eventually(&format!("a return to {self:?}"), || Self::now() == self);
    }
}
