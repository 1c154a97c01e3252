//! Handles that only say when a descriptor is ready. The I/O is done outside the loop's lock.

use std::ffi::c_int;
use std::io;
use std::marker::PhantomData;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};

use libuv_sys2::uv_loop_t;

use super::handle::{Handle, Kind, Locked};
use super::shim::shim_handle_promise;
use super::{Code, Interest, Loop, Readable};

/// A libuv handle type that can report readiness.
///
/// Its functions need the loop's lock, and a struct that stays in place until it is closed. All
/// but `init` need that to be initialised and not closing.
pub(crate) trait Source: Send + Sync + 'static {
    type Raw;

    /// Whether `uv_close` closes the descriptor.
    const OWNS_FD: bool;

    unsafe fn init(
        event_loop: *mut uv_loop_t,
        raw: *mut Self::Raw,
        fd: RawFd,
        promise: *mut shim_handle_promise,
    ) -> c_int;
    unsafe fn start(raw: *mut Self::Raw) -> c_int;
    unsafe fn stop(raw: *mut Self::Raw);

    /// Whether libuv stops the watch by itself when it reports `status`.
    fn stops_at(status: c_int) -> bool;
}

/// A descriptor, watched by an `S`.
pub(crate) struct Watcher<S: Source, P: Readable>(Handle<WatcherKind<S, P>>);

struct WatcherKind<S, P>(P, PhantomData<S>);

impl<S: Source, P: Readable> Watcher<S, P> {
    pub(crate) fn new(event_loop: &'static Loop, fd: OwnedFd, promise: P) -> Self {
        Self(Handle::new(event_loop, Some(fd), WatcherKind(promise, PhantomData)))
    }

    /// Watches a duplicate of `fd`, and leaves its flags alone.
    pub(crate) fn foreign(
        event_loop: &'static Loop,
        fd: BorrowedFd<'_>,
        promise: P,
    ) -> io::Result<Self> {
        Handle::keeping_flags(event_loop, fd, WatcherKind(promise, PhantomData)).map(Self)
    }

    pub(crate) fn promise(&self) -> &P {
        &self.0.kind().0
    }

    pub(crate) fn fd(&self) -> BorrowedFd<'_> {
        self.0.fd()
    }

    /// Resolves the promise in each turn that finds the descriptor ready, until it says stop.
    pub(crate) fn watch(&self) {
        self.0.submit(start);
    }

    /// Closes the file before it returns, but keeps the descriptor's number.
    pub(crate) fn release(&self) {
        self.0.submit_and_wait(|watcher| {
            stop(watcher);
            // SAFETY: the watch was just stopped.
            unsafe { watcher.release() };
        });
    }
}

impl<S: Source, P: Readable> Kind for WatcherKind<S, P> {
    type Raw = S::Raw;

    const OWNS_FD: bool = S::OWNS_FD;

    fn init(watcher: Locked<'_, Self>) -> c_int {
        // SAFETY: the lock is held, and the struct stays in place until it is closed.
        unsafe {
            S::init(watcher.held.raw, watcher.raw(), watcher.fd().as_raw_fd(), watcher.promise())
        }
    }

    fn resolve(watcher: Locked<'_, Self>, status: c_int) {
        // An error on the descriptor counts as readiness: the I/O will report it.
        match watcher.kind().0.resolve(watcher.fd(), Ok(()), watcher.held) {
            Interest::Stop => stop(watcher),
            Interest::Keep if S::stops_at(status) => start(watcher),
            Interest::Keep => {}
        }
    }
}

fn start<S: Source, P: Readable>(watcher: Locked<'_, WatcherKind<S, P>>) {
    // SAFETY: the lock is held and the handle is open.
    let started = watcher.open().and_then(|raw| Code::check_start(unsafe { S::start(raw) }));
    if started.is_err() {
        watcher.kind().0.resolve(watcher.fd(), started, watcher.held);
    }
}

fn stop<S: Source, P: Readable>(watcher: Locked<'_, WatcherKind<S, P>>) {
    if watcher.is_open() {
        // SAFETY: the lock is held and the handle is open.
        unsafe { S::stop(watcher.raw()) };
    }
}
