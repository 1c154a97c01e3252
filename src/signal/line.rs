//! One signal number: its one libuv handle, the count of its deliveries, and its disposition.

use std::ffi::c_int;
use std::io;
use std::sync::{Mutex, Once, OnceLock};

use super::SignalKind;
use super::kind::LIMIT;
use crate::lock::lock;
use crate::registry::HandleInfo;
use crate::runtime;
use crate::sys::signal::Disposition;
use crate::uv::{self, Held};
use crate::waiters::{Waiters, Watched};

static LINES: [OnceLock<uv::Signal<Line>>; LIMIT] = [const { OnceLock::new() }; LIMIT];

/// The promise that libuv resolves for each delivery.
#[derive(Default)]
pub(super) struct Line(pub(super) Mutex<State>);

#[derive(Default)]
pub(super) struct State {
    pub(super) deliveries: u64,
    pub(super) waiters: Waiters,
    repeating: usize,
    /// Those that the next delivery ends.
    one_shots: usize,
    /// libuv's handler, once it has been installed.
    ours: Option<Disposition>,
    /// What to put back, while ours is installed.
    earlier: Option<Disposition>,
}

impl Watched for State {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.waiters
    }
}

impl State {
    fn watchers(&mut self, is_one_shot: bool) -> &mut usize {
        if is_one_shot { &mut self.one_shots } else { &mut self.repeating }
    }

    pub(super) fn leave(&mut self, is_one_shot: bool) {
        *self.watchers(is_one_shot) -= 1;
        self.restore_if_unwatched();
    }

    fn restore_if_unwatched(&mut self) {
        if let Some(earlier) = self.earlier.take_if(|_| self.repeating + self.one_shots == 0) {
            earlier.restore();
        }
    }
}

impl uv::Caught for Line {
    fn resolve(&self, held: &Held) {
        let mut state = lock(&self.0);
        state.deliveries += 1;
        state.one_shots = 0;
        state.restore_if_unwatched();
        state.waiters.take().for_each(|waker| held.wake_later(waker));
    }
}

/// Adds a watcher, with the handler installed before it returns. Gives the deliveries so far.
pub(super) fn join(kind: SignalKind, is_one_shot: bool) -> io::Result<(&'static Line, u64)> {
    let (index, number) = (kind.watchable()?, kind.as_raw());
    let event_loop = runtime::event_loop()?;
    static FORK_HANDLER: Once = Once::new();
    FORK_HANDLER.call_once(|| crate::sys::process::after_fork(restore_in_child));

    let handle = LINES[index].get_or_init(|| uv::Signal::new(event_loop, Line::default()));
    let deliveries = handle.set_up(number, move |line, start| {
        let mut state = lock(&line.0);
        if state.earlier.is_none() {
            let earlier = Disposition::of(number)?;
            match state.ours {
                Some(ours) => ours.restore(),
                None => start()?,
            }
            (state.ours, state.earlier) = (Some(Disposition::of(number)?), Some(earlier));
        }
        *state.watchers(is_one_shot) += 1;
        io::Result::Ok(state.deliveries)
    })?;
    Ok((handle.promise(), deliveries))
}

/// libuv's handler would report a forked child's signals to the parent.
extern "C" fn restore_in_child() {
    let states = LINES.iter().filter_map(|line| line.get()?.promise().0.try_lock().ok());
    states.filter_map(|mut state| state.earlier.take()).for_each(|earlier| earlier.restore());
}

/// One entry for each signal that is being watched.
pub(crate) fn describe_all() -> impl Iterator<Item = HandleInfo> {
    LINES.iter().zip(0 as c_int..).filter_map(|(line, number)| {
        let state = lock(&line.get()?.promise().0);
        let info = HandleInfo::new("signal", &SignalKind::from_raw(number).to_string(), None);
        state.earlier.map(|_| HandleInfo { waiting_readers: state.waiters.len(), ..info })
    })
}
