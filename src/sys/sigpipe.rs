//! Keeps calls that have no `MSG_NOSIGNAL`, libuv's and ours, from raising `SIGPIPE`, without
//! touching its disposition.

/// Runs `code` with `SIGPIPE` blocked on this thread, and discards the signal if it was raised.
#[cfg(target_os = "linux")]
pub(crate) fn suppress<T>(code: impl FnOnce() -> T) -> T {
    use std::{mem, ptr};

    // SAFETY: all zeroes is a valid `sigset_t`, and each pointer is to a local.
    let (sigpipe, before) = unsafe {
        let (mut sigpipe, mut before) = mem::zeroed();
        libc::sigemptyset(&raw mut sigpipe);
        libc::sigaddset(&raw mut sigpipe, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const sigpipe, &raw mut before);
        (sigpipe, before)
    };
    // SAFETY: as above. A signal that the host holds back is not ours to discard.
    let was_pending = unsafe {
        let mut pending = mem::zeroed();
        libc::sigismember(&raw const before, libc::SIGPIPE) == 1
            && libc::sigpending(&raw mut pending) == 0
            && libc::sigismember(&raw const pending, libc::SIGPIPE) == 1
    };
    let result = code();
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: each pointer is to a local, or null where that is allowed.
    unsafe {
        if !was_pending {
            libc::sigtimedwait(&raw const sigpipe, ptr::null_mut(), &raw const at_once);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, ptr::null_mut());
    }
    result
}

/// Runs `code`. Here each socket has `SO_NOSIGPIPE` instead.
#[cfg(not(target_os = "linux"))]
pub(crate) fn suppress<T>(code: impl FnOnce() -> T) -> T {
    code()
}
