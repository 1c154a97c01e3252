//! Set-ups that several topics share.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::{fs, io};

use uvtask::io::ByteStream;
use uvtask::process::{Child, Command};

use crate::support::{WATCHDOG, eventually, isolated, run};

pub(crate) const MISSING: &str = "/no/such/program";

pub(crate) fn sh(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

/// What `command` prints. It must succeed.
#[track_caller]
pub(crate) fn printed(command: &mut Command) -> String {
    let output = run(command.output()).unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Runs `body` in a session of its own, where a stray signal to the group reaches nothing else.
pub(crate) fn in_session(body: impl FnOnce()) {
    isolated(|| {
        // SAFETY: it has no preconditions.
        assert_ne!(unsafe { libc::setsid() }, -1);
        body();
    });
}

pub(crate) fn set_descriptor_limit(count: libc::rlim_t) {
    let limit = libc::rlimit { rlim_cur: count, rlim_max: count };
    // SAFETY: the struct is valid for reading.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit) }, 0);
}

/// Waits until this process has no children, not even zombies. It reaps none.
#[track_caller]
pub(crate) fn await_no_children() {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: all zeroes is a valid `siginfo_t`, and it is valid for writing.
    let ask = || unsafe { libc::waitid(libc::P_ALL, 0, &mut std::mem::zeroed(), options) };
    eventually("every child is reaped", || ask() == -1);
    assert_eq!(io::Error::last_os_error().raw_os_error(), Some(libc::ECHILD));
}

/// The signal that ends `child`.
pub(crate) fn fatal_signal(child: &Child) -> Option<i32> {
    let child = child.clone();
    run(async move { child.wait().await }).unwrap().signal()
}

/// The value of a field of `/proc/<process>/status`.
pub(crate) fn status_field(process: impl std::fmt::Display, field: &str) -> String {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    value.unwrap().trim().to_owned()
}

/// Bytes in which a lost or misplaced chunk shows.
pub(crate) fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = (0..251).collect::<Vec<u8>>().repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes
}

pub(crate) async fn read_all(stream: &ByteStream) -> Vec<u8> {
    let mut all = Vec::new();
    while let Some(bytes) = stream.recv().await.unwrap() {
        all.extend_from_slice(&bytes);
    }
    all
}

/// A line to a process that echoes, and that ends once this is dropped. So no test leaves one behind.
pub(crate) struct Echo(UnixStream);

impl Echo {
    /// Runs `script`, which has the line as descriptor 0, and makes what `start` does of it.
    pub(crate) fn script<T>(script: &str, start: impl FnOnce(&mut Command) -> T) -> (T, Self) {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(WATCHDOG / 2)).unwrap();
        let started = start(sh(script).stdin(OwnedFd::from(theirs)));
        let mut greeting = String::new();
        BufReader::new(&ours).read_line(&mut greeting).unwrap();
        assert_eq!(greeting, "ready\n");
        (started, Self(ours))
    }

    pub(crate) fn start<T>(start: impl FnOnce(&mut Command) -> T) -> (T, Self) {
        Self::script("echo ready >&0; exec cat >&0", start)
    }

    pub(crate) fn spawn() -> (Child, Self) {
        Self::start(|command| command.spawn().unwrap())
    }

    #[track_caller]
    pub(crate) fn assert_alive(&self) {
        let mut reply = [0; 4];
        (&self.0).write_all(b"ping").unwrap();
        (&self.0).read_exact(&mut reply).unwrap();
        assert_eq!(&reply, b"ping");
    }

    #[track_caller]
    pub(crate) fn await_death(&self) {
        assert_eq!((&self.0).read(&mut [0]).unwrap(), 0);
    }
}
