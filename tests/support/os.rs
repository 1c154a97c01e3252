//! What tests ask of the operating system directly: signals, forks and terminals.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{mem, thread};

use super::WATCHDOG;

/// Sets a disposition without `SA_RESTART`, and gives the one before.
pub(crate) fn set_disposition(
    signal: libc::c_int,
    handler: libc::sighandler_t,
) -> libc::sighandler_t {
    // SAFETY: all zeroes is a valid `sigaction`, and every handler here is async-signal-safe.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = mem::zeroed();
        new.sa_sigaction = handler;
        assert_eq!(libc::sigaction(signal, &new, &mut old), 0);
        old.sa_sigaction
    }
}

pub(crate) fn signal_every_thread(signal: libc::c_int) {
    for thread in fs::read_dir("/proc/self/task").unwrap().flatten() {
        let id: libc::pid_t = thread.file_name().to_str().unwrap().parse().unwrap();
        // SAFETY: the call takes no pointers, and reaches only this process's threads.
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), id, signal) };
    }
}

/// Repeats `round` at least `least` times, and until 5,000 signals have interrupted the threads.
pub(crate) fn repeat_in_a_storm(least: usize, round: fn()) {
    static SIGNALS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_signal: libc::c_int) {
        SIGNALS.fetch_add(1, Relaxed);
    }

    set_disposition(libc::SIGUSR1, count as extern "C" fn(_) as libc::sighandler_t);
    let work = thread::spawn(move || {
        let mut rounds = 0;
        while rounds < least || SIGNALS.load(Relaxed) < 5000 {
            round();
            rounds += 1;
        }
    });
    while !work.is_finished() {
        signal_every_thread(libc::SIGUSR1);
        thread::sleep(Duration::from_micros(100));
    }
    work.join().unwrap();
}

/// Runs `child` on `inherited` in a forked copy of this process, and then gives that back.
pub(crate) fn in_fork<T>(inherited: T, child: impl FnOnce(T)) -> T {
    // SAFETY: the child runs only `child` and ends; the parent waits for exactly that process.
    unsafe {
        let id = libc::fork();
        if id == 0 {
            libc::alarm(WATCHDOG.as_secs() as u32 / 2);
            libc::exit(catch_unwind(AssertUnwindSafe(|| child(inherited))).is_err().into());
        }
        let mut status = -1;
        assert_eq!((libc::waitpid(id, &mut status, 0), status), (id, 0));
    }
    inherited
}

/// A new pty: the controlling end, and the terminal.
pub(crate) fn pty() -> (File, File) {
    let mut options = File::options();
    let master = options.read(true).write(true).custom_flags(libc::O_NOCTTY).open("/dev/ptmx");
    let (master, flags) = (master.unwrap(), libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC);
    // SAFETY: the request makes a new descriptor, which is checked before it is owned.
    unsafe {
        assert_eq!(libc::unlockpt(master.as_raw_fd()), 0);
        let terminal = libc::ioctl(master.as_raw_fd(), libc::TIOCGPTPEER, flags);
        assert_ne!(terminal, -1);
        (master, File::from_raw_fd(terminal))
    }
}
