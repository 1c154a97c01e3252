//! A worker thread: runs its queue, helps others when that pays, and drives when idle.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_deque::Worker as Deque;

use super::crew::{self, Lookout, Member, Status};
use super::driver::{self, Idler};
use super::job::{self, Job};
use super::pace::{Pace, Stopwatch};
use super::{backstop, crowding, queue, steal, turn_end};
use crate::{fork, lock};

/// A busy worker polls the loop once it has run what the last turn woke, but no sooner than this...
const MIN_TURN_GAP: Duration = Duration::from_micros(50);
/// ...and no later than this.
const MAX_TURN_GAP: Duration = Duration::from_millis(4);

/// How long the lookout sleeps between checks, with and without a core of its own.
const NAP: Duration = Duration::from_millis(1);
const CROWDED_NAP: Duration = Duration::from_millis(8);

/// How long a spare thread stays idle before it ends.
const SPARE_LIFE: Duration = Duration::from_secs(2);

/// Stolen tasks shorter than this cost their owner more than they saved it.
const WORTHWHILE_POLL: Pace = Pace(1_000);

thread_local! {
    static CURRENT: OnceCell<Own> = const { OnceCell::new() };
}

struct Own {
    member: Arc<Member>,
    jobs: Deque<Job>,
}

/// Queues a task that was woken.
#[inline]
pub(crate) fn schedule(job: Job) {
    enqueue(job, false);
}

/// Queues a new task.
#[inline]
pub(crate) fn schedule_new(job: Job) {
    enqueue(job, true);
}

#[inline]
fn enqueue(job: Job, is_new: bool) {
    if fork::is_child() {
        return;
    }
    let is_raised = job.meta().level > 0;
    let mut job = Some(job);
    if !is_raised {
        let _ = CURRENT.try_with(|own| own.get().map(|own| own.offer(&mut job, is_new)));
    }
    job.into_iter().for_each(offer_to_all);
}

fn offer_to_all(job: Job) {
    let is_raised = job.meta().level > 0;
    queue::push(job);
    crew::announce(is_raised);
}

/// If this thread is a worker, lets other threads' tasks into its queue ahead of the current one.
pub(crate) fn make_way() {
    let _ = CURRENT.try_with(|own| own.get().map(Own::take_shared));
}

/// If this thread is a worker, has another take its place for the rest of the current poll.
pub(super) fn stand_aside() {
    let _ = CURRENT.try_with(|own| match own.get() {
        Some(Own { member, .. }) if member.status() != Status::Waiting => {
            crew::replace(member, Status::Waiting);
        }
        _ => {}
    });
}

impl Own {
    /// Takes `job` into this worker's queue, if it is fit to run it.
    #[inline]
    fn offer(&self, job: &mut Option<Job>, is_new: bool) {
        let status = self.member.status();
        if matches!(status, Status::Waiting | Status::Extra) {
            return;
        }
        let Some(job) = job.take() else { return };
        self.jobs.push(job);
        if status == Status::Idle {
            // Its own turn of the loop woke the task, and it decides on help when the turn ends.
        } else if is_new && self.member.pace().is_slow() {
            crew::wake_one();
        } else if is_new || self.jobs.len() > 1 {
            crew::ask_for_backup();
        }
    }

    #[inline]
    fn next(&self) -> Option<Job> {
        queue::pop_raised().or_else(|| self.jobs.pop()).or_else(|| self.next_shared())
    }

    fn take_shared(&self) {
        if self.member.is_awake() {
            queue::take_batch(&self.jobs);
        }
    }

    fn next_shared(&self) -> Option<Job> {
        self.take_shared();
        self.jobs.pop().or_else(queue::pop_default)
    }

    /// Finds help for the jobs that wait behind the one that is about to run.
    fn share(&self) {
        let queued = self.jobs.len();
        if self.member.pace().is_worth_waking_for(queued) {
            crew::wake_one();
        } else if queued > 0 || !queue::is_empty() {
            crew::ask_for_backup();
        }
    }
}

/// The body of a worker thread.
pub(super) fn work(member: Arc<Member>, jobs: Deque<Job>) {
    let _turns = turn_end::Scope::enter();
    lock::count_contention_here();
    CURRENT.with(|own| {
        let now = Instant::now();
        let mut worker = Worker {
            own: own.get_or_init(|| Own { member, jobs }),
            stopwatch: Stopwatch::new(),
            idler: Idler::new(3),
            last_turn: now,
            round_ends_at: 0,
            others: Vec::new(),
            lookout: None,
        };
        loop {
            let shift = worker.work_shift();
            if !worker.rest(shift) {
                return driver::hand_over();
            }
        }
    });
}

struct Worker<'a> {
    own: &'a Own,
    stopwatch: Stopwatch,
    idler: Idler,
    last_turn: Instant,
    /// The progress at which the tasks that were queued after the last turn have all run.
    round_ends_at: u64,
    others: Vec<Arc<Member>>,
    lookout: Option<Lookout>,
}

/// What a worker did between two rests.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shift {
    /// It ran tasks that were its own or worth stealing.
    Useful,
    /// It was called for backup that was not needed.
    FalseAlarm,
    /// It checked by itself, and was not needed.
    Patrol,
    /// Enough workers are awake without it.
    Surplus,
}

