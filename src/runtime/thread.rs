//! Starting the runtime's own threads.

use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::Builder;

use crate::sys::signal::Blocked;

static SHUNS_SIGNALS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// Starts a thread named `uvtask-<role>`. Nothing joins it, so it never holds up exit.
pub(crate) fn start(role: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // A thread inherits the mask, so there is no moment at which it could take a signal.
    let _blocked = SHUNS_SIGNALS.load(Relaxed).then(Blocked::asynchronous);
    let started = Builder::new().name(format!("uvtask-{role}")).spawn(|| {
        IS_OURS.set(true);
        body();
    });
    started.map(drop).map_err(|error| {
        let code = crate::error::code_of(&error).unwrap_or(-libc::EAGAIN);
        crate::error::coded(error.kind(), code, format!("cannot start a {role} thread: {error}"))
    })
}

/// Has later threads block signals, which a C host may want for `sigwait` or `signalfd`.
#[cfg(feature = "capi")]
#[inline]
pub(crate) fn shun_signals() {
    if !SHUNS_SIGNALS.load(Relaxed) {
        SHUNS_SIGNALS.store(true, Relaxed);
    }
}

/// Whether the runtime started the calling thread.
pub(super) fn is_ours() -> bool {
    IS_OURS.get()
}
