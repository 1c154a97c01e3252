//! The process's timer wheels, and the one libuv handle that wakes them.

use std::io;
use std::num::NonZeroU8;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;
use try_lock::Locked;

use super::wheel::{Key, Wheel};
use crate::lock::{BriefLock, lock};
use crate::runtime::choice;
use crate::sys::timerfd;
use crate::uv::{self, Code, Held, Interest};
use crate::{fork, runtime};

/// Ten years back, so that an `Instant` from before the first timer keeps its value.
static EPOCH: LazyLock<Instant> = LazyLock::new(|| {
    let now = Instant::now();
    now.checked_sub(Duration::from_secs(10 * 365 * 86_400)).unwrap_or(now)
});

/// Each thread arms its timers in one of these, so that workers do not share a lock. Expiring many
/// timers holds one for longer than a [`BriefLock`] likes, but arming and cancelling are far more
/// common.
static WHEELS: [Shard; 8] = [const { Shard(BriefLock::new(Wheel::new())) }; _];

#[repr(align(128))]
struct Shard(BriefLock<Wheel<Waker>>);

thread_local! {
    /// The number of this thread's wheel, from 1.
    static OWN_WHEEL: NonZeroU8 = {
        static THREADS: AtomicU8 = AtomicU8::new(0);
        NonZeroU8::MIN.saturating_add(THREADS.fetch_add(1, Relaxed) % WHEELS.len() as u8)
    };
}

#[inline]
fn wheel(number: NonZeroU8) -> Locked<'static, Wheel<Waker>> {
    WHEELS[usize::from(number.get() - 1)].0.lock()
}

/// The clock rings no later than this. Cancelling a timer leaves it set, which saves a system call
/// each time and costs one idle ring.
///
/// A ring clears it before it locks the wheels, and a new timer looks at it after locking its own.
/// So either the ring sees the timer, or the timer sees that it must set the clock.
static SET_FOR: AtomicU64 = AtomicU64::new(Time::NEVER.0);

/// Held to change [`SET_FOR`] and the clock, so that the last setting is for the earliest deadline.
static SETTING: Mutex<()> = Mutex::new(());
static CLOCK: OnceCell<Clock> = OnceCell::new();

/// Nanoseconds since [`EPOCH`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Time(u64);

impl Time {
    /// Stands for all times more than five centuries ahead.
    const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub(super) fn now() -> Self {
        Self(0).after(EPOCH.elapsed())
    }

    /// `instant`, or the epoch if that is later.
    pub(super) fn of(instant: Instant) -> Self {
        Self(0).after(instant.saturating_duration_since(*EPOCH))
    }

    #[inline]
    pub(super) fn after(self, delay: Duration) -> Self {
        Self(self.0.saturating_add(delay.as_nanos().try_into().unwrap_or(u64::MAX)))
    }

    pub(super) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    pub(super) fn instant(self) -> Instant {
        *EPOCH + Duration::from_nanos(self.0)
    }
}

/// Wakes the queue through the shim: by a timerfd where there is one, or else by `uv_timer_t`.
enum Clock {
    Precise(uv::Watcher<uv::ForReading, Ring>),
    Coarse(uv::Timer<Ring>),
}

impl Clock {
    #[cold]
    fn start() -> io::Result<&'static Self> {
        let event_loop = runtime::event_loop()?;
        let mut is_new = false;
        let clock = CLOCK.get_or_init(|| {
            is_new = true;
            match timerfd::create() {
                Some(fd) => Self::Precise(uv::Watcher::new(event_loop, fd, Ring)),
                None => Self::Coarse(uv::Timer::new(event_loop, Ring)),
            }
        });
        if let (Self::Precise(poll), true) = (clock, is_new) {
            poll.watch();
        }
        Ok(clock)
    }

    /// Has it ring no later than `deadline`.
    fn bring_forward(&self, deadline: Time) {
        let setting = lock(&SETTING);
        if deadline.0 >= SET_FOR.load(Relaxed) {
            return;
        }
        SET_FOR.store(deadline.0, Relaxed);
        match self {
            Self::Precise(poll) => timerfd::set(poll.fd(), Some(deadline.since(Time::now()))),
            Self::Coarse(timer) => {
                drop(setting);
                timer.fire_soon();
            }
        }
    }
}

