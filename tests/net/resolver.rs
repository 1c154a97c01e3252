//! Runs a test in a process whose `getaddrinfo` is the mock in `resolver.c`.

use std::process::Command;
use std::{env, fs};

use crate::support::{child_command, is_child, succeed};

pub(crate) fn with_mock_resolver(body: impl FnOnce()) {
    repeat_with_mock_resolver(1, body);
}

/// Runs `body` in `runs` processes, one after another.
pub(crate) fn repeat_with_mock_resolver(runs: usize, body: impl FnOnce()) {
    if is_child() {
        // The loader only warns of a library that it cannot preload.
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        assert!(maps.contains("mock-resolver.so"), "the mock is not loaded");
        return body();
    }
    let folder = tempfile::tempdir().unwrap();
    let [source, library, log, gate] =
        ["resolver.c", "mock-resolver.so", "log", "gate"].map(|name| folder.path().join(name));
    fs::write(&source, include_str!("resolver.c")).unwrap();
    let flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o"];
    succeed(Command::new("cc").args(flags).args([&library, &source]));
    for _ in 0..runs {
        fs::write(&log, "").unwrap();
        let settings = [("LD_PRELOAD", &library), ("RESOLVER_LOG", &log), ("RESOLVER_GATE", &gate)];
        assert!(succeed(child_command().envs(settings)).contains("1 passed"));
    }
}

/// The hosts that have reached the resolver, in order.
pub(crate) fn asked() -> Vec<String> {
    let log = fs::read_to_string(env::var_os("RESOLVER_LOG").unwrap()).unwrap();
    log.lines().map(str::to_owned).collect()
}

/// Lets the lookups of hosts with the label `gated` return.
pub(crate) fn open_gate() {
    fs::write(env::var_os("RESOLVER_GATE").unwrap(), "").unwrap();
}
