//! Whoever is idle drives the loop.
//!
//! One thread at a time has the [`Seat`] and may call `uv_run`. It gives the seat up to run what
//! the turn woke, and wakes nobody in its place: it is usually back within microseconds, and the
//! backstop, which ticks whenever the seat is empty, steps in if it is not.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::guests::Lender;
use super::heartbeat::Heartbeat;
use super::parker::{self, Parker};
use super::{backstop, budget, crew, crowding};
use crate::config::settings;
use crate::uv::{Deferred, Loop, Wait};

/// How long a thread polls before it sleeps.
const SPIN: Duration = Duration::from_micros(50);

/// A wait this short, which includes the time to wake up, would have ended within a spin.
const SHORT_WAIT: Duration = Duration::from_micros(100);

/// A wait with a limit up to this is for the time to pass, more than for work.
const NAP: Duration = Duration::from_millis(100);

/// The pace of turns that wake nobody, once there have been [`MOST_FUTILE`] more than that allows.
const FUTILE_GAP: Duration = Duration::from_millis(1);
const MOST_FUTILE: u32 = 256;

static SEAT_TAKEN: AtomicBool = AtomicBool::new(false);
static LAST_TURN: Heartbeat = Heartbeat::new();
/// In nanoseconds. Only the seat's holder writes it.
static LONGEST_DELAY: AtomicU64 = AtomicU64::new(0);
static SITTINGS: AtomicUsize = AtomicUsize::new(0);

