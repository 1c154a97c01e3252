//! Pools of threads for calls that block. They stand in for libuv's pool, which is never started.

pub(crate) mod errands;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::{backstop, thread};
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

/// Whether a call may be queued for want of a thread that could not be started.
static IS_SHORT: AtomicBool = AtomicBool::new(false);

pub(super) fn is_short() -> bool {
    IS_SHORT.load(SeqCst)
}

fn try_again_later() {
    IS_SHORT.store(true, SeqCst);
    backstop::keep_ticking();
}

/// For the loop thread's ticks: tries again to start those threads.
pub(super) fn catch_up() {
    if IS_SHORT.swap(false, SeqCst) {
        errands::offer_again();
        for pool in [&*JOBS, &*LOOKUPS, &*errands::RELIEF] {
            let mut counts = lock(&pool.counts);
            if pool.grow_to(counts.calls, &mut counts).is_err() {
                IS_SHORT.store(true, SeqCst);
            }
        }
    }
}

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
    /// Whether the hook has heard that calls must queue, since the pool last had nothing to do.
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
        let cap = self.cap();
        let mut counts = lock(&self.counts);
        let shortage = match self.grow_to(counts.calls + 1, &mut counts) {
            Err(error) if counts.threads == 0 => return Err((input, error)),
            grown => grown.err(),
        };
        counts.calls += 1;
        let has_thread = counts.calls <= counts.threads;
        let is_news = !has_thread && !std::mem::replace(&mut counts.has_reported, true);
        // A call that has a thread is sent under the lock, or a later one could take that thread.
        let counts = has_thread.then_some(counts);
        // The pool holds a receiver itself, so this cannot fail.
        let _ = self.sender.send(make(input, has_thread));
        drop(counts);
        if shortage.is_some() {
            try_again_later();
        }
        if is_news {
            hook::report(Unhandled::Runtime(shortage.unwrap_or_else(|| {
                let message =
                    format!("all {cap} {} threads are busy, so further jobs queue", self.role);
                coded(io::ErrorKind::Other, -libc::EAGAIN, message)
            })));
        }
        Ok(())
    }

    fn cap(&self) -> usize {
        settings().config.max_blocking_threads.div_ceil(self.share)
    }

    fn grow_to(&'static self, threads: usize, counts: &mut Counts) -> io::Result<()> {
        while counts.threads < threads.min(self.cap()) {
            thread::start(self.role, || self.serve())?;
            counts.threads += 1;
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
