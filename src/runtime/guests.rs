//! Lets another executor's threads drive the loop while they are busy with many streams.
//!
//! Otherwise each wake-up crosses threads, and the loop thread competes with those that it wakes.
//! So after waking a crowd it steps back. Once they have all been polled, the next read that must
//! wait makes a turn. If that wakes nobody, it calls the loop thread back. If no turn is made, the
//! loan runs out.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::{backstop, driver};
use crate::uv::Deferred;

/// The loop thread takes the loop back if no guest has made a turn for this long.
const LOAN: Duration = Duration::from_millis(1);

/// A turn that wakes fewer readers than this is not worth the calls back and forth.
const CROWD: usize = 4;

/// The readers that the last turn woke, and that have not been polled. 0 while there is no loan.
static EXPECTED: AtomicUsize = AtomicUsize::new(0);
static IS_TURN_DUE: AtomicBool = AtomicBool::new(false);
static IS_LENT: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// How many guests this thread's present turn has woken.
    static WOKEN: Cell<usize> = const { Cell::new(0) };
    static IS_DRIVING: Cell<bool> = const { Cell::new(false) };
}

/// For a callback that wakes a reader under another executor, which must then [`arrive`].
pub(crate) fn expect() {
    WOKEN.set(WOKEN.get() + 1);
}

/// For such a reader, when it is polled.
pub(crate) fn arrive() {
    if EXPECTED.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1)) == Ok(1) {
        IS_TURN_DUE.store(true, SeqCst);
    }
}

/// For a guest whose read must wait, with no lock held. It may run other tasks' wakers. One that
/// has got bytes must not, since an executor may queue those tasks behind the work that it is about
/// to do.
pub(crate) fn drive_if_due() {
    if !(IS_TURN_DUE.load(SeqCst) && IS_TURN_DUE.swap(false, SeqCst)) {
        return;
    }
    // A waker that polls its task at once would otherwise nest turns without end.
    let is_nested = IS_DRIVING.replace(true);
    WOKEN.set(0);
    let deferred = if is_nested { Deferred::default() } else { driver::poll_for_a_moment() };
    let woken = WOKEN.take();
    EXPECTED.store(woken, SeqCst);
    // The loop thread may have come to reclaim the loop, and found the seat taken.
    if woken == 0 || !IS_LENT.load(SeqCst) {
        EXPECTED.store(0, SeqCst);
        IS_LENT.store(false, SeqCst);
        backstop::put_on_duty();
    }
    deferred.run();
    IS_DRIVING.set(is_nested);
}

/// The loop thread's side.
pub(super) struct Lender {
    /// When the loan is next checked, and the driver's sittings at the last check.
    check: Option<(Instant, usize)>,
    /// Crowds to serve before the next loan. It grows with each loan that runs out.
    crowds_to_skip: u32,
    defaults: u32,
}

impl Lender {
    pub(super) fn new() -> Self {
        Self { check: None, crowds_to_skip: 0, defaults: 0 }
    }

    /// After a turn, before its wake-ups: says whether the loop is now lent.
    pub(super) fn offer(&mut self, now: Instant) -> bool {
        let woken = WOKEN.take();
        if woken < CROWD {
            return false;
        } else if let Some(left) = self.crowds_to_skip.checked_sub(1) {
            self.crowds_to_skip = left;
            return false;
        }
        self.check = Some((now + LOAN, driver::sittings()));
        IS_LENT.store(true, SeqCst);
        EXPECTED.store(woken, SeqCst);
        true
    }

    pub(super) fn next_check(&self) -> Option<Instant> {
        self.check.map(|(time, _)| time)
    }

    /// Says whether the loan has run out.
    pub(super) fn reclaim(&mut self, now: Instant) -> bool {
        let Some((time, sittings)) = self.check else { return false };
        if !IS_LENT.load(SeqCst) || now >= time && driver::sittings() != sittings {
            self.defaults = self.defaults.saturating_sub(1);
            self.check = IS_LENT.load(SeqCst).then(|| (now + LOAN, driver::sittings()));
            return false;
        } else if now < time {
            return false;
        }
        IS_LENT.store(false, SeqCst);
        EXPECTED.store(0, SeqCst);
        IS_TURN_DUE.store(false, SeqCst);
        self.check = None;
        self.crowds_to_skip = 1 << self.defaults;
        self.defaults = (self.defaults + 2).min(14);
        true
    }
}
