//! A private network for one test.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::{child_command, have, is_child, succeed};

const MAKE_PAIR: &str = "link add near index 10 type veth peer name far index 11";

pub(crate) fn ip(arguments: &str) -> String {
    succeed(Command::new("ip").args(arguments.split(' ')))
}

fn unshared(command: &mut Command) -> &mut Command {
    // SAFETY: the closure only makes a system call, which is allowed after a fork.
    unsafe {
        command.pre_exec(|| match libc::unshare(libc::CLONE_NEWNET) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        })
    }
}

/// Runs `body` in a process whose network is `lo` and a veth pair: `near` (192.0.2.1) and `far`.
pub(crate) fn in_namespace(body: impl FnOnce()) {
    if is_child() {
        assert_eq!(ip("-o link show up"), "", "this is not a new namespace");
        ip(MAKE_PAIR);
        ip("address add 192.0.2.1/24 dev near");
        for device in ["lo", "near", "far"] {
            ip(&format!("link set {device} up"));
        }
        return body();
    }
    if !have("ip") {
        return;
    }
    let probe = unshared(Command::new("ip").args(MAKE_PAIR.split(' '))).output();
    if !probe.as_ref().is_ok_and(|output| output.status.success()) {
        let test = std::thread::current().name().unwrap().to_owned();
        let notice = format!("skipped {test}: no network namespace with a veth pair: {probe:?}\n");
        // Written directly, since the test harness would hide `eprintln!`.
        return io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    let output = succeed(unshared(&mut child_command()));
    assert!(output.contains("running 1 test"), "the child did not find the test:\n{output}");
}
