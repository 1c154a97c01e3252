//! The loop thread. It drives when nobody else does, and ticks while the runtime is active to
//! pick up whatever a blocked thread has left undone.
//!
//! It never sleeps through such work: a thread first publishes the work and then calls
//! [`keep_ticking`], and the backstop first clears `TICKING` and then looks for work.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst, fence};
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;

use super::crowding::Census;
use super::driver::{self, Idler};
use super::guests::Lender;
use super::parker::Parker;
use super::stall::{self, Inspector};
use super::{blocking, thread, turn_end};

/// Trouble is noticed within about one tick. Each costs as much as serving a request.
const TICK: Duration = Duration::from_millis(16);

/// Polls in one tick from which the workers count as busy.
const BUSY: u64 = 200;

static STARTED: OnceCell<()> = OnceCell::new();
static PARKER: Parker = Parker::new(false);
static TICKING: AtomicBool = AtomicBool::new(true);
static CALLED_TO_DRIVE: AtomicBool = AtomicBool::new(false);

#[inline]
pub(super) fn is_running() -> bool {
    STARTED.get().is_some()
}

pub(super) fn start() -> io::Result<()> {
    STARTED
        .get_or_try_init(|| {
            // Counting cores opens a file, which must not race with the caller for a descriptor.
            let census = Census::new();
            thread::start("loop", || run(census))
        })
        .copied()
}

#[inline]
pub(super) fn keep_ticking() {
    if !TICKING.load(SeqCst) && !TICKING.swap(true, SeqCst) {
        call();
    }
}

/// Has the backstop drive until it wakes a thread that can take over.
pub(super) fn put_on_duty() {
    CALLED_TO_DRIVE.store(true, SeqCst);
    call();
}

pub(super) fn call() {
    PARKER.notify();
}

fn run(mut census: Census) {
    let mut idler = Idler::new(1);
    idler.lender = Some(Lender::new());
    let mut inspector = Inspector::new(Instant::now());
    let mut on_duty = false;
    let mut sittings = driver::sittings();
    let mut next_tick = Some(Instant::now() + TICK);
    loop {
        on_duty |= CALLED_TO_DRIVE.swap(false, SeqCst);
        let until = next_tick.into_iter().chain(idler.lender.as_ref().and_then(Lender::next_check));
        let limit = until.min().map(|time| time.saturating_duration_since(Instant::now()));
        let woken = idler.wait(&PARKER, on_duty, limit, || false);
        PARKER.take_notification();
        on_duty = woken.was_driving | idler.lender.as_mut().is_some_and(|it| it.reclaim(woken.at));
        turn_end::run_strays();

        match next_tick {
            None => {
                TICKING.store(true, SeqCst);
                next_tick = Some(woken.at + TICK);
            }
            Some(tick) if woken.at >= tick => {
                turn_end::run_overdue(woken.at);
                blocking::catch_up();
                let findings = inspector.inspect(woken.at);
                census.take(findings.progress >= BUSY);
                // Leaving the seat for this tick is not activity.
                let others_sat = driver::sittings().wrapping_sub(sittings) > usize::from(on_duty);
                sittings = driver::sittings();
                let neglect = driver::neglect(woken.at);
                on_duty |= neglect >= Some(stall::STALL);

                let looks = [findings.look_again_in, neglect.and_then(stall::second_look)];
                next_tick =
                    Some(Instant::now() + looks.into_iter().flatten().min().unwrap_or(TICK));
                if findings.progress == 0 && !others_sat && may_sleep(&mut inspector, on_duty) {
                    census.reset();
                    next_tick = None;
                }
            }
            Some(_) => {}
        }
    }
}

fn may_sleep(inspector: &mut Inspector, on_duty: bool) -> bool {
    TICKING.store(false, SeqCst);
    fence(SeqCst);
    let is_needed = inspector.has_work()
        || turn_end::any_due()
        || blocking::is_short()
        || driver::seat_is_empty() && !on_duty;
    if is_needed {
        TICKING.store(true, SeqCst);
    }
    !is_needed
}
