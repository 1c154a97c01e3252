//! A child with chosen standard streams, and things to choose.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{self, Child, ExitStatus, Stdio};

use tempfile::NamedTempFile;
use uvtask::io::ByteStream;

use crate::support::os::{pty, set_disposition};
use crate::support::{child_command, eventually, is_child};

/// In the child, runs `body` with the name of its case, and exits. In the parent, does nothing.
pub(crate) fn in_child(body: impl AsyncFnOnce(&str)) {
    if !is_child() {
        return;
    }
    // The chosen output came as descriptor 2, so that the harness's own lines stay out of it.
    io::stdout().flush().unwrap();
    swap_outputs();
    set_disposition(libc::SIGPIPE, libc::SIG_DFL);
    // SAFETY: none of these has preconditions.
    unsafe {
        assert_ne!(libc::setsid(), -1);
        // A child that hangs dies, which also ends the parent's reads.
        libc::alarm(30);
    }
    let case = std::env::var("UVTASK_TEST_CASE").unwrap();
    uvtask::block_on(body(&case));
    process::exit(0);
}

pub(crate) fn swap_outputs() {
    let first = io::stdout().as_fd().try_clone_to_owned().unwrap();
    // SAFETY: all are open, and stay so.
    unsafe { assert_eq!((libc::dup2(2, 1), libc::dup2(first.as_raw_fd(), 2)), (1, 2)) };
}

/// std fills the closed ones before `main`, so the child has to do this itself.
pub(crate) fn close_standard(number: libc::c_int) {
    // SAFETY: std's handles tolerate a closed standard stream.
    assert_eq!(unsafe { libc::close(number) }, 0);
}

#[track_caller]
pub(crate) fn assert_blocking() {
    for number in 0..3 {
        // SAFETY: this only reads the flags.
        let flags = unsafe { libc::fcntl(number, libc::F_GETFL) };
        assert_eq!(flags & libc::O_NONBLOCK, 0, "descriptor {number}");
    }
}

/// The running child. What it prints to its standard error is its log.
pub(crate) struct Subject {
    case: String,
    child: Child,
    log: NamedTempFile,
}

impl Subject {
    pub(crate) fn start(case: &str, input: impl Into<Stdio>, output: impl Into<Stdio>) -> Self {
        let (log, mut command) = (NamedTempFile::new().unwrap(), child_command());
        command.env("UVTASK_TEST_CASE", case).stdin(input).stderr(output);
        let child = command.stdout(log.reopen().unwrap()).spawn().unwrap();
        Self { case: case.to_owned(), child, log }
    }

    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits until it has logged `note` in brackets.
    #[track_caller]
    pub(crate) fn await_note(&mut self, note: &str) {
        let note = format!("[{note}]");
        eventually(&note, || !self.is_running() || self.log().contains(&note));
        assert!(self.log().contains(&note), "{}: no {note}:\n{}", self.case, self.log());
    }

    pub(crate) fn status(&mut self) -> ExitStatus {
        eventually("the child ends", || !self.is_running());
        self.child.wait().unwrap()
    }

    #[track_caller]
    pub(crate) fn succeed(mut self) {
        let (status, log) = (self.status(), self.log());
        assert!(
            status.success() && log.contains("running 1 test"),
            "{}: {status}\n{log}",
            self.case
        );
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Our end and the child's end of a "pipe", a "socket" or a "pty".
pub(crate) fn link(kind: &str, child_reads: bool) -> (File, File) {
    let (ours, theirs): (OwnedFd, OwnedFd) = match (kind, child_reads) {
        ("pipe", true) => io::pipe().map(|(reader, writer)| (writer.into(), reader.into())),
        ("pipe", false) => io::pipe().map(|(reader, writer)| (reader.into(), writer.into())),
        ("socket", _) => UnixStream::pair().map(|(ours, theirs)| (ours.into(), theirs.into())),
        ("pty", _) => return pty(),
        _ => panic!("no such link: {kind}"),
    }
    .unwrap();
    (ours.into(), theirs.into())
}

/// Reads to the end, which a pty gives as `EIO`.
pub(crate) fn collect(mut source: impl Read) -> Vec<u8> {
    let mut all = Vec::new();
    if let Err(error) = source.read_to_end(&mut all) {
        assert_eq!(error.raw_os_error(), Some(libc::EIO));
    }
    all
}

pub(crate) async fn read_all(stream: &ByteStream) -> Vec<u8> {
    let mut all = Vec::new();
    while let Some(bytes) = stream.recv().await.unwrap() {
        all.extend_from_slice(&bytes);
    }
    all
}

/// More than any pipe or socket holds, in letters, which a terminal leaves alone.
pub(crate) fn large() -> Vec<u8> {
    b"abcdefghijklmnopqrstuvw".repeat(50_000)
}
