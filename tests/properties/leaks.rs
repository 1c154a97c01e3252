//! Counts of what the process holds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use uvtask::prelude::*;

use crate::support::{eventually, ms, open_descriptors};

static BYTES: AtomicUsize = AtomicUsize::new(0);
static BLOCKS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.fetch_add(layout.size(), Relaxed);
        BLOCKS.fetch_add(1, Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES.fetch_sub(layout.size(), Relaxed);
        BLOCKS.fetch_sub(1, Relaxed);
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[derive(Debug)]
pub(crate) struct Heap {
    bytes: usize,
    blocks: usize,
}

impl Heap {
    pub(crate) fn now() -> Self {
        Self { bytes: BYTES.load(Relaxed), blocks: BLOCKS.load(Relaxed) }
    }

    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.bytes <= other.bytes && self.blocks <= other.blocks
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
