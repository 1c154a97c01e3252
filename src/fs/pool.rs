//! Running one file call on the blocking pool.

use std::ffi::{CStr, CString, OsStr};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::error::{explained, invalid_input};
use crate::fork;
use crate::hook::{self, Unhandled};
use crate::io::outgoing::Outgoing;
use crate::promise::{self, Resolver};
use crate::runtime::{self, blocking};
use crate::task::Task;

/// What a call does, which decides what becomes of it when its task is dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Looks,
    Changes,
}

/// A call that has been asked for, and has yet to be given its work.
pub(super) struct Call<T> {
    promise: Resolver<io::Result<T>>,
    /// Present if it changes something.
    outgoing: Option<Outgoing>,
}

impl<T: Send + 'static> Call<T> {
    /// Has `start` begin a call, and gives its task.
    pub(super) fn with(effect: Effect, start: impl FnOnce(Self)) -> Task<io::Result<T>> {
        if let Err(error) = fork::check() {
            return Task::ready(Err(error));
        }
        runtime::start();
        let (promise, pending) =
            promise::pair_discarding(if effect == Effect::Changes { report_error } else { drop });
        start(Self { promise, outgoing: (effect == Effect::Changes).then(Outgoing::begin) });
        Task::promised(pending)
    }

    pub(super) fn run(self, work: impl FnOnce() -> io::Result<T> + Send + 'static) {
        let started = blocking::errands::run(self, |call| {
            if call.outgoing.is_some() || !call.promise.is_ignored() {
                call.finish(work());
            }
        });
        if let Err((call, error)) = started {
            call.finish(Err(error));
        }
    }

    pub(super) fn finish(self, result: io::Result<T>) {
        self.promise.resolve(result);
    }
}

fn report_error<T>(result: io::Result<T>) {
    if let Err(error) = result {
        hook::report(Unhandled::Background(error.into()));
    }
}

pub(super) fn run<T: Send + 'static>(
    effect: Effect,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Task<io::Result<T>> {
    Call::with(effect, |call| call.run(work))
}

/// A call on one path. Its error says that it "cannot `verb`" that path.
pub(super) fn on_path<T: Send + 'static>(
    effect: Effect,
    verb: &'static str,
    path: impl AsRef<Path>,
    work: impl FnOnce(&CStr) -> io::Result<T> + Send + 'static,
) -> Task<io::Result<T>> {
    let path = path.as_ref().to_owned();
    run(effect, move || {
        to_c(&path).and_then(|path| work(&path)).map_err(|error| failed_to(verb, &path, error))
    })
}

/// A change that involves two paths.
pub(super) fn on_paths<T: Send + 'static>(
    verb: &'static str,
    paths: [&Path; 2],
    work: impl FnOnce(&CStr, &CStr) -> io::Result<T> + Send + 'static,
) -> Task<io::Result<T>> {
    let [from, to] = paths.map(Path::to_owned);
    run(Effect::Changes, move || {
        let done = to_c(&from).and_then(|from| work(&from, &to_c(&to)?));
        done.map_err(|error| explained(error, format_args!("{verb} {from:?} to {to:?}")))
    })
}

pub(super) fn failed_to(verb: &str, path: &Path, error: io::Error) -> io::Error {
    explained(error, format_args!("{verb} {path:?}"))
}

pub(super) fn to_c(path: &Path) -> io::Result<CString> {
    CString::new(path.as_os_str().as_bytes()).map_err(|_| invalid_input("the path has a NUL in it"))
}

pub(super) fn from_c(path: &CStr) -> &Path {
    OsStr::from_bytes(path.to_bytes()).as_ref()
}
