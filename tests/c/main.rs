//! The C library, as `make install` leaves it. Most of the checks are in the C programs beside this file.

mod examples;
mod installation;
mod library;
#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use library::{Linkage, Program, ROOT, output, pkg_config, shared_library};

fn passes_linked_both_ways(source: &str, flags: &[String]) {
    for linkage in [Linkage::Shared, Linkage::Static] {
        output(&mut Program::build(format!("tests/c/{source}"), linkage, flags).command());
    }
}

macro_rules! programs {
    ($directory:ident: $($name:ident)*) => {
        mod $directory {$(
            #[test]
            fn $name() {
                let source = concat!(stringify!($directory), "/", stringify!($name), ".c");
                super::passes_linked_both_ways(source, &[]);
            }
        )*}
    };
}

programs!(api: tasks queues streams datagrams addresses system bad_input before_the_loop stop_then_free);
programs!(hosts: sigpipe forks daemonizes signalfd exits_busy);
programs!(properties: conversations);

#[test]
fn a_cpp_program_is_a_host() {
    if support::have("c++") {
        passes_linked_both_ways("hosts/cpp.cpp", &[]);
    }
}

#[test]
fn python_is_a_host() {
    if support::have("python3") {
        let script = format!("{ROOT}/tests/c/hosts/with_ctypes.py");
        output(Command::new("python3").arg(script).arg(shared_library()));
    }
}

#[test]
fn a_host_keeps_its_own_libuv() {
    let found = Command::new("pkg-config").args(["--exists", "libuv"]).status().unwrap().success();
    if support::require("libuv", found) {
        passes_linked_both_ways("hosts/own_libuv.c", &pkg_config(&["--cflags", "--libs", "libuv"]));
    }
}

#[test]
fn a_host_loads_and_unloads_it_repeatedly() {
    let host = Program::build("tests/c/hosts/reload.c", Linkage::None, &[]);
    output(host.command().arg(shared_library()));
}
