//! Hearing that a child has ended, and reaping it.
//!
//! Only this reaps, and under the lock that signals are sent under. So until there is a status, the
//! child's number cannot have gone to another process.

use std::io;
use std::process::{self, ExitStatus};
use std::sync::{Arc, Mutex};

use crate::io::gate::{Gate, Listed};
use crate::lock::lock;
use crate::runtime::thread;
use crate::sys::spawn;
use crate::task::spawn_inline;
use crate::uv::Code;
use crate::waiters::{Waiters, Watched};

pub(super) struct Life {
    child: process::Child,
    pub(super) status: Option<Result<ExitStatus, Code>>,
    waiters: Waiters,
}

impl Watched for Life {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.waiters
    }
}

impl Life {
    /// Says whether the child has ended.
    fn reap(&mut self) -> bool {
        self.status = self.child.try_wait().map_err(|error| Code::of(&error)).transpose();
        self.status.is_some()
    }
}

/// Watches `child` on the loop, or, where the system has no descriptor for that, on a thread.
pub(super) fn watch(child: process::Child) -> io::Result<Arc<Mutex<Life>>> {
    let pid = child.id();
    let life = Arc::new(Mutex::new(Life { child, status: None, waiters: Waiters::new() }));
    let theirs = Arc::clone(&life);
    if let Some(Ok(gate)) = spawn::exit_notice(pid).map(|fd| Gate::new(fd, "child process")) {
        spawn_inline(watch_on_loop(Listed::new(gate), theirs, pid)).detach();
    } else {
        watch_on_thread(theirs, pid)?;
    }
    Ok(life)
}

async fn watch_on_loop(gate: Listed, life: Arc<Mutex<Life>>, pid: u32) {
    let reap = || lock(&life).reap().then_some(()).ok_or_else(|| io::ErrorKind::WouldBlock.into());
    // It has only just started.
    gate.doubt_readiness();
    let reaped = gate.wait(|_| reap()).await;
    gate.close_soon();
    match reaped {
        Ok(()) => announce(&life),
        Err(_) => _ = watch_on_thread(life, pid),
    }
}

/// If no thread can be started, the child is killed: nobody could hear of its end.
fn watch_on_thread(life: Arc<Mutex<Life>>, pid: u32) -> io::Result<()> {
    let finish = move |life: &Mutex<Life>| {
        spawn::wait_for_exit(pid);
        lock(life).reap();
        announce(life);
    };
    let theirs = Arc::clone(&life);
    thread::start("child", move || finish(&theirs)).inspect_err(|_| {
        let _ = lock(&life).child.kill();
        finish(&life);
    })
}

fn announce(life: &Mutex<Life>) {
    let waiters = lock(life).waiters.take();
    waiters.wake();
}
