//! The process's one timer queue, and the one libuv handle that wakes it.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::LazyLock;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;

use super::wheel::{Key, Wheel};
use crate::lock::BriefLock;
use crate::runtime::choice;
use crate::sys::timerfd;
use crate::uv::{self, Code, Held, Interest};
use crate::{fork, runtime};

/// Ten years back, so that an `Instant` from before the first timer keeps its value.
static EPOCH: LazyLock<Instant> = LazyLock::new(|| {
    let now = Instant::now();
    now.checked_sub(Duration::from_secs(10 * 365 * 86_400)).unwrap_or(now)
});

/// Setting the clock and expiring many timers hold it for longer than most, but arming and cancelling are
/// far more common.
static QUEUE: BriefLock<Queue> =
    BriefLock::new(Queue { wheel: Wheel::new(), set_for: Time::NEVER });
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

struct Queue {
    wheel: Wheel<Waker>,
    /// The clock rings no later than this. Cancelling a timer leaves it set, which saves a system
    /// call each time and costs one idle ring.
    set_for: Time,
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
}

/// The clock's promise.
struct Ring;

impl Queue {
    /// Wakes the timers that are due, and says how long it is until the next.
    fn expire(&mut self, held: &Held) -> Option<Duration> {
        let now = Time::now();
        self.wheel.advance(now.0, |waker| held.wake_later(waker));
        self.set_for = self.wheel.next_deadline().map_or(Time::NEVER, Time);
        (self.set_for != Time::NEVER).then(|| self.set_for.since(Time::now()))
    }
}

impl uv::Readable for Ring {
    fn resolve(&self, timer: BorrowedFd<'_>, _event: Result<(), Code>, held: &Held) -> Interest {
        // Set under the queue's lock, so that the last setting is for the earliest deadline.
        let mut queue = QUEUE.lock();
        timerfd::set(timer, queue.expire(held));
        Interest::Keep
    }
}

impl uv::Alarm for Ring {
    fn resolve(&self, held: &Held) -> Option<Duration> {
        QUEUE.lock().expire(held)
    }
}

pub(crate) fn count() -> usize {
    QUEUE.lock().wheel.len()
}

/// A timer's place in the queue, if it has one. Dropping it cancels the timer.
#[derive(Debug, Default)]
pub(super) struct Entry(Option<Key>);

impl Entry {
    /// Has `waker` woken at `deadline`, which must not change until [`cancel`](Self::cancel).
    #[inline]
    pub(super) fn poll(&mut self, deadline: Time, waker: &Waker) -> Poll<()> {
        fork::assert_parent();
        if choice::is_last_try() && deadline <= Time::now() {
            self.cancel();
            return Poll::Ready(());
        }
        let Some(key) = self.0 else { return self.insert(deadline, waker) };
        let mut queue = QUEUE.lock();
        let Some(enlisted) = queue.wheel.get_mut(key) else {
            queue.wheel.remove(key);
            self.0 = None;
            return Poll::Ready(());
        };
        if !enlisted.will_wake(waker) {
            let _replaced = std::mem::replace(enlisted, waker.clone());
            drop(queue);
        }
        Poll::Pending
    }

    #[inline]
    fn insert(&mut self, deadline: Time, waker: &Waker) -> Poll<()> {
        let clock = CLOCK.get().map_or_else(Clock::start, Ok);
        let clock = clock.unwrap_or_else(|error| {
            panic!("timers need the event loop, which cannot start: {error}")
        });
        let waker = waker.clone();
        let mut queue = QUEUE.lock();
        if queue.wheel.has_passed(deadline.0) {
            drop(queue);
            return Poll::Ready(());
        }
        if deadline >= queue.set_for {
            self.0 = Some(queue.wheel.insert(deadline.0, waker));
            return Poll::Pending;
        }
        let delay = deadline.since(Time::now());
        if delay.is_zero() {
            drop(queue);
            return Poll::Ready(());
        }
        self.0 = Some(queue.wheel.insert(deadline.0, waker));
        queue.set_for = deadline;
        match clock {
            Clock::Precise(poll) => timerfd::set(poll.fd(), Some(delay)),
            Clock::Coarse(timer) => {
                drop(queue);
                timer.fire_soon();
            }
        }
        Poll::Pending
    }

    #[inline]
    pub(super) fn cancel(&mut self) {
        if let Some(key) = self.0.take().filter(|_| !fork::is_child()) {
            let _waker = QUEUE.lock().wheel.remove(key);
        }
    }
}

impl Drop for Entry {
    #[inline]
    fn drop(&mut self) {
        self.cancel();
    }
}
