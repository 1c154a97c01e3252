//! Where a child's program is found, and what the child takes over from us.
//!
//! A detached child is started by `fork` and a plain one is not, so most tests try both.

use std::io::{ErrorKind, Read};
use std::net::TcpStream;
use std::os::fd::FromRawFd;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;

use uvtask::fs::{self, File};
use uvtask::net::{TcpSocket, UnixListener};
use uvtask::process::Command;
use uvtask::signal::{Signal, SignalKind};
use uvtask::{block_on, error_name};

use crate::kit::{MISSING, fatal_signal, printed, sh, status_field};
use crate::support::os::set_disposition;
use crate::support::{WATCHDOG, child_command, is_child, isolated, run};

/// A folder whose `bin/only-here` is a shell.
fn folder_with_program() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("bin")).unwrap();
    symlink("/bin/sh", folder.path().join("bin/only-here")).unwrap();
    folder
}

fn greeter(program: &str, is_detached: bool) -> Command {
    let mut command = Command::new(program);
    command.arg0("sh").args(["-c", "echo found"]).detached(is_detached);
    command
}

#[test]
fn the_program_is_looked_for_in_the_childs_path_and_not_in_ours() {
    let folder = folder_with_program();
    let path = format!("{0}/missing:{0}/bin", folder.path().display());
    for is_detached in [false, true] {
        assert_eq!(printed(greeter("only-here", is_detached).env("PATH", &path)), "found\n");
        let error = greeter("sh", is_detached).env("PATH", &path).spawn().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
    }
}

#[test]
fn a_relative_program_is_relative_to_the_childs_directory() {
    let folder = folder_with_program();
    for is_detached in [false, true] {
        for (directory, program) in [("bin", "./only-here"), ("", "bin/only-here")] {
            let directory = folder.path().join(directory);
            assert_eq!(printed(greeter(program, is_detached).current_dir(directory)), "found\n");
        }
    }
}

#[test]
fn an_ordinary_user_may_choose_neither_roots_user_nor_its_group() {
    isolated(|| {
        // SAFETY: they have no preconditions.
        assert!(unsafe { libc::geteuid() != 0 || libc::setgid(65534) | libc::setuid(65534) == 0 });
        for error in [sh("").uid(0).spawn().unwrap_err(), sh("").gid(0).spawn().unwrap_err()] {
            assert_eq!(error_name(&error), "EPERM", "{error}");
        }
    });
}

#[test]
fn an_ignored_signal_stays_ignored_and_a_watched_one_has_its_default_action() {
    isolated(|| {
        set_disposition(libc::SIGHUP, libc::SIG_IGN);
        set_disposition(libc::SIGTERM, libc::SIG_DFL);
        let _watcher = Signal::new(SignalKind::Terminate).unwrap();
        for is_detached in [false, true] {
            let mut command = Command::new("sleep");
            let child = command.arg("80").detached(is_detached).kill_on_drop(true).spawn().unwrap();
            let ignored = u64::from_str_radix(&status_field(child.id(), "SigIgn"), 16).unwrap();
            assert_ne!(ignored & 1 << (libc::SIGHUP - 1), 0);
            child.signal(SignalKind::Hangup).unwrap();
            child.signal(SignalKind::Terminate).unwrap();
            assert_eq!(fatal_signal(&child), Some(libc::SIGTERM));
        }
    });
}

#[test]
fn files_listings_and_watches_are_not_inherited() {
    isolated(|| {
        let (folder, mut ls) = (tempfile::tempdir().unwrap(), Command::new("ls"));
        let before = printed(ls.arg("/proc/self/fd"));
        let (temporary, path) = fs::create_temp_file(folder.path().join("t")).wait().unwrap();
        let listener = UnixListener::bind(folder.path().join("socket")).wait().unwrap();
        let _held = (
            temporary,
            File::open(path).wait().unwrap(),
            fs::read_dir(folder.path()).wait().unwrap(),
            fs::watch(folder.path()).wait().unwrap(),
            uvtask::io::Poll::new(&listener).unwrap(),
        );
        assert_eq!(printed(&mut ls), before);
    });
}

#[test]
fn a_child_can_listen_on_a_socket_that_we_have_bound() {
    if is_child() {
        // SAFETY: the parent gave this descriptor, and nothing else here uses it.
        let socket = TcpSocket::from_std(unsafe { TcpStream::from_raw_fd(3) }).unwrap();
        let listener = socket.listen(1).unwrap();
        println!("[listening]");
        return run(async move { listener.accept().await?.0.send("from the child").await })
            .unwrap();
    }
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0)).unwrap();
    let (address, mut command) = (socket.local_addr().unwrap(), Command::new(""));
    *command.as_std_mut() = child_command();
    command.fd(3, socket).stdout(uvtask::process::Stdio::piped()).kill_on_drop(true);
    let child = command.spawn().unwrap();
    let output = child.stdout.as_ref().unwrap();
    while !block_on(output.read_line(999)).unwrap().unwrap().contains("[listening]") {}
    let (mut client, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
    client.set_read_timeout(Some(WATCHDOG / 2)).unwrap();
    client.read_to_string(&mut reply).unwrap();
    assert_eq!(reply, "from the child");
    assert!(run(child.wait_with_output()).unwrap().status.success());
}

#[test]
fn a_childs_end_is_heard_among_failed_spawns() {
    let statuses = Vec::from_iter((0..20).map(|code| {
        let status = sh(&format!("exit {code}")).status();
        for round in 0..4 {
            Command::new(MISSING).detached(round % 2 == 0).spawn().unwrap_err();
        }
        status
    }));
    for (code, status) in (0..).zip(statuses) {
        let status = run(status).unwrap();
        assert_eq!((status.code(), status.signal()), (Some(code), None));
    }
}
