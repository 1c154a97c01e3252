//! Shared by the test programs: watchdogs, child processes, and counts of what the process holds.
#![allow(dead_code)]

pub(crate) mod os;

use std::io::{Read, Seek, Write};
use std::panic::resume_unwind;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// Far longer than any test takes, even on a loaded machine.
pub(crate) const WATCHDOG: Duration = Duration::from_secs(90);

pub(crate) const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Runs `body` on a thread of its own, and fails the test if it hangs.
pub(crate) fn watched<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> T {
    let (alive, ended) = mpsc::channel::<()>();
    let thread = thread::spawn(move || {
        let _alive = alive;
        body()
    });
    assert_eq!(ended.recv_timeout(WATCHDOG), Err(RecvTimeoutError::Disconnected), "it hangs");
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// `block_on` under a watchdog.
pub(crate) fn run<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    watched(|| uvtask::block_on(future))
}

/// Whether this process is a test's own child.
pub(crate) fn is_child() -> bool {
    env::var_os("UVTASK_TEST_CHILD").is_some()
}

/// A command that runs the calling test again, alone, with [`is_child`] true.
pub(crate) fn child_command() -> Command {
    let test = thread::current().name().expect("called on the test's thread").to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([&test, "--exact", "--nocapture", "--include-ignored"]);
    command.env("UVTASK_TEST_CHILD", "1").stdin(Stdio::null());
    command
}

/// Runs `command` under a watchdog, asserts that it succeeds, and gives all that it printed.
pub(crate) fn succeed(command: &mut Command) -> String {
    let mut log = tempfile::tempfile().unwrap();
    command.stdout(log.try_clone().unwrap()).stderr(log.try_clone().unwrap());
    let mut child = command.spawn().unwrap();
    let start = Instant::now();
    let status = loop {
        match child.try_wait().unwrap() {
            Some(status) => break status,
            None if start.elapsed() > WATCHDOG => child.kill().unwrap(),
            None => thread::sleep(ms(1)),
        }
    };
    let mut output = Vec::new();
    log.rewind().unwrap();
    log.read_to_end(&mut output).unwrap();
    let output = String::from_utf8_lossy(&output).into_owned();
    assert!(status.success(), "{status} after {:?}:\n{output}", start.elapsed());
    output
}

/// Runs `body` in a process of its own, for a test that touches process-wide state.
pub(crate) fn isolated(body: impl FnOnce()) {
    if is_child() {
        return body();
    }
    let output = succeed(&mut child_command());
    assert!(output.contains("running 1 test"), "the child did not find the test:\n{output}");
}

/// Waits, without the runtime, until `condition` holds.
#[track_caller]
pub(crate) fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < WATCHDOG / 2, "never happened: {what}");
        thread::sleep(ms(1));
    }
}

/// Whether `program` is installed. CI installs it, so there its absence is a failure.
pub(crate) fn have(program: &str) -> bool {
    let found =
        env::split_paths(&env::var_os("PATH").unwrap()).any(|dir| dir.join(program).exists());
    require(program, found)
}

/// Gives `found`, and says so if `what` was not. In CI that is a failure.
pub(crate) fn require(what: &str, found: bool) -> bool {
    assert!(found || env::var_os("CI").is_none(), "{what} is not installed");
    if !found {
        // Written directly, since the test harness would hide `eprintln!`.
        let notice = format!("skipped: {what} is not installed\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    found
}

pub(crate) fn open_descriptors() -> usize {
    fs::read_dir("/proc/self/fd").unwrap().count()
}

/// The names of the process's threads, as the kernel has them: cut to 15 bytes.
pub(crate) fn thread_names() -> Vec<String> {
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let names = threads.filter_map(|thread| fs::read_to_string(thread.path().join("comm")).ok());
    names.map(|name| name.trim_end().to_owned()).collect()
}

pub(crate) fn resident_bytes() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
}