/// The clock's promise.
struct Ring;

/// Wakes the timers that are due, in order, and says how long it is until the next. [`SETTING`]
/// must be held.
fn expire(held: &Held) -> Option<Duration> {
    SET_FOR.store(Time::NEVER.0, Relaxed);
    let (now, mut due, mut next) = (Time::now(), Vec::new(), Time::NEVER);
    for shard in &WHEELS {
        let mut wheel = shard.0.lock();
        wheel.advance(now.0, |deadline, waker| due.push((deadline, waker)));
        next = next.min(wheel.next_deadline().map_or(Time::NEVER, Time));
    }
    SET_FOR.store(next.0, Relaxed);
    due.sort_by_key(|&(deadline, _)| deadline);
    due.into_iter().for_each(|(_, waker)| held.wake_later(waker));
    (next != Time::NEVER).then(|| next.since(Time::now()))
}

impl uv::Readable for Ring {
    fn resolve(&self, timer: BorrowedFd<'_>, _event: Result<(), Code>, held: &Held) -> Interest {
        let _setting = lock(&SETTING);
        timerfd::set(timer, expire(held));
        Interest::Keep
    }
}

impl uv::Alarm for Ring {
    fn resolve(&self, held: &Held) -> Option<Duration> {
        let _setting = lock(&SETTING);
        expire(held)
    }
}

pub(crate) fn count() -> usize {
    WHEELS.iter().map(|shard| shard.0.lock().len()).sum()
}

/// A timer's place in the queue, if it has one. Dropping it cancels the timer.
#[derive(Debug, Default)]
pub(super) struct Entry(Option<(NonZeroU8, Key)>);

impl Entry {
    /// Has `waker` woken at `deadline`, which must not change until [`cancel`](Self::cancel).
    #[inline]
    pub(super) fn poll(&mut self, deadline: Time, waker: &Waker) -> Poll<()> {
        fork::assert_parent();
        if choice::is_last_try() && deadline <= Time::now() {
            self.cancel();
            return Poll::Ready(());
        }
        let Some((number, key)) = self.0 else { return self.insert(deadline, waker) };
        let mut wheel = wheel(number);
        let Some(enlisted) = wheel.get_mut(key) else {
            wheel.remove(key);
            self.0 = None;
            return Poll::Ready(());
        };
        if !enlisted.will_wake(waker) {
            let _replaced = std::mem::replace(enlisted, waker.clone());
            drop(wheel);
        }
        Poll::Pending
    }

    #[inline]
    fn insert(&mut self, deadline: Time, waker: &Waker) -> Poll<()> {
        let clock = CLOCK.get().map_or_else(Clock::start, Ok);
        let clock = clock.unwrap_or_else(|error| {
            panic!("timers need the event loop, which cannot start: {error}")
        });
        let (waker, number) = (waker.clone(), OWN_WHEEL.with(|number| *number));
        let mut wheel = wheel(number);
        let is_earliest = deadline.0 < SET_FOR.load(Relaxed);
        if wheel.has_passed(deadline.0) || is_earliest && deadline <= Time::now() {
            drop(wheel);
            return Poll::Ready(());
        }
        self.0 = Some((number, wheel.insert(deadline.0, waker)));
        drop(wheel);
        if is_earliest {
            clock.bring_forward(deadline);
        }
        Poll::Pending
    }

    #[inline]
    pub(super) fn cancel(&mut self) {
        if let Some((number, key)) = self.0.take().filter(|_| !fork::is_child()) {
            let _waker = wheel(number).remove(key);
        }
    }
}

impl Drop for Entry {
    #[inline]
    fn drop(&mut self) {
        self.cancel();
    }
}
