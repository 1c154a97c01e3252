//! `uv_poll_t`: readiness of a descriptor that libuv does no I/O on.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::sync::mpsc;

use libuv_sys2::{uv_poll_event_UV_READABLE, uv_poll_stop, uv_poll_t};

use super::handle::{Handle, Kind, Locked};
use super::{Code, Interest, Loop, Readable, shim};

/// A descriptor, watched for reading.
pub(crate) struct Poll<P: Readable>(Handle<PollKind<P>>);

struct PollKind<P>(P);

impl<P: Readable> Poll<P> {
    pub(crate) fn new(event_loop: &'static Loop, fd: OwnedFd, promise: P) -> Self {
        Self(Handle::new(event_loop, Some(fd), PollKind(promise)))
    }

    pub(crate) fn promise(&self) -> &P {
        &self.0.kind().0
    }

    pub(crate) fn fd(&self) -> BorrowedFd<'_> {
        self.0.fd()
    }

    /// Resolves the promise in each turn that finds the descriptor readable, until it says stop.
    pub(crate) fn watch(&self) {
        self.0.submit(start);
    }

    /// Closes the file before it returns, but keeps the descriptor's number.
    pub(crate) fn release(&self) {
        let (done, wait) = mpsc::sync_channel(1);
        self.0.submit(move |poll| {
            stop(poll);
            // SAFETY: the watch was just stopped.
            unsafe { poll.release() };
            let _ = done.send(());
        });
        // The lock's holder runs the job before it does anything that could wait for us.
        let _ = wait.recv();
    }
}

impl<P: Readable> Kind for PollKind<P> {
    type Raw = uv_poll_t;

    fn init(poll: Locked<'_, Self>) -> c_int {
        let fd = poll.fd().as_raw_fd();
        // SAFETY: the lock is held, and the struct stays in place until it is closed.
        unsafe { shim::shim_poll_init(poll.held.raw, poll.raw(), fd, poll.promise()) }
    }

    fn resolve(poll: Locked<'_, Self>, status: c_int) {
        // A negative status means an error on the descriptor, which reading will report.
        let libuv_stopped = status < 0;
        match poll.kind().0.resolve(poll.fd(), Ok(()), poll.held) {
            Interest::Stop => stop(poll),
            Interest::Keep if libuv_stopped => start(poll),
            Interest::Keep => {}
        }
    }
}

fn start<P: Readable>(poll: Locked<'_, PollKind<P>>) {
    let started = poll.open().and_then(|raw| {
        // SAFETY: the lock is held and the handle is open.
        Code::check(unsafe { shim::shim_poll_start(raw, uv_poll_event_UV_READABLE as c_int) })
    });
    if started.is_err() {
        poll.kind().0.resolve(poll.fd(), started, poll.held);
    }
}

fn stop<P: Readable>(poll: Locked<'_, PollKind<P>>) {
    if poll.is_open() {
        // SAFETY: the lock is held and the handle is open.
        unsafe { uv_poll_stop(poll.raw()) };
    }
}
