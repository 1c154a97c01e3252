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

    /// It is async-signal-safe.
    pub(crate) fn restore(&self) {
        // SAFETY: this very action was installed for this signal before.
        unsafe { libc::sigaction(self.number, &raw const self.action, ptr::null_mut()) };
    }
}
