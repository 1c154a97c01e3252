//! What std's `Command` lacks: a new session, extra descriptors, any signal, and a way to hear of
//! exit.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::panic::{self, AssertUnwindSafe};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::{io, mem, ptr};

use super::descriptor::{self, Identity};
use super::syscall;
use crate::lock::lock;

/// What a child says when one of its descriptors' numbers has changed hands since it was planned.
const PLAN_IS_STALE: c_int = libc::EREMOTE;

/// Spawns one command's children.
#[derive(Default)]
pub(crate) struct Spawner {
    pub(crate) makes_session: bool,
    /// By the number that each has in the child.
    pub(crate) extras: BTreeMap<RawFd, OwnedFd>,
    /// Shared with the command's hook, once it has one. That makes std fork, which is slower.
    plan: Option<Arc<Mutex<Plan>>>,
}

/// What a child does between `fork` and `exec`.
#[derive(Default)]
struct Plan {
    makes_session: bool,
    moves: Vec<Move>,
}

struct Move {
    /// No target has its number, so that no move overwrites it.
    source: OwnedFd,
    target: RawFd,
    /// std reports a failed `exec` through a descriptor of its own, which must not be overwritten.
    /// So the target's number is kept taken while std opens that, and the child checks that it was.
    occupant: Option<Identity>,
    _filler: OwnedFd,
}

impl Spawner {
    pub(crate) fn spawn(&mut self, command: &mut Command) -> io::Result<Child> {
        // std's pipes must not get 0, 1 or 2, which the child would overwrite, or close at `exec`.
        if (0..=libc::STDERR_FILENO).any(|number| descriptor::stat(number).is_err()) {
            descriptor::open_null()?;
        }
        // std panics if it cannot reap a child that has failed to start.
        panic::catch_unwind(AssertUnwindSafe(|| self.follow_plan(command))).unwrap_or_else(|_| {
            let message = "it failed to start, and the reason is lost while SIGCHLD is ignored";
            Err(crate::error::coded(io::ErrorKind::Other, -libc::ECHILD, message))
        })
    }

    fn follow_plan(&mut self, command: &mut Command) -> io::Result<Child> {
        if self.plan.is_none() && !self.makes_session && self.extras.is_empty() && !blocks_signals()
        {
            return command.spawn();
        }
        let shared = Arc::clone(self.plan.get_or_insert_with(|| add_hook(command)));
        let mut tries_left = 100;
        loop {
            *lock(&shared) = self.make_plan()?;
            let spawned = command.spawn();
            *lock(&shared) = Plan::default();
            match spawned {
                Err(error) if error.raw_os_error() == Some(PLAN_IS_STALE) && tries_left > 0 => {
                    tries_left -= 1;
                }
                spawned => return spawned,
            }
        }
    }

    fn make_plan(&self) -> io::Result<Plan> {
        let fill = |(&target, fd): (_, &OwnedFd)| descriptor::duplicate_from(fd.as_fd(), target);
        let fillers = self.extras.iter().map(fill).collect::<io::Result<Vec<_>>>()?;
        let moves = self.extras.iter().zip(fillers).map(|((&target, fd), _filler)| {
            let mut source = descriptor::duplicate_from(fd.as_fd(), 3)?;
            // Another thread may have freed a target since.
            while self.extras.contains_key(&source.as_raw_fd()) {
                source = descriptor::duplicate_from(fd.as_fd(), source.as_raw_fd() + 1)?;
            }
            Ok(Move { source, target, occupant: Identity::of(target).ok(), _filler })
        });
        Ok(Plan { makes_session: self.makes_session, moves: moves.collect::<io::Result<_>>()? })
    }
}

fn add_hook(command: &mut Command) -> Arc<Mutex<Plan>> {
    let plan = Arc::<Mutex<Plan>>::default();
    let theirs = Arc::clone(&plan);
    // SAFETY: the hook allocates nothing, and makes only async-signal-safe calls. Its lock is free,
    // since the only other user is the thread that forks.
    unsafe { command.pre_exec(move || lock(&theirs).carry_out()) };
    plan
}

impl Plan {
    fn carry_out(&self) -> io::Result<()> {
        for Move { source, target, occupant, .. } in &self.moves {
            // std's is a socket. libuv replaces a pipe of its own in every child.
            let is_socket = descriptor::stat(*target)
                .is_ok_and(|stat| stat.st_mode & libc::S_IFMT == libc::S_IFSOCK);
            if is_socket && Identity::of(*target).ok() != *occupant {
                return Err(io::Error::from_raw_os_error(PLAN_IS_STALE));
            }
            // SAFETY: this process is about to `exec`, and nothing in it uses `target` before then.
            syscall(|| unsafe { libc::dup2(source.as_raw_fd(), *target) })?;
        }
        if self.makes_session {
            // SAFETY: they have no preconditions. A group's leader, which an earlier setting of the
            // command may have made it, cannot start a session.
            syscall(|| unsafe {
                libc::setpgid(0, libc::getpgid(libc::getppid()));
                libc::setsid()
            })?;
        }
        // SAFETY: the set is a local, and is initialised before it is used.
        unsafe {
            let mut none = mem::zeroed();
            libc::sigemptyset(&raw mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const none, ptr::null_mut());
        }
        Ok(())
    }
}

/// Whether this thread has a signal mask, which a child would inherit.
fn blocks_signals() -> bool {
    // SAFETY: this only reads the mask, into a local.
    unsafe {
        let mut mask = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &raw mut mask);
        (1..=64).any(|number| libc::sigismember(&raw const mask, number) == 1)
    }
}

/// A descriptor that is readable once the process has ended.
pub(crate) fn exit_notice(_pid: u32) -> Option<OwnedFd> {
    #[cfg(target_os = "linux")]
    if super::linux_routes() {
        // SAFETY: the call makes a new descriptor.
        return unsafe { descriptor::create(|| libc::syscall(libc::SYS_pidfd_open, _pid, 0)) }.ok();
    }
    None
}

/// Blocks until the child has ended, and leaves it to be reaped.
pub(crate) fn wait_for_exit(pid: u32) {
    // SAFETY: all zeroes is a valid `siginfo_t`, and it is valid for writing.
    let _ = syscall(|| unsafe {
        let mut info = mem::zeroed();
        libc::waitid(libc::P_PID, pid, &raw mut info, libc::WEXITED | libc::WNOWAIT)
    });
}

/// Signals one process. The numbers that would mean a group, or everyone, are refused.
pub(crate) fn signal(pid: u32, number: c_int) -> io::Result<()> {
    let pid = one_id(pid, 1)?;
    // SAFETY: it has no preconditions.
    syscall(|| unsafe { libc::kill(pid, number) }).map(drop)
}

pub(crate) fn signal_group(group: u32, number: c_int) -> io::Result<()> {
    let group = one_id(group, 2)?;
    // SAFETY: it has no preconditions.
    syscall(|| unsafe { libc::killpg(group, number) }).map(drop)
}

fn one_id(id: u32, lowest: libc::pid_t) -> io::Result<libc::pid_t> {
    let id = libc::pid_t::try_from(id).ok().filter(|&id| id >= lowest);
    id.ok_or_else(|| io::Error::from_raw_os_error(libc::ESRCH))
}
