//! The one libuv loop, and the one way in.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use libuv_sys2 as libuv;
use once_cell::sync::OnceCell;

use super::loop_lock::LoopLock;
use super::{Code, Deferred, Held};
use crate::config::Config;
use crate::sys;

static LOOP: OnceCell<Loop> = OnceCell::new();

/// How long a turn may wait for an event.
#[derive(Clone, Copy)]
pub(crate) enum Wait {
    No,
    AtMost(Duration),
    Forever,
}

/// The process-wide loop. It is never shut down.
pub(crate) struct Loop {
    lock: LoopLock,
    /// Interrupts a waiting turn. Being referenced, it also keeps libuv polling.
    interrupter: *mut libuv::uv_async_t,
    /// Ends a turn that waits [`Wait::AtMost`].
    time_limit: *mut libuv::uv_timer_t,
    turns: AtomicU64,
    counts_idle_time: bool,
}

// SAFETY: `Held` and `time_limit` are used only under `lock`, but for the constant placeholder.
// `uv_async_send` is thread-safe, and on Unix libuv keeps no state for each thread.
unsafe impl Send for Loop {}
// SAFETY: as above.
unsafe impl Sync for Loop {}

impl Loop {
    /// The loop, if it has been created.
    #[inline]
    pub(crate) fn get() -> Option<&'static Self> {
        LOOP.get()
    }

    /// Creates the loop unless it exists. After a failure, a later call tries again.
    pub(crate) fn get_or_create(config: &Config) -> io::Result<&'static Self> {
        LOOP.get_or_try_init(|| Self::create(config))
    }

    fn create(config: &Config) -> io::Result<Self> {
        /// epoll, io_uring, an eventfd and two pipes.
        const DESCRIPTORS_NEEDED: usize = 7;

        let placeholder = sys::descriptor::open_null()?;
        // libuv aborts when it cannot have its first descriptors, so see that they are free.
        let trial = (0..DESCRIPTORS_NEEDED).map(|_| placeholder.try_clone());
        drop(trial.collect::<io::Result<Vec<OwnedFd>>>()?);

        let parts = Box::into_raw(Box::new(MaybeUninit::<Parts>::zeroed())).cast::<Parts>();
        // SAFETY: `parts` is zeroed memory that no other thread knows, freed only if libuv rejects
        // it. The async handle shares the loop's eventfd, so the handles' inits cannot fail.
        unsafe {
            let raw = &raw mut (*parts).raw;
            if let Err(code) = Code::check(libuv::uv_loop_init(raw)) {
                drop(Box::from_raw(parts.cast::<MaybeUninit<Parts>>()));
                return Err(code.into());
            }
            libuv::uv_async_init(raw, &raw mut (*parts).interrupter, None);
            libuv::uv_timer_init(raw, &raw mut (*parts).time_limit);
            super::signal::bar_starts_at_exit();
            if config.idle_time_accounting {
                libuv::uv_loop_configure(raw, libuv::uv_loop_option_UV_METRICS_IDLE_TIME);
            }
            if config.block_sigprof {
                let option = libuv::uv_loop_option_UV_LOOP_BLOCK_SIGNAL;
                libuv::uv_loop_configure(raw, option, libc::SIGPROF);
            }
            Ok(Self {
                lock: LoopLock::new(Held::new(raw, placeholder)),
                interrupter: &raw mut (*parts).interrupter,
                time_limit: &raw mut (*parts).time_limit,
                turns: AtomicU64::new(0),
                counts_idle_time: config.idle_time_accounting,
            })
        }
    }

    /// `/dev/null`, to keep the number of a closed file taken.
    pub(crate) fn placeholder(&self) -> BorrowedFd<'_> {
        self.lock.held.placeholder.as_fd()
    }

    /// The locked state, for a callback from libuv.
    ///
    /// # Safety
    ///
    /// This thread must hold the lock for as long as it uses the result.
    #[inline]
    pub(super) unsafe fn held() -> &'static Held {
        // SAFETY: the lock is part of the loop, so the loop exists.
        unsafe { &LOOP.get_unchecked().lock.held }
    }

    /// Runs `job` under the lock: here and now if it is free, and otherwise soon, on its holder.
    ///
    /// Other threads' jobs and wakers may run inside this call, so hold no lock around it.
    pub(super) fn submit(&self, job: impl FnOnce(&Held) + Send + 'static) {
        self.lock.submit(job, || self.interrupt());
    }

    /// Polls once for events and resolves their promises.
    ///
    /// Only one thread at a time may call this, or one could take another's interrupt.
    pub(crate) fn turn(&self, wait: Wait) -> Deferred {
        self.lock.turn(!matches!(wait, Wait::No), |held, sleeps| {
            self.turns.store(self.turns() + 1, Relaxed);
            let run = || {
                // SAFETY: the lock is held, and no callback calls `turn`.
                unsafe { self.run(if sleeps { wait } else { Wait::No }) }
            };
            match held.writes_in_flight.get() {
                0 => run(),
                _ => sys::sigpipe::suppress(run),
            }
        })
    }

    /// # Safety
    ///
    /// This thread must hold the lock, and not be inside `uv_run`.
    unsafe fn run(&self, wait: Wait) {
        extern "C" fn end_turn(_: *mut libuv::uv_timer_t) {}

        let raw = self.lock.held.raw;
        // SAFETY: the caller holds the lock, and the loop and its timer live for ever.
        unsafe {
            if let Wait::No = wait {
                libuv::uv_run(raw, libuv::uv_run_mode_UV_RUN_NOWAIT);
                return;
            }
            // libuv works out how long to sleep from a cached clock.
            libuv::uv_update_time(raw);
            if let Wait::AtMost(limit) = wait {
                let milliseconds = super::timer::whole_milliseconds(limit);
                libuv::uv_timer_start(self.time_limit, Some(end_turn), milliseconds, 0);
            }
            libuv::uv_run(raw, libuv::uv_run_mode_UV_RUN_ONCE);
            libuv::uv_timer_stop(self.time_limit);
        }
    }

    pub(crate) fn turns(&self) -> u64 {
        self.turns.load(Relaxed)
    }

    pub(crate) fn idle_time(&self) -> Option<Duration> {
        // SAFETY: the loop's address is constant, and libuv guards this figure with its own mutex.
        let ask = || unsafe { libuv::uv_metrics_idle_time(self.lock.held.raw) };
        self.counts_idle_time.then(ask).map(Duration::from_nanos)
    }

    /// Ends the current turn's wait, or else the next one's.
    pub(crate) fn interrupt(&self) {
        // SAFETY: this call needs no lock, and the handle lives for ever.
        unsafe { libuv::uv_async_send(self.interrupter) };
    }
}

struct Parts {
    raw: libuv::uv_loop_t,
    interrupter: libuv::uv_async_t,
    time_limit: libuv::uv_timer_t,
}
