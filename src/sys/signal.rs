//! Saving and restoring what a signal does.

use std::ffi::c_int;
use std::{io, mem, ptr};

use super::syscall;

#[derive(Clone, Copy)]
pub(crate) struct Disposition {
    number: c_int,
    action: libc::sigaction,
}

impl Disposition {
    pub(crate) fn of(number: c_int) -> io::Result<Self> {
        // SAFETY: all zeroes is a valid `sigaction`.
        let mut action = unsafe { mem::zeroed() };
        // SAFETY: this only reads the disposition, into a local.
        syscall(|| unsafe { libc::sigaction(number, ptr::null(), &raw mut action) })?;
        Ok(Self { number, action })
    }

    pub(crate) fn is_current(&self) -> bool {
        Self::of(self.number).is_ok_and(|now| now.action.sa_sigaction == self.action.sa_sigaction)
    }

    /// It is async-signal-safe.
    pub(crate) fn restore(&self) {
        // SAFETY: this very action was installed for this signal before.
        unsafe { libc::sigaction(self.number, &raw const self.action, ptr::null_mut()) };
    }
}

/// While this lives, its thread gets none of those signals.
pub(crate) struct Blocked(libc::sigset_t);

impl Blocked {
    pub(crate) fn all() -> Self {
        Self::all_but(&[])
    }

    /// Blocking one that the thread itself causes would keep the host's handler from running.
    pub(crate) fn asynchronous() -> Self {
        use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};

        Self::all_but(&[SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP])
    }

    fn all_but(exceptions: &[c_int]) -> Self {
        // SAFETY: all zeroes is a valid `sigset_t`, and each pointer is to a local.
        unsafe {
            let (mut all, mut before) = mem::zeroed();
            libc::sigfillset(&raw mut all);
            exceptions.iter().for_each(|&number| _ = libc::sigdelset(&raw mut all, number));
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, &raw mut before);
            Self(before)
        }
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is valid, and the old one may be null.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.0, ptr::null_mut()) };
    }
}