impl Worker<'_> {
    /// Runs tasks until there are none for it.
    fn work_shift(&mut self) -> Shift {
        let member = &self.own.member;
        backstop::keep_ticking();
        let mut shift =
            if member.status() == Status::Searching { Shift::FalseAlarm } else { Shift::Patrol };
        loop {
            let mut stolen_at = None;
            let Some(first) = self.own.next().or_else(|| {
                let job = steal::from_others(member, &self.own.jobs, &mut self.others)?;
                stolen_at = Some((Instant::now(), member.progress()));
                Some(job)
            }) else {
                return shift;
            };
            if member.status() == Status::Searching {
                crew::found_work(member);
            }
            self.lookout = None;
            if !self.run_from(first) {
                return Shift::Surplus;
            }
            turn_end::run();
            let was_trifling = stolen_at.is_some_and(|(time, progress)| {
                Pace::of(member.progress() - progress, time.elapsed()).0 < WORTHWHILE_POLL.0
            });
            if was_trifling && self.own.jobs.is_empty() {
                return Shift::FalseAlarm;
            }
            shift = Shift::Useful;
        }
    }

    /// Runs `job` and all that follow it. Returns `false` if this worker has become surplus.
    fn run_from(&mut self, mut job: Job) -> bool {
        let member = &self.own.member;
        let mut has_new_work = true;
        self.begin_round();
        loop {
            if has_new_work {
                self.own.share();
            }
            let mut yielded = job::run_and_keep(job);
            member.advance();
            if member.status() != Status::Running && !crew::rejoin(member) {
                yielded.into_iter().for_each(Job::schedule);
                return false;
            }
            let lap = self.stopwatch.count();
            has_new_work = lap.is_some();
            if let Some((now, pace)) = lap {
                member.set_pace(pace);
                member.heartbeat.beat(now);
                if pace.is_slow() {
                    turn_end::run();
                }
                // After a long poll, what has become ready meanwhile goes ahead of the task's next.
                if !self.stopwatch.was_lap_long() {
                    yielded.take().into_iter().for_each(Job::schedule);
                }
                self.look_around(now, &mut yielded);
            }
            yielded.into_iter().for_each(Job::schedule);
            match self.own.next() {
                Some(next) => job = next,
                None => return true,
            }
        }
    }

    fn begin_round(&mut self) {
        self.round_ends_at = self.own.member.progress() + self.own.jobs.len() as u64 + 1;
    }

    /// Keeps a queue that never empties from starving other threads' tasks, and I/O.
    fn look_around(&mut self, now: Instant, yielded: &mut Option<Job>) {
        queue::take_batch(&self.own.jobs);
        let round_is_over = self.own.member.progress() >= self.round_ends_at;
        let gap = if round_is_over { MIN_TURN_GAP } else { MAX_TURN_GAP };
        let has_work = !(self.own.jobs.is_empty() && queue::is_empty());
        if yielded.is_some() || has_work && now - self.last_turn >= gap {
            turn_end::run();
            // With thousands of sockets ready a turn is long, and must not count as a long poll.
            self.own.member.heartbeat.suspend();
            let deferred = driver::try_turn(now);
            self.last_turn = Instant::now();
            self.own.member.heartbeat.beat(self.last_turn);
            self.stopwatch.restart(self.last_turn);
            if let Some(deferred) = deferred.filter(|deferred| !deferred.is_empty()) {
                // Behind what is woken now, but within reach in case a waker blocks.
                yielded.take().into_iter().for_each(offer_to_all);
                deferred.run();
            }
            self.begin_round();
        }
    }

    /// Waits for work. Returns `false` if the thread should end.
    fn rest(&mut self, shift: Shift) -> bool {
        let Own { member, jobs } = self.own;
        turn_end::run();
        if shift == Shift::Surplus {
            member.give_up_jobs();
        }
        // Workers that get through their polls quickly come back to the loop by themselves.
        let leaves_driving = shift == Shift::Surplus
            || (shift != Shift::Useful || crew::awake() > 1 && !crowding::has_room_for_awake())
                && steal::others_are_brisk(member, &mut self.others);
        let wanted = self.lookout.as_ref().is_some_and(Lookout::was_wanted);
        let keeps_watch = shift == Shift::FalseAlarm || shift == Shift::Patrol && wanted;
        self.lookout =
            self.lookout.take().or_else(|| keeps_watch.then(Lookout::volunteer).flatten());
        self.lookout = self.lookout.take().filter(|_| keeps_watch);

        member.parker.take_notification();
        let mut drives = crew::go_idle(member, !leaves_driving);
        let mut may_have_work = !jobs.is_empty() || !queue::is_empty();
        loop {
            if may_have_work && crew::leave_idle(member, !jobs.is_empty()) {
                member.advance();
                return true;
            }
            let limit = match &self.lookout {
                Some(_) if crowding::has_free_core() => Some(NAP),
                Some(_) => Some(CROWDED_NAP),
                None => crew::has_spares().then_some(SPARE_LIFE),
            };
            let woken = self.idler.wait(&member.parker, drives, limit, || !jobs.is_empty());
            self.stopwatch.restart(woken.at);
            member.heartbeat.beat(woken.at);
            self.last_turn = woken.at;
            drives = woken.was_driving;
            let notified = member.parker.take_notification();
            may_have_work = member.status() != Status::Idle || !jobs.is_empty();
            if may_have_work || notified {
                continue;
            }
            if let Some(lookout) = &self.lookout {
                if steal::is_pointless(member, &mut self.others, woken.at) && lookout.was_wanted() {
                    continue;
                }
                if crew::leave_idle(member, false) {
                    member.advance();
                    return true;
                }
                self.lookout = None;
            } else if crew::retire(member) {
                return false;
            }
        }
    }
}
