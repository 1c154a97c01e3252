//! What the process still has to deliver, so that a program can wait for it before exit.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use super::linger::Checks;
use super::outbox::Aftermath;
use super::stream::Core;
use crate::error::TimedOut;
use crate::lock::lock;
use crate::registry::Registry;
use crate::sys::medium::Medium;
use crate::time::TimeoutExt;
use crate::waiters::{self, Waiters, Watched};
use crate::{fork, runtime, sys};

pub(super) static STREAMS: LazyLock<Registry<Core>> = LazyLock::new(|| {
    /// Fed bytes get out, or else make exit reset their connection.
    extern "C" fn flush_at_exit() {
        if !fork::is_child() {
            flush_all();
            wait_for_terminals();
        }
    }
    sys::process::at_exit(flush_at_exit);
    Registry::new()
});

static UNFINISHED: LazyLock<Mutex<Unfinished>> = LazyLock::new(Mutex::default);

fn flush_all() {
    STREAMS.each().for_each(|core| core.pump(core.lock_outbox(), Aftermath::default()));
}

/// A foreign terminal is written only by the pool, which exit would not give a chance.
fn wait_for_terminals() {
    const PATIENCE: Duration = Duration::from_millis(100);

    let began = Instant::now();
    for core in STREAMS.each().filter(|core| core.medium() == Medium::ForeignTerminal) {
        while !core.lock_outbox().is_flushed() && began.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// The streams and sockets that have bytes queued or are closing, and the changes to files.
#[derive(Default)]
struct Unfinished {
    count: usize,
    waiters: Waiters,
}

impl Watched for Unfinished {
    fn waiters(&mut self) -> &mut Waiters {
        &mut self.waiters
    }
}

/// Holds up [`drain`] while it lives. Dropping it wakes waiters, so drop it with no lock held.
pub(crate) struct Outgoing(());

impl Outgoing {
    pub(crate) fn begin() -> Self {
        lock(&UNFINISHED).count += 1;
        Self(())
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        if fork::is_child() {
            return;
        }
        let mut unfinished = lock(&UNFINISHED);
        unfinished.count -= 1;
        if unfinished.count == 0 {
            let waiters = unfinished.waiters.take();
            drop(unfinished);
            waiters.wake();
        }
    }
}

/// Blocks until exit would cut no stream short: everything sent or fed, on open and closed streams,
/// has reached its peer, or its connection has failed; every datagram is in the kernel; and every
/// change to a file has been made. Exit itself waits for nothing.
///
/// It may be called on any thread, and inside a task. A failure of one connection is that stream's
/// to report, not this call's.
///
/// # Errors
///
/// [`TimedOut`] if that takes longer than `timeout`. Allow more than 2 s: a closed stream gives a
/// peer that was still writing that long to read what it has acknowledged.
///
/// # Panics
///
/// In a child forked after the runtime's first use.
///
/// ```
/// uvtask::drain(std::time::Duration::from_secs(5))?;
/// # std::io::Result::Ok(())
/// ```
#[track_caller]
pub fn drain(timeout: Duration) -> Result<(), TimedOut> {
    runtime::start();
    flush_all();
    let all_delivered = async {
        none_unfinished().await;
        // If input is unread at exit, the kernel resets the connection and drops what it holds.
        let (mut streams, mut checks) = (STREAMS.list(), Checks::new());
        loop {
            streams.retain(|core| core.upgrade().as_ref().is_some_and(is_in_transit));
            if streams.is_empty() {
                break;
            }
            checks.next().await;
        }
        none_unfinished().await;
    };
    runtime::wait(all_delivered.timeout(timeout))
}

fn none_unfinished() -> impl Future<Output = ()> {
    waiters::until(&UNFINISHED, |unfinished| (unfinished.count == 0).then_some(()))
}

fn is_in_transit(core: &Arc<Core>) -> bool {
    let (fd, medium) = (core.uv.fd(), core.medium());
    let is_half_closed = core.lock_outbox().is_half_closed;
    medium.unacknowledged(fd, is_half_closed) > 0 && !medium.is_disconnected(fd)
}
