//! Work that waits until the calling thread has run its ready tasks, such as flushing a `feed`.
//!
//! Each thread has its own list, and the backstop can reach them all, so the work is done even if
//! the thread blocks first.

use std::cell::Cell;
use std::mem;
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::{Duration, Instant};

use super::backstop;
use crate::fork;
use crate::lock::lock;

/// Work that has waited this long is taken over by the backstop.
const OVERDUE: Duration = Duration::from_millis(1);

type List = Mutex<Works>;

#[derive(Default)]
struct Works {
    wakers: Vec<Waker>,
    /// When the first was put off.
    since: Option<Instant>,
}

static LISTS: Mutex<Vec<Arc<List>>> = Mutex::new(Vec::new());

/// From threads whose turns we do not see: the backstop runs these at once.
static STRAYS: List = Mutex::new(Works { wakers: Vec::new(), since: None });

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

/// Whether this thread is one whose turns end by calling [`run`].
#[inline]
pub(crate) fn is_seen() -> bool {
    HAS_TURNS.get()
}

/// Wakes `work`, which must not block, at the end of this thread's turn.
pub(crate) fn defer(work: Waker) {
    if is_seen() && OWN.try_with(|_| ()).is_ok() {
        OWN.with(|list| {
            let mut works = lock(list);
            works.wakers.push(work);
            works.since.get_or_insert_with(Instant::now);
        });
        IS_DUE.set(true);
        backstop::keep_ticking();
    } else {
        lock(&STRAYS).wakers.push(work);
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

/// Runs what threads have put off and been slow to get to.
pub(super) fn run_overdue(now: Instant) {
    let is_overdue =
        |list: &&Arc<List>| lock(list).since.is_some_and(|since| now - since >= OVERDUE);
    let overdue: Vec<_> = lock(&LISTS).iter().filter(is_overdue).cloned().collect();
    overdue.iter().for_each(|list| run_list(list));
}

pub(super) fn any_due() -> bool {
    lock(&LISTS).iter().any(|list| lock(list).since.is_some())
}

fn run_list(list: &List) {
    let mut wakers = mem::take(&mut *lock(list)).wakers;
    wakers.drain(..).for_each(Waker::wake);
    let mut works = lock(list);
    if works.wakers.capacity() == 0 {
        works.wakers = wakers;
    }
}
