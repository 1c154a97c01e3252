//! Signals by name.

use std::ffi::c_int;
use std::hash::{Hash, Hasher};
use std::{fmt, io};

use crate::error::invalid_input;
use crate::sys::signal::LIMIT;

macro_rules! signal_kinds {
    ($($kind:ident = $constant:ident, $doc:literal;)*) => {
        /// Which signal. It prints as its C name, such as `SIGINT`, and compares by number.
        #[derive(Clone, Copy, Debug, Eq)]
        #[non_exhaustive]
        pub enum SignalKind {
            $(#[doc = concat!("`", stringify!($constant), "`: ", $doc)] $kind,)*
            /// A signal by this system's number, such as a real-time one.
            Other(c_int),
        }

        impl SignalKind {
            /// The signal that has `number` on this system.
            pub fn from_raw(number: c_int) -> Self {
                match number {
                    $(libc::$constant => Self::$kind,)*
                    _ => Self::Other(number),
                }
            }

            /// Its number on this system.
            pub fn as_raw(self) -> c_int {
                match self {
                    $(Self::$kind => libc::$constant,)*
                    Self::Other(number) => number,
                }
            }

            fn name(self) -> Option<&'static str> {
                match self.as_raw() {
                    $(libc::$constant => Some(stringify!($constant)),)*
                    number => UNWATCHABLE.iter().find(|entry| entry.0 == number).map(|entry| entry.1),
                }
            }
        }
    };
}

signal_kinds! {
    Hangup = SIGHUP, "The terminal has gone; for a daemon, a request to reload.";
    Interrupt = SIGINT, "Ctrl-C.";
    Quit = SIGQUIT, "Ctrl-backslash.";
    Trap = SIGTRAP, "A breakpoint.";
    Abort = SIGABRT, "An abort. A watcher does not stop `abort` itself from ending the process.";
    Kill = SIGKILL, "Ends a process at once. It can be sent, but not watched.";
    User1 = SIGUSR1, "For the program's own use.";
    User2 = SIGUSR2, "For the program's own use.";
    Pipe = SIGPIPE, "A write to a broken pipe. This crate's own writes never raise it.";
    Alarm = SIGALRM, "A real-time timer.";
    Terminate = SIGTERM, "A request to end.";
    Child = SIGCHLD, "A child has ended or stopped.";
    Continue = SIGCONT, "The process was continued.";
    Stop = SIGSTOP, "Pauses a process. It can be sent, but not watched.";
    TerminalStop = SIGTSTP, "Ctrl-Z.";
    TerminalInput = SIGTTIN, "A read from the terminal in the background.";
    TerminalOutput = SIGTTOU, "A write to the terminal in the background.";
    Urgent = SIGURG, "Urgent data on a socket.";
    CpuLimit = SIGXCPU, "The limit on processor time is passed.";
    FileSizeLimit = SIGXFSZ, "The limit on file size is passed.";
    VirtualAlarm = SIGVTALRM, "A timer of user time.";
    Profile = SIGPROF, "A profiler's timer.";
    WindowChange = SIGWINCH, "The terminal's size has changed.";
    Io = SIGIO, "I/O is possible.";
    BadSystemCall = SIGSYS, "A system call was refused.";
}

const UNCATCHABLE: &str = "the system does not let it be caught";
const FAULT: &str = "the faulting instruction would only run again";

const UNWATCHABLE: [(c_int, &str, &str); 6] = [
    (libc::SIGKILL, "SIGKILL", UNCATCHABLE),
    (libc::SIGSTOP, "SIGSTOP", UNCATCHABLE),
    (libc::SIGSEGV, "SIGSEGV", FAULT),
    (libc::SIGBUS, "SIGBUS", FAULT),
    (libc::SIGFPE, "SIGFPE", FAULT),
    (libc::SIGILL, "SIGILL", FAULT),
];

impl SignalKind {
    /// Its number, which is below [`LIMIT`], if it can be watched.
    pub(super) fn watchable(self) -> io::Result<usize> {
        let number = self.as_raw();
        let why = match UNWATCHABLE.iter().find(|entry| entry.0 == number) {
            Some(entry) => entry.2,
            None if number == libc::SIGTRAP && cfg!(target_arch = "aarch64") => FAULT,
            None if (1..LIMIT as c_int).contains(&number)
                && crate::sys::signal::Disposition::of(number).is_ok() =>
            {
                return Ok(number as usize);
            }
            None => "there is no such signal, or the C library keeps it for itself",
        };
        Err(invalid_input(format!("{self} cannot be watched: {why}")))
    }
}

impl PartialEq for SignalKind {
    fn eq(&self, other: &Self) -> bool {
        self.as_raw() == other.as_raw()
    }
}

impl Hash for SignalKind {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_raw().hash(hasher);
    }
}

impl fmt::Display for SignalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "signal {}", self.as_raw()),
        }
    }
}
