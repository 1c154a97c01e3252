//! Signals, groups and sessions.

use std::io::ErrorKind;

use uvtask::process::{Child, Command, kill};
use uvtask::signal::SignalKind::{Kill, Other, Terminate, User1};
use uvtask::{block_on, error_name};

use crate::kit::{Echo, fatal_signal, in_session, printed, status_field};
use crate::support::os::set_disposition;

/// Starts a second process in the child's group. That one echoes, and the child then does `rest`.
fn with_member(rest: &str, set: fn(&mut Command) -> &mut Command) -> (Child, Echo) {
    let script = format!("exec 3<&0; (echo ready; exec cat) <&3 >&3 & {rest}");
    Echo::script(&script, |command| set(command).spawn().unwrap())
}

const LEADERS: [fn(&mut Command) -> &mut Command; 3] = [
    |command| command.process_group(0),
    |command| command.detached(true),
    |command| command.process_group(0).detached(true),
];

fn group_and_session(pid: u32) -> (u32, u32) {
    // SAFETY: they have no preconditions.
    unsafe { (libc::getpgid(pid as i32) as u32, libc::getsid(pid as i32) as u32) }
}

#[test]
fn a_signal_reaches_the_child_alone() {
    in_session(|| {
        type Sender = fn(&Child) -> std::io::Result<()>;
        let senders: [(Sender, _); 3] = [
            (Child::kill, libc::SIGKILL),
            (|child| child.signal(Terminate), libc::SIGTERM),
            (|child| kill(child.id(), User1), libc::SIGUSR1),
        ];
        for (send, signal) in senders {
            let (child, member) = with_member("wait", LEADERS[0]);
            send(&child).unwrap();
            assert_eq!(fatal_signal(&child), Some(signal));
            member.assert_alive();
            // It has ended, so these do nothing.
            child.kill().unwrap();
            child.signal(Terminate).unwrap();
            assert_eq!(fatal_signal(&child), Some(signal));
        }
    });
}

#[test]
fn numbers_that_are_no_signal_or_no_single_process_are_refused() {
    in_session(|| {
        let (child, echo) = Echo::start(|command| command.process_group(0).spawn().unwrap());
        kill(child.id(), Other(0)).unwrap();
        for bad in [Other(-1), Other(1000)] {
            for outcome in [child.signal(bad), child.signal_group(bad), kill(child.id(), bad)] {
                assert_eq!(error_name(&outcome.unwrap_err()), "EINVAL");
            }
        }
        // Signal 0, so that nothing is harmed if one gets through.
        for pid in [0, u32::MAX, child.id().wrapping_neg(), i32::MAX as u32] {
            assert_eq!(kill(pid, Other(0)).unwrap_err().raw_os_error(), Some(libc::ESRCH), "{pid}");
        }
        echo.assert_alive();
    });
}

#[test]
fn groups_and_sessions_are_as_asked() {
    in_session(|| {
        let us = std::process::id();
        let (plain, _echo) = Echo::start(|command| command.detached(false).spawn().unwrap());
        assert_eq!(group_and_session(plain.id()), (us, us));
        for (set, has_session) in LEADERS.into_iter().zip([false, true, true]) {
            let (child, _echo) = Echo::start(|command| set(command).spawn().unwrap());
            let id = child.id();
            assert_eq!(group_and_session(id), (id, if has_session { id } else { us }));
        }
    });
}

#[test]
fn a_command_that_has_run_in_a_group_can_be_detached() {
    in_session(|| {
        let mut command = Command::new("cut");
        command.args(["-d ", "-f1,6", "/proc/self/stat"]).process_group(0);
        for is_detached in [false, true, false] {
            let text = printed(command.detached(is_detached));
            let (pid, session) = text.trim().split_once(' ').unwrap();
            assert_eq!(pid == session, is_detached);
        }
    });
}

#[test]
fn signal_group_reaches_every_member() {
    in_session(|| {
        let (_, bystander) = Echo::spawn();
        for set in LEADERS {
            let (child, member) = with_member("wait", set);
            child.signal_group(Terminate).unwrap();
            assert_eq!(fatal_signal(&child), Some(libc::SIGTERM));
            member.await_death();
        }
        bystander.assert_alive();
    });
}

#[test]
fn signal_group_works_after_the_leader_has_ended() {
    in_session(|| {
        for set in LEADERS {
            let (child, member) = with_member("exit", set);
            assert!(block_on(child.wait()).unwrap().success());
            member.assert_alive();
            child.signal_group(Kill).unwrap();
            member.await_death();

            let alone = set(&mut Command::new("true")).spawn().unwrap();
            assert!(block_on(alone.wait()).unwrap().success());
            alone.signal_group(Other(0)).unwrap();
        }
    });
}

#[test]
fn kill_on_drop_takes_only_a_group_of_its_own_along() {
    in_session(|| {
        let (child, member) = with_member("wait", |command| command.kill_on_drop(true));
        drop(child);
        member.assert_alive();
        for rest in ["wait", "exit"] {
            let (child, member) =
                with_member(rest, |command| command.process_group(0).kill_on_drop(true));
            if rest == "exit" {
                block_on(child.wait()).unwrap();
            }
            drop(child);
            member.await_death();
        }
    });
}

#[test]
fn signal_group_is_refused_without_a_group_of_its_own() {
    in_session(|| {
        let (plain, plain_echo) = Echo::spawn();
        let (leader, _echo) = Echo::start(|command| command.process_group(0).spawn().unwrap());
        let (joiner, joiner_echo) =
            Echo::start(|command| command.process_group(leader.id() as i32).spawn().unwrap());
        for (child, echo) in [(&plain, &plain_echo), (&joiner, &joiner_echo)] {
            assert_eq!(child.signal_group(Kill).unwrap_err().kind(), ErrorKind::InvalidInput);
            echo.assert_alive();
        }
        leader.signal_group(Kill).unwrap();
        assert_eq!(fatal_signal(&joiner), Some(libc::SIGKILL));
        plain_echo.assert_alive();
    });
}

#[test]
fn a_child_inherits_neither_a_mask_nor_an_ignored_sigpipe() {
    in_session(|| {
        set_disposition(libc::SIGPIPE, libc::SIG_IGN);
        // SAFETY: the set is a local, and is initialised before it is used.
        unsafe {
            let mut all = std::mem::zeroed();
            libc::sigfillset(&raw mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, std::ptr::null_mut());
        }
        let ours = status_field("thread-self", "SigBlk");
        // Not a shell, which may clear the mask itself.
        let child = Command::new("sleep").arg("80").kill_on_drop(true).spawn().unwrap();
        let mask = |field| u64::from_str_radix(&status_field(child.id(), field), 16).unwrap();
        assert_eq!((mask("SigBlk"), mask("SigIgn") & 1 << (libc::SIGPIPE - 1)), (0, 0));
        assert_eq!(status_field("thread-self", "SigBlk"), ours);
        child.signal(Terminate).unwrap();
        assert_eq!(fatal_signal(&child), Some(libc::SIGTERM));
    });
}
