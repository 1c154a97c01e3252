//! The roster of workers: who is awake, and whom to wake or start.
//!
//! No job is lost between a thread that queues it and a worker that goes idle: the first pushes
//! and then reads [`awake`], the second leaves that count and then looks at the queues, with a
//! fence between each pair.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, fence};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Instant;

use crossbeam_deque::{Stealer, Worker};

use super::heartbeat::Heartbeat;
use super::job::Job;
use super::pace::Pace;
use super::parker::Parker;
use super::{backstop, queue, thread, worker};
use crate::config::settings;
use crate::hook::{self, Unhandled};
use crate::lock::lock;
use crate::sys;

static ROSTER: Mutex<Roster> =
    Mutex::new(Roster { all: Vec::new(), idle: VecDeque::new(), complained: false });

/// Workers that are `Searching` or `Running`. These counts change only under the roster's lock.
static AWAKE: AtomicUsize = AtomicUsize::new(0);
static SEARCHING: AtomicUsize = AtomicUsize::new(0);
static HEADCOUNT: AtomicUsize = AtomicUsize::new(0);

/// Whether an idle worker is the lookout: it naps, and checks on the busy ones by itself.
static HAS_LOOKOUT: AtomicBool = AtomicBool::new(false);

/// Whether anyone has counted on the lookout during its nap.
static LOOKOUT_WANTED: AtomicBool = AtomicBool::new(false);

struct Roster {
    all: Vec<Arc<Member>>,
    /// The one to wake first, the driver if there is one, is at the back.
    idle: VecDeque<Arc<Member>>,
    /// Whether the hook has heard that no thread could be started.
    complained: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// Woken, and yet to find a job.
    Searching,
    Running,
    Idle,
    /// Blocked in `wait` or `block_on`, and uncounted until its poll ends.
    Waiting,
    /// Running, but uncounted until its poll ends: stuck, or woken beyond the count.
    Extra,
}

/// What other threads see of a worker.
#[repr(align(128))]
pub(super) struct Member {
    /// Changed only under the roster's lock.
    status: AtomicU8,
    /// Grows with each poll and each wake-up. Only the worker writes it.
    progress: AtomicU64,
    pace: AtomicU32,
    /// Set when it wakes, and as it gets through its polls.
    pub(super) heartbeat: Heartbeat,
    pub(super) jobs: Stealer<Job>,
    pub(super) parker: Parker,
    /// Set by the thread, once it has first had a core.
    number: OnceLock<Option<u32>>,
}

impl Member {
    #[inline]
    pub(super) fn status(&self) -> Status {
        const ALL: [Status; 5] =
            [Status::Searching, Status::Running, Status::Idle, Status::Waiting, Status::Extra];
        ALL[usize::from(self.status.load(SeqCst))]
    }

    pub(super) fn is_awake(&self) -> bool {
        matches!(self.status(), Status::Searching | Status::Running)
    }

    /// Whether its thread is known to be computing or waiting for a core.
    pub(super) fn is_runnable(&self) -> bool {
        self.number.get().is_none_or(|it| it.and_then(sys::process::is_runnable) == Some(true))
    }

    #[inline]
    pub(super) fn progress(&self) -> u64 {
        self.progress.load(Relaxed)
    }

    #[inline]
    pub(super) fn advance(&self) {
        self.progress.store(self.progress() + 1, Relaxed);
    }

    #[inline]
    pub(super) fn pace(&self) -> Pace {
        Pace(self.pace.load(Relaxed))
    }

    pub(super) fn set_pace(&self, pace: Pace) {
        self.pace.store(pace.0, Relaxed);
    }

    /// Moves the worker's jobs, in order, to where any worker finds them.
    pub(super) fn give_up_jobs(&self) {
        while let Some(job) = queue::settle(|| self.jobs.steal()) {
            queue::push(job);
        }
    }
}

