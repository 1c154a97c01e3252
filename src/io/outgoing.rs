//! Counts the streams that still have bytes to deliver, so that a program can wait for them.

use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use crate::error::TimedOut;
use crate::lock::lock;
use crate::runtime::{self, turn_end};
use crate::time::TimeoutExt;
use crate::waiters::{self, Waiters, Watched};

static UNFINISHED: LazyLock<Mutex<Unfinished>> = LazyLock::new(Mutex::default);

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
pub(super) struct Outgoing(());

impl Outgoing {
    pub(super) fn begin() -> Self {
        lock(&UNFINISHED).count += 1;
        Self(())
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        let mut unfinished = lock(&UNFINISHED);
        unfinished.count -= 1;
        if unfinished.count == 0 {
            let waiters = unfinished.waiters.take();
            drop(unfinished);
            waiters.wake();
        }
    }
}

/// Blocks until everything sent or fed on any stream is in the kernel, and every closed or dropped
/// stream has finished delivering. Call it before exit, which waits for nothing: a stream that
/// still has bytes queued then is reset.
///
/// # Errors
///
/// [`TimedOut`] if that takes longer than `timeout`.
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
    turn_end::run_all();
    let all_done = waiters::until(&UNFINISHED, |unfinished| (unfinished.count == 0).then_some(()));
    runtime::wait(all_done.timeout(timeout))
}