struct Seat(&'static Loop);

impl Seat {
    fn take(now: Instant) -> Option<Self> {
        let event_loop = Loop::get()?;
        if SEAT_TAKEN.load(SeqCst) || SEAT_TAKEN.swap(true, SeqCst) {
            return None;
        }
        let delay = LAST_TURN.silence(now).as_nanos() as u64;
        if sittings() > 0 && delay > LONGEST_DELAY.load(Relaxed) {
            LONGEST_DELAY.store(delay, Relaxed);
        }
        LAST_TURN.beat(now);
        Some(Self(event_loop))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        SITTINGS.store(SITTINGS.load(Relaxed).wrapping_add(1), Relaxed);
        SEAT_TAKEN.store(false, SeqCst);
        backstop::keep_ticking();
    }
}

/// Whether there is a loop and nobody is driving it.
pub(super) fn seat_is_empty() -> bool {
    Loop::get().is_some() && !SEAT_TAKEN.load(SeqCst)
}

/// How long it is since the last turn, if nobody is driving.
pub(super) fn neglect(now: Instant) -> Option<Duration> {
    seat_is_empty().then(|| LAST_TURN.silence(now))
}

/// For how long nobody has been driving, and the longest that has been.
pub(crate) fn loop_delays() -> (Duration, Duration) {
    let present = neglect(Instant::now()).filter(|_| sittings() > 0).unwrap_or_default();
    (present, present.max(Duration::from_nanos(LONGEST_DELAY.load(Relaxed))))
}

/// A count that changes whenever a driver leaves the seat.
pub(super) fn sittings() -> usize {
    SITTINGS.load(Relaxed)
}

/// For a thread that will not be back: sees that someone else drives.
pub(super) fn hand_over() {
    if seat_is_empty() && crew::awake() == 0 {
        backstop::put_on_duty();
    }
}

/// For a busy thread: one turn without waiting, unless another thread is driving.
pub(super) fn poll(now: Instant) {
    try_turn(now).into_iter().for_each(Deferred::run);
}

/// Like [`poll`], and leaves the wake-ups to the caller.
pub(super) fn try_turn(now: Instant) -> Option<Deferred> {
    let seat = Seat::take(now)?;
    let deferred = seat.0.turn(Wait::No);
    if !deferred.is_empty() {
        LAST_TURN.beat(Instant::now());
    }
    Some(deferred)
}

/// For a thread that cannot sleep: polls until something happens or a spin is over.
pub(super) fn poll_for_a_moment() -> Deferred {
    let began = Instant::now();
    let mut now = began;
    while let Some(deferred) = try_turn(now) {
        if !deferred.is_empty() || !may_spin() || now - began >= SPIN {
            return deferred;
        }
        std::thread::yield_now();
        now = Instant::now();
    }
    Deferred::default()
}

fn may_spin() -> bool {
    settings().config.busy_poll && settings().cores > 1
}

/// How one thread waits, and what it has learnt from its recent waits.
pub(super) struct Idler {
    /// After this many turns in a row that woke only other drivers, leave the driving to them.
    patience: u8,
    turns_for_others: u8,
    spin: SpinHistory,
    futility: Futility,
    /// Only the loop thread lends.
    pub(super) lender: Option<Lender>,
}

/// The end of a wait.
pub(super) struct Woken {
    pub(super) at: Instant,
    /// Whether the thread was still the one to drive.
    pub(super) was_driving: bool,
}

impl Idler {
    pub(super) const fn new(patience: u8) -> Self {
        Self {
            patience,
            turns_for_others: 0,
            spin: SpinHistory::new(),
            futility: Futility(None),
            lender: None,
        }
    }

    /// Waits until `parker` is notified, `has_work` holds after a turn, or `limit` has passed.
    /// Meanwhile it drives the loop, if `drive` is set and the seat is free. The notification is
    /// left for the caller to take.
    pub(super) fn wait(
        &mut self,
        parker: &Parker,
        mut drive: bool,
        limit: Option<Duration>,
        has_work: impl Fn() -> bool,
    ) -> Woken {
        let began = Instant::now();
        let (mut now, mut quiet_since) = (began, began);
        // In a bulk transfer the kernel's buffers hide a wake-up, and eager reads are small ones.
        let is_bulk = budget::waits_in_bulk();
        let mut seat = None;
        let mut done = false;
        while !done && !parker.is_notified() {
            let left = limit.map(|limit| limit.saturating_sub(now - began));
            if left == Some(Duration::ZERO) {
                break;
            }
            let spinning = !is_bulk && self.spin.is_on() && now - quiet_since < SPIN;
            if drive && seat.is_none() {
                seat = Seat::take(now);
                drive = seat.is_some();
            }
            let deferred = match &seat {
                Some(Seat(event_loop)) if spinning => Some(event_loop.turn(Wait::No)),
                Some(Seat(event_loop)) => {
                    parker.drive(|| event_loop.turn(left.map_or(Wait::Forever, Wait::AtMost)))
                }
                None if spinning
                    && limit.is_none_or(|limit| limit > NAP)
                    && crowding::has_idle_core() =>
                {
                    parker.spin();
                    None
                }
                None => {
                    parker.park(left);
                    None
                }
            };
            now = Instant::now();
            if seat.is_some() {
                LAST_TURN.beat(now);
            }
            let has_turned = deferred.is_some();
            if let Some(deferred) = deferred.filter(|deferred| !deferred.is_empty()) {
                self.futility = Futility(None);
                // Leave first: a thread that is woken now may want the seat at once.
                seat = None;
                self.spin.record(now - quiet_since);
                quiet_since = now;
                let is_lent = self.lender.as_mut().is_some_and(|lender| lender.offer(now));
                done = self.deliver(deferred, &mut drive, || parker.is_notified() || has_work());
                (done, drive) = (done || is_lent, drive && !is_lent);
            } else if spinning && self.lender.is_some() {
                // The thread that it has woken may have been put on this core.
                std::thread::yield_now();
            } else if has_turned && !spinning && !parker.is_notified() && self.futility.record(now)
            {
                parker.park(Some(FUTILE_GAP));
                now = Instant::now();
            }
        }
        if !done {
            self.spin.record(now - quiet_since);
        }
        Woken { at: now, was_driving: drive }
    }

    /// Runs what a turn put off, and says whether that gave this thread something to do.
    fn deliver(
        &mut self,
        deferred: Deferred,
        drive: &mut bool,
        has_work: impl Fn() -> bool,
    ) -> bool {
        let roused_another = parker::rouses_a_driver(|| deferred.run());
        let has_work = has_work();
        if has_work {
            self.turns_for_others = 0;
        } else if roused_another {
            self.turns_for_others += 1;
            if self.turns_for_others >= self.patience {
                self.turns_for_others = 0;
                *drive = false;
            }
        }
        has_work
    }
}

/// Notices turns that keep ending at once and wake nobody. libuv's write makes those while the
/// kernel is short of buffers, since the socket is reported as having room.
///
/// It holds when they would have ended, at one for each [`FUTILE_GAP`].
struct Futility(Option<Instant>);

impl Futility {
    /// Counts one, and says whether it is time for a pause.
    fn record(&mut self, now: Instant) -> bool {
        let most = now + FUTILE_GAP * MOST_FUTILE;
        let due = self.0.unwrap_or(now).clamp(now, most) + FUTILE_GAP;
        self.0 = Some(due);
        due >= most
    }
}

/// Decides whether polling before sleeping is likely to pay.
struct SpinHistory {
    /// Short waits still to be seen before the next spin.
    short_waits_needed: u8,
    /// Spins in a row that ended in sleep anyway.
    misses: u8,
}

impl SpinHistory {
    const fn new() -> Self {
        Self { short_waits_needed: 1, misses: 0 }
    }

    fn is_on(&self) -> bool {
        self.short_waits_needed == 0
    }

    fn record(&mut self, waited: Duration) {
        if !self.is_on() {
            self.short_waits_needed -= u8::from(may_spin() && waited < SHORT_WAIT);
        } else if waited <= SPIN {
            self.misses = 0;
        } else {
            self.short_waits_needed = 1 << self.misses;
            self.misses = (self.misses + 1).min(7);
        }
    }
}