impl Roster {
    fn set(&mut self, member: &Member, status: Status) {
        let (was_awake, was) = (member.is_awake(), member.status());
        member.status.store(status as u8, SeqCst);
        let adjust = |count: &AtomicUsize, before: bool, after: bool| {
            if before != after {
                count.store(count.load(Relaxed) + usize::from(after) - usize::from(before), SeqCst);
            }
        };
        adjust(&AWAKE, was_awake, member.is_awake());
        adjust(&SEARCHING, was == Status::Searching, status == Status::Searching);
    }

    fn leave_idle_list(&mut self, member: &Arc<Member>) {
        if let Some(index) = self.idle.iter().rposition(|idle| Arc::ptr_eq(idle, member)) {
            self.idle.remove(index);
        }
    }

    fn hire(&mut self, status: Status) -> io::Result<()> {
        let (workers, spares) = (settings().workers, settings().config.max_spare_threads);
        if self.all.len() >= workers.saturating_add(spares) {
            // Having no spares is a choice. It would be "reached" whenever a worker lacked a core.
            if spares == 0 {
                return Ok(());
            }
            let message = format!(
                "tasks are waiting, but all {} workers and spares are blocked",
                self.all.len()
            );
            return Err(crate::error::coded(io::ErrorKind::Other, -libc::EAGAIN, message));
        }
        let own = Worker::new_fifo();
        let member = Arc::new(Member {
            status: AtomicU8::new(Status::Idle as u8),
            progress: AtomicU64::new(0),
            pace: AtomicU32::new(0),
            heartbeat: Heartbeat::new(),
            jobs: own.stealer(),
            parker: Parker::new(true),
            number: OnceLock::new(),
        });
        let role = if self.all.len() < workers { "worker" } else { "spare" };
        let theirs = Arc::clone(&member);
        thread::start(role, move || {
            theirs.number.get_or_init(sys::process::thread_number);
            // Its status is set below, under this lock.
            drop(lock(&ROSTER));
            worker::work(theirs, own);
        })?;
        member.heartbeat.beat(Instant::now());
        self.set(&member, status);
        self.all.push(member);
        HEADCOUNT.store(self.all.len(), Relaxed);
        Ok(())
    }
}

#[inline]
pub(super) fn awake() -> usize {
    AWAKE.load(SeqCst)
}

/// How many workers are busy, blocked and idle.
pub(crate) fn worker_counts() -> [usize; 3] {
    let roster = lock(&ROSTER);
    [awake(), roster.all.len() - awake() - roster.idle.len(), roster.idle.len()]
}

/// Whether there are more threads than workers were asked for.
pub(super) fn has_spares() -> bool {
    HEADCOUNT.load(Relaxed) > settings().workers
}

/// Replaces the contents of `members` with those that pass `filter`.
pub(super) fn list(members: &mut Vec<Arc<Member>>, filter: impl Fn(&Arc<Member>) -> bool) {
    members.clear();
    members.extend(lock(&ROSTER).all.iter().filter(|member| filter(member)).cloned());
}

#[inline]
fn may_wake() -> bool {
    SEARCHING.load(SeqCst) == 0 && awake() < settings().workers
}

/// Wakes or starts a worker, unless one is on its way or enough are awake.
#[inline]
pub(super) fn wake_one() {
    if may_wake() {
        let roster = lock(&ROSTER);
        if may_wake() {
            wake(roster, Status::Searching);
        }
    }
}

/// Wakes or starts a worker beyond the count, for one poll.
pub(super) fn wake_extra() {
    wake(lock(&ROSTER), Status::Extra);
}

fn wake(mut roster: MutexGuard<'_, Roster>, status: Status) {
    if let Some(member) = roster.idle.pop_back() {
        member.heartbeat.beat(Instant::now());
        roster.set(&member, status);
        drop(roster);
        // It may be stuck in a waker, and then cannot say for itself that it is awake.
        backstop::keep_ticking();
        return member.parker.notify();
    }
    let hired = roster.hire(status);
    let is_news = !std::mem::replace(&mut roster.complained, hired.is_err());
    drop(roster);
    // If that failed, the backstop tries again on each tick.
    backstop::keep_ticking();
    if let (Err(error), true) = (hired, is_news) {
        hook::report(Unhandled::Runtime(error));
    }
}

