//! Counts the live heap, and judges whether memory is flat.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::tally::Report;
use crate::{MIB, Size};

static BYTES: AtomicUsize = AtomicUsize::new(0);
static BLOCKS: AtomicUsize = AtomicUsize::new(0);

/// It does not see libuv's own allocations. Those show in resident memory.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to `System` as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        let block = unsafe { System.alloc(layout) };
        if !block.is_null() {
            BYTES.fetch_add(layout.size(), Relaxed);
            BLOCKS.fetch_add(1, Relaxed);
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES.fetch_sub(layout.size(), Relaxed);
        BLOCKS.fetch_sub(1, Relaxed);
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`.
        let block = unsafe { System.realloc(block, layout, size) };
        if !block.is_null() {
            BYTES.fetch_add(size.wrapping_sub(layout.size()), Relaxed);
        }
        block
    }
}

pub(crate) fn live_bytes() -> usize {
    BYTES.load(Relaxed)
}

pub(crate) fn live_blocks() -> usize {
    BLOCKS.load(Relaxed)
}

pub(crate) fn mebibytes(bytes: usize) -> String {
    format!("{:.2} MiB", bytes as f64 / MIB as f64)
}

/// One process's memory, sampled at even intervals under full load.
#[derive(Default)]
pub(crate) struct History {
    heap: Vec<usize>,
    resident: Vec<usize>,
    most_threads: usize,
}

impl History {
    pub(crate) fn record(&mut self, report: &Report) {
        self.heap.push(report.heap);
        self.resident.push(report.resident);
        self.most_threads = self.most_threads.max(report.threads);
    }

    /// Prints the figures, and says whether they are flat.
    pub(crate) fn judge(&self, name: &str, size: Size) -> bool {
        println!("{name}, threads: peak {}", self.most_threads);
        is_flat(&format!("{name}, heap"), &self.heap, size.heap_slack)
            & is_flat(&format!("{name}, resident"), &self.resident, size.resident_slack)
    }
}

/// Compares the last fifth of the run with the second, the first being the warm-up. Bytes in flight
/// come and go but a leak stays, so each is judged by its lowest sample.
fn is_flat(what: &str, samples: &[usize], slack: usize) -> bool {
    let fifth = samples.len() / 5;
    let floor = |from: usize| *samples[from..from + fifth].iter().min().unwrap();
    let (early, late) = (floor(fifth), floor(samples.len() - fifth));
    let peak = *samples.iter().max().unwrap();
    let figures = [early, late, early + slack, peak].map(mebibytes);
    println!(
        "{what}: early {}, late {} (at most {}), peak {}",
        figures[0], figures[1], figures[2], figures[3]
    );
    late <= early + slack
}
