//! What becomes of a child when its handle, or its parent, goes.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::thread;

use uvtask::process::Command;

use crate::kit::{Echo, await_no_children, in_session, sh};
use crate::support::{WATCHDOG, child_command, is_child, ms, succeed};

type Holder = fn(&mut Command) -> Box<dyn Send>;

/// Each way to hold a child.
const HOLDERS: [Holder; 4] = [
    |command| Box::new(command.spawn().unwrap()),
    |command| Box::new(command.status()),
    |command| Box::new(command.output()),
    |command| Box::new(command.spawn().unwrap().wait_with_output()),
];

#[test]
fn kill_on_drop_kills_and_reaps() {
    in_session(|| {
        for hold in HOLDERS {
            let (holder, echo) = Echo::start(|command| hold(command.kill_on_drop(true)));
            echo.assert_alive();
            drop(holder);
            echo.await_death();
            // This one may be dropped before its task has first run.
            drop(hold(Command::new("sleep").arg("80").kill_on_drop(true)));
            await_no_children();
        }
    });
}

#[test]
fn otherwise_it_runs_on_and_is_reaped() {
    in_session(|| {
        for hold in HOLDERS {
            let (_, echo) =
                Echo::start(|command| drop(hold(command.kill_on_drop(true).kill_on_drop(false))));
            // Time for a wrong kill to land.
            thread::sleep(ms(20));
            echo.assert_alive();
            drop(echo);
            await_no_children();
        }
    });
}

#[test]
fn only_the_last_clone_kills() {
    in_session(|| {
        let (child, echo) = Echo::start(|command| command.kill_on_drop(true).spawn().unwrap());
        let last = child.clone();
        drop(child.clone());
        drop(child);
        echo.assert_alive();
        drop(last);
        echo.await_death();
    });
}

#[test]
fn exit_neither_waits_for_children_nor_kills_them() {
    if is_child() {
        sh("exec cat >&0").kill_on_drop(true).status().detach();
        let _held = sh("exec cat >&0").kill_on_drop(true).spawn().unwrap();
        std::process::exit(0);
    }
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    ours.set_read_timeout(Some(WATCHDOG / 2)).unwrap();
    succeed(child_command().stdin(OwnedFd::from(theirs)));
    let mut reply = [0; 4];
    ours.write_all(b"ping").unwrap();
    ours.read_exact(&mut reply).unwrap();
    assert_eq!(&reply, b"ping");
}
