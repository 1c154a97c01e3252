//! Swapping libuv's handler in and out, and keeping it out of forked children, whose signals it
//! would report to the parent.

use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::sync::{Mutex, MutexGuard, Once};

use crate::lock::lock;
use crate::sys::process::around_fork;
use crate::sys::signal::{Blocked, Disposition, LIMIT, Tally};

type Table = [Entry; LIMIT];

static TABLE: Mutex<Table> = Mutex::new([Entry { ours: None, earlier: None }; LIMIT]);

thread_local! {
    /// Held across `fork`, so that the child has a settled table, and no signal until it has used
    /// it.
    static FORKING: Cell<Option<(MutexGuard<'static, Table>, Blocked)>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
struct Entry {
    /// libuv's handler behind its tally, once it has been installed.
    ours: Option<Disposition>,
    /// What to put back, while ours is installed.
    earlier: Option<Disposition>,
}

impl Entry {
    fn restore(&mut self) {
        // A handler that the host has installed since is not ours to remove.
        if let Some(earlier) =
            self.earlier.take().filter(|_| self.ours.is_some_and(|ours| ours.is_current()))
        {
            earlier.restore();
        }
    }
}

/// Call it before the first [`install`], with no lock held.
pub(super) fn guard_forks() {
    extern "C" fn before() {
        let _ = FORKING.try_with(|forking| {
            let blocked = Blocked::all();
            forking.set(Some((lock(&TABLE), blocked)));
        });
    }
    extern "C" fn in_parent() {
        let _ = FORKING.try_with(Cell::take);
    }
    extern "C" fn in_child() {
        if let Ok(Some((mut table, _blocked))) = FORKING.try_with(Cell::take) {
            table.iter_mut().for_each(Entry::restore);
        }
    }
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| around_fork(before, in_parent, in_child));
}

/// Makes libuv's handler the signal's. `start` does that the first time.
pub(super) fn install(number: c_int, start: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let entry = &mut lock(&TABLE)[number as usize];
    if entry.earlier.is_none() || !entry.ours.is_some_and(|ours| ours.is_current()) {
        let earlier = Disposition::of(number)?;
        match entry.ours {
            Some(ours) => ours.restore(),
            None => start().and_then(|()| Tally::interpose(number))?,
        }
        *entry = Entry { ours: Some(Disposition::of(number)?), earlier: Some(earlier) };
    }
    Ok(())
}

pub(super) fn restore(number: c_int) {
    lock(&TABLE)[number as usize].restore();
}
