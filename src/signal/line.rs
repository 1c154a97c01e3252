//! One signal number: its one libuv handle, the count of its deliveries, and its watchers.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::io;
use std::sync::{Mutex, OnceLock};

use super::{SignalKind, dispositions};
use crate::lock::lock;
use crate::registry::HandleInfo;
use crate::runtime;
use crate::sys::signal::{LIMIT, Tally};
use crate::uv::{self, Held};
use crate::waiters::{Waiters, Watched};

static LINES: [OnceLock<uv::Signal<Line>>; LIMIT] = [const { OnceLock::new() }; LIMIT];

/// The last delivery that a repeating watcher wants: none is.
pub(super) const NO_LAST: u64 = u64::MAX;

/// The promise that libuv resolves when there have been deliveries.
pub(super) struct Line(pub(super) Mutex<State>);

#[derive(Default)]
pub(super) struct State {
    number: c_int,
    pub(super) deliveries: u64,
    pub(super) waiters: Waiters,
    /// How many watchers there are, by the last delivery that they want.
    watchers: BTreeMap<u64, usize>,
}

impl Watched for State {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.waiters
    }
}

impl State {
    /// Removes a watcher whose `last` delivery has not come.
    pub(super) fn leave(&mut self, last: u64) {
        match self.watchers.get_mut(&last) {
            Some(count @ 2..) => *count -= 1,
            _ => self.remove_all(last),
        }
    }

    fn remove_all(&mut self, last: u64) {
        if self.watchers.remove(&last).is_some() && self.watchers.is_empty() {
            dispositions::restore(self.number);
        }
    }
}

impl uv::Caught for Line {
    fn resolve(&self, held: &Held) {
        let state = &mut *lock(&self.0);
        state.deliveries = Tally::of(state.number).collect();
        while let Some(&last) =
            state.watchers.keys().next().filter(|&&last| last <= state.deliveries)
        {
            state.remove_all(last);
        }
        state.waiters.take().for_each(|waker| held.wake_later(waker));
    }
}

/// Adds a watcher, with the handler installed before it returns. Gives the count of deliveries that
/// are from before it.
pub(super) fn join(kind: SignalKind, is_one_shot: bool) -> io::Result<(&'static Line, u64)> {
    let (index, number) = (kind.watchable()?, kind.as_raw());
    let event_loop = runtime::event_loop()?;
    dispositions::guard_forks();
    let line = || Line(Mutex::new(State { number, ..State::default() }));
    let handle = LINES[index].get_or_init(|| uv::Signal::new(event_loop, line()));
    let before = handle.set_up(number, move |line, start| {
        let mut state = lock(&line.0);
        let before = Tally::of(number).caught();
        dispositions::install(number, || Ok(start()?))?;
        *state.watchers.entry(if is_one_shot { before + 1 } else { NO_LAST }).or_default() += 1;
        io::Result::Ok(before)
    })?;
    Ok((handle.promise(), before))
}

/// One entry for each signal that is being watched.
pub(crate) fn describe_all() -> impl Iterator<Item = HandleInfo> {
    LINES.iter().filter_map(|line| {
        let state = lock(&line.get()?.promise().0);
        let info = HandleInfo::new("signal", &SignalKind::from_raw(state.number).to_string(), None);
        (!state.watchers.is_empty())
            .then(|| HandleInfo { waiting_readers: state.waiters.len(), ..info })
    })
}