/// For jobs that an awake worker will reach soon, unless it is in a long poll: sees that another
/// worker checks, now or after its nap.
#[inline]
pub(super) fn ask_for_backup() {
    if !HAS_LOOKOUT.load(Relaxed) {
        wake_one();
    } else if !LOOKOUT_WANTED.load(Relaxed) {
        LOOKOUT_WANTED.store(true, Relaxed);
    }
}

/// Sees that some worker will look at the shared queues, after a push to them.
pub(super) fn announce(urgent: bool) {
    fence(SeqCst);
    if urgent || awake() == 0 { wake_one() } else { ask_for_backup() }
}

/// Says that the searching `member` has a job.
pub(super) fn found_work(member: &Member) {
    let mut roster = lock(&ROSTER);
    if member.status() == Status::Searching {
        roster.set(member, Status::Running);
    }
}

/// Stops counting an awake `member`, and finds another worker for its jobs.
pub(super) fn replace(member: &Member, status: Status) {
    let mut roster = lock(&ROSTER);
    if !(member.is_awake() || member.status() == Status::Extra) {
        return;
    }
    roster.set(member, status);
    drop(roster);
    member.give_up_jobs();
    fence(SeqCst);
    if !queue::is_empty() {
        wake_one();
    }
}

/// Counts an uncounted `member` again, if there is room for it.
pub(super) fn rejoin(member: &Member) -> bool {
    let mut roster = lock(&ROSTER);
    let has_room = awake() < settings().workers;
    if has_room {
        member.heartbeat.beat(Instant::now());
        roster.set(member, Status::Running);
        drop(roster);
        backstop::keep_ticking();
    }
    has_room
}

/// Puts `member` on the idle list, and says whether it is to drive: because it `wants_to`, or
/// because no other worker is awake. The caller must then look at the shared queues.
pub(super) fn go_idle(member: &Arc<Member>, wants_to: bool) -> bool {
    let mut roster = lock(&ROSTER);
    roster.set(member, Status::Idle);
    let drives = wants_to || awake() == 0;
    if drives {
        roster.idle.push_back(Arc::clone(member));
    } else {
        roster.idle.push_front(Arc::clone(member));
    }
    drop(roster);
    fence(SeqCst);
    drives
}

/// Takes `member` off the idle list, unless another thread has. With no room in the count it stays
/// there, unless it `must` go.
pub(super) fn leave_idle(member: &Arc<Member>, must: bool) -> bool {
    let mut roster = lock(&ROSTER);
    if member.status() == Status::Idle {
        let has_room = awake() < settings().workers;
        if !has_room && !must {
            return false;
        }
        roster.leave_idle_list(member);
        roster.set(member, if has_room { Status::Running } else { Status::Extra });
    }
    true
}

/// Strikes an idle `member` off the roster if it is not needed.
pub(super) fn retire(member: &Arc<Member>) -> bool {
    let mut roster = lock(&ROSTER);
    let available = awake() + roster.idle.len();
    if member.status() != Status::Idle || available <= settings().workers {
        return false;
    }
    roster.leave_idle_list(member);
    roster.set(member, Status::Waiting);
    roster.all.retain(|other| !Arc::ptr_eq(other, member));
    HEADCOUNT.store(roster.all.len(), Relaxed);
    true
}

/// The post of lookout, while this lives.
pub(super) struct Lookout(());

impl Lookout {
    pub(super) fn volunteer() -> Option<Self> {
        (!HAS_LOOKOUT.swap(true, Relaxed)).then(|| Self(()))
    }

    /// Whether anyone has counted on the lookout since this was last asked.
    pub(super) fn was_wanted(&self) -> bool {
        LOOKOUT_WANTED.swap(false, Relaxed)
    }
}

impl Drop for Lookout {
    fn drop(&mut self) {
        HAS_LOOKOUT.store(false, Relaxed);
    }
}
