//! Starting the runtime's own threads.

use std::cell::Cell;
use std::io;
use std::thread::Builder;

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// Starts a thread named `uvtask-<role>`. Nothing joins it, so it never holds up exit.
pub(crate) fn start(role: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let started = Builder::new().name(format!("uvtask-{role}")).spawn(|| {
        IS_OURS.set(true);
        body();
    });
    started.map(drop).map_err(|error| {
        let code = crate::error::code_of(&error).unwrap_or(-libc::EAGAIN);
        crate::error::coded(error.kind(), code, format!("cannot start a {role} thread: {error}"))
    })
}

/// Whether the runtime started the calling thread.
pub(super) fn is_ours() -> bool {
    IS_OURS.get()
}
