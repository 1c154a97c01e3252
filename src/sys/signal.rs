//! Saving and restoring what a signal does, and counting its deliveries.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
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
        // SAFETY: this action was installed for this signal before, or differs only in a handler of
        // ours.
        unsafe { libc::sigaction(self.number, &raw const self.action, ptr::null_mut()) };
    }
}

/// One more than the highest signal number on any supported system.
pub(crate) const LIMIT: usize = 65;

static TALLIES: [Tally; LIMIT] = [const {
    Tally {
        caught: AtomicU64::new(0),
        is_announced: AtomicBool::new(false),
        announce: OnceLock::new(),
    }
}; LIMIT];

/// One signal's deliveries. libuv's handler writes each to a pipe that all signals share, and drops
/// it if that is full. So they are counted here, and it announces only the first of those unread.
pub(crate) struct Tally {
    caught: AtomicU64,
    is_announced: AtomicBool,
    announce: OnceLock<extern "C" fn(c_int)>,
}

impl Tally {
    pub(crate) fn of(number: c_int) -> &'static Self {
        &TALLIES[number as usize]
    }

    /// Puts the count in front of libuv's handler, which must have just been installed.
    pub(crate) fn interpose(number: c_int) -> io::Result<()> {
        extern "C" fn count(number: c_int) {
            let tally = Tally::of(number);
            tally.caught.fetch_add(1, SeqCst);
            if !tally.is_announced.swap(true, SeqCst) {
                tally.announce.get().inspect(|announce| announce(number));
            }
        }

        let mut disposition = Disposition::of(number)?;
        let libc::sigaction { sa_sigaction: handler, sa_flags: flags, .. } = disposition.action;
        // Otherwise another thread of the host has taken the signal over already.
        if ![libc::SIG_DFL, libc::SIG_IGN].contains(&handler) && flags & libc::SA_SIGINFO == 0 {
            // SAFETY: as just checked, it is the address of a handler with one argument.
            let announce = unsafe { mem::transmute::<usize, extern "C" fn(c_int)>(handler) };
            Self::of(number).announce.get_or_init(|| announce);
            disposition.action.sa_sigaction = count as extern "C" fn(c_int) as usize;
            disposition.restore();
        }
        Ok(())
    }

    pub(crate) fn caught(&self) -> u64 {
        self.caught.load(SeqCst)
    }

    /// Like [`caught`](Self::caught), and has any delivery that it misses announced. Call it once
    /// for each of libuv's callbacks.
    pub(crate) fn collect(&self) -> u64 {
        if !self.is_announced.swap(false, SeqCst) {
            // It reached libuv's handler before the count was put in front of that.
            self.caught.fetch_add(1, SeqCst);
        }
        self.caught()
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
