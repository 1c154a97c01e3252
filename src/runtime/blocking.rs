//! Pools of threads for calls that block. They stand in for libuv's pool, which is never started.

use std::io;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::thread;
use crate::config::settings;
use crate::hook;
use crate::lock::lock;

/// How long a thread stays idle before it ends.
const IDLE_LIFE: Duration = Duration::from_secs(10);

/// For users' jobs.
pub(crate) static JOBS: LazyLock<Pool> =
    LazyLock::new(|| Pool::new("blocking", settings().config.max_blocking_threads));

/// For name lookups, apart so that stuck lookups and long jobs cannot starve each other.
pub(crate) static LOOKUPS: LazyLock<Pool> =
    LazyLock::new(|| Pool::new("lookup", settings().config.max_blocking_threads.div_ceil(4)));

type Call = Box<dyn FnOnce() + Send>;

/// Grows by a thread for each call that finds none idle, up to a cap, and then queues in order.
pub(crate) struct Pool {
    role: &'static str,
    cap: usize,
    sender: Sender<Call>,
    receiver: Receiver<Call>,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    threads: usize,
    /// Queued or running.
    calls: usize,
}

impl Pool {
    fn new(role: &'static str, cap: usize) -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Self { role, cap, sender, receiver, counts: Mutex::default() }
    }

    /// Queues `call(input)`. It fails, and gives `input` back, only if the pool has no thread and
    /// cannot start one.
    pub(crate) fn run<T: Send + 'static>(
        &'static self,
        input: T,
        call: impl FnOnce(T) + Send + 'static,
    ) -> Result<(), (T, io::Error)> {
        let mut counts = lock(&self.counts);
        if counts.calls >= counts.threads && counts.threads < self.cap {
            match thread::start(self.role, || self.serve()) {
                Ok(()) => counts.threads += 1,
                Err(error) if counts.threads == 0 => return Err((input, error)),
                Err(_) => {}
            }
        }
        counts.calls += 1;
        drop(counts);
        // The pool holds a receiver itself, so this cannot fail.
        let _ = self.sender.send(Box::new(|| call(input)));
        Ok(())
    }

    fn serve(&self) {
        loop {
            let ran = self.receiver.recv_timeout(IDLE_LIFE).map(hook::contain);
            let mut counts = lock(&self.counts);
            if ran.is_ok() {
                counts.calls -= 1;
            } else if counts.calls < counts.threads {
                counts.threads -= 1;
                return;
            }
        }
    }
}
