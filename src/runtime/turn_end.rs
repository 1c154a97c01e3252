//! Work that waits until the calling thread has run its ready tasks, such as flushing a `feed`.
//!
//! Each thread has its own list, and the backstop can reach them all, so the work is done even if
//! the thread blocks first.

use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use super::backstop;
use crate::fork;
use crate::lock::lock;

type List = Mutex<Vec<Waker>>;

static LISTS: Mutex<Vec<Arc<List>>> = Mutex::new(Vec::new());

/// From threads whose turns we do not see: the backstop runs these at once.
static STRAYS: List = Mutex::new(Vec::new());

thread_local! {
    static OWN: Arc<List> = register();
    static HAS_TURNS: Cell<bool> = const { Cell::new(false) };
    static IS_DUE: Cell<bool> = const { Cell::new(false) };
}

fn register() -> Arc<List> {
    let list = Arc::<List>::default();
    let mut lists = lock(&LISTS);
    // A thread that has ended ran its list first.
    lists.retain(|list| Arc::strong_count(list) > 1);
    lists.push(Arc::clone(&list));
    list
}

/// While this lives, the thread promises to call [`run`] before it sleeps.
pub(super) struct Scope {
    outer: bool,
}

impl Scope {
    pub(super) fn enter() -> Self {
        Self { outer: HAS_TURNS.replace(true) }
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        HAS_TURNS.set(self.outer);
        if !fork::is_child() {
            run();
        }
    }
}

/// Wakes `work` at the end of this thread's turn.
pub(crate) fn defer(work: Waker) {
    if HAS_TURNS.get() && OWN.try_with(|_| ()).is_ok() {
        OWN.with(|list| lock(list).push(work));
        IS_DUE.set(true);
        backstop::keep_ticking();
    } else {
        lock(&STRAYS).push(work);
        backstop::call();
    }
}

/// Ends the calling thread's turn.
#[inline]
pub(super) fn run() {
    if IS_DUE.replace(false) {
        let _ = OWN.try_with(|list| run_list(list));
    }
}

pub(super) fn run_strays() {
    run_list(&STRAYS);
}

/// Runs what every thread has put off.
pub(super) fn run_all() {
    let lists = lock(&LISTS).clone();
    lists.iter().for_each(|list| run_list(list));
    run_strays();
}

pub(super) fn any_due() -> bool {
    lock(&LISTS).iter().any(|list| !lock(list).is_empty())
}

/// One at a time, so that the rest stay in reach if this thread stalls.
fn run_list(list: &List) {
    let pop = || lock(list).pop();
    while let Some(work) = pop() {
        work.wake();
    }
}
