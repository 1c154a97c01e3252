//! Whether this process is a forked copy of one that used the runtime.
//!
//! Such a child has none of the threads, may hold copies of locks that will never be released,
//! and shares the parent's epoll instance. So it checks here before it touches any of them.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const REFUSAL: &str = "uvtask cannot be used in a child forked after its first use; call exec";

static IS_CHILD: AtomicBool = AtomicBool::new(false);

/// The `pthread_atfork` handler for the child.
pub(crate) extern "C" fn mark_child() {
    IS_CHILD.store(true, Relaxed);
}

#[inline]
pub(crate) fn is_child() -> bool {
    IS_CHILD.load(Relaxed)
}

#[inline]
pub(crate) fn check() -> io::Result<()> {
    if is_child() { Err(refusal()) } else { Ok(()) }
}

/// For calls that cannot return an error.
#[inline]
#[track_caller]
pub(crate) fn assert_parent() {
    assert!(!is_child(), "{REFUSAL}");
}

#[cold]
fn refusal() -> io::Error {
    crate::error::coded(io::ErrorKind::Unsupported, -libc::ENOTSUP, REFUSAL)
}
