//! Pools of threads for calls that block. They stand in for libuv's pool, which is never started.

pub(crate) mod errands;

use std::io;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::thread;
use crate::config::settings;
use crate::error::coded;
use crate::hook::{self, Unhandled};
use crate::lock::lock;

/// How long a thread stays idle before it ends.
const IDLE_LIFE: Duration = Duration::from_secs(10);

/// For users' jobs, and for [`errands`].
pub(crate) static JOBS: LazyLock<Pool> = LazyLock::new(|| Pool::new("blocking", 1));

/// For name lookups, apart so that stuck lookups and long jobs cannot starve each other.
pub(crate) static LOOKUPS: LazyLock<Pool> = LazyLock::new(|| Pool::new("lookup", 4));

type Call = Box<dyn FnOnce() + Send>;

/// Grows by a thread for each call that finds none idle, up to a cap, and then queues in order.
pub(crate) struct Pool {
    role: &'static str,
    /// Its cap is the setting divided by this.
    share: usize,
    sender: Sender<Call>,
    receiver: Receiver<Call>,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    threads: usize,
    /// Queued or running.
    calls: usize,
    /// Whether the hook has heard of the cap, since the pool last had nothing to do.
    has_reported: bool,
}

impl Pool {
    fn new(role: &'static str, share: usize) -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Self { role, share, sender, receiver, counts: Mutex::default() }
    }

    /// Queues `call(input)`. It fails, and gives `input` back, only if the pool has no thread and
    /// cannot start one.
    pub(crate) fn run<T: Send + 'static>(
        &'static self,
        input: T,
        call: impl FnOnce(T) + Send + 'static,
    ) -> Result<(), (T, io::Error)> {
        self.enqueue(input, |input, _| Box::new(|| call(input)))
    }

    /// Queues the call that `make` gives, which is told whether a thread is free for it.
    fn enqueue<T>(
        &'static self,
        input: T,
        make: impl FnOnce(T, bool) -> Call,
    ) -> Result<(), (T, io::Error)> {
        let cap = settings().config.max_blocking_threads.div_ceil(self.share);
        let mut counts = lock(&self.counts);
        if counts.calls >= counts.threads && counts.threads < cap {
            match thread::start(self.role, || self.serve()) {
                Ok(()) => counts.threads += 1,
                Err(error) if counts.threads == 0 => return Err((input, error)),
                Err(_) => {}
            }
        }
        counts.calls += 1;
        let has_thread = counts.calls <= counts.threads;
        let is_news = counts.calls > cap && !std::mem::replace(&mut counts.has_reported, true);
        drop(counts);
        // The pool holds a receiver itself, so this cannot fail.
        let _ = self.sender.send(make(input, has_thread));
        if is_news {
            let message =
                format!("all {cap} {} threads are busy, so further jobs queue", self.role);
            hook::report(Unhandled::Runtime(coded(io::ErrorKind::Other, -libc::EAGAIN, message)));
        }
        Ok(())
    }

    /// Its threads, and the calls that wait for one.
    pub(crate) fn load(&self) -> (usize, usize) {
        let counts = lock(&self.counts);
        (counts.threads, counts.calls.saturating_sub(counts.threads))
    }

    fn serve(&self) {
        errands::SERVES_JOBS.set(std::ptr::eq(self, &*JOBS));
        loop {
            let ran = self.receiver.recv_timeout(IDLE_LIFE).map(hook::contain);
            let mut counts = lock(&self.counts);
            if ran.is_ok() {
                counts.calls -= 1;
                counts.has_reported &= counts.calls > 0;
            } else if counts.calls < counts.threads {
                counts.threads -= 1;
                return;
            }
        }
    }
}
