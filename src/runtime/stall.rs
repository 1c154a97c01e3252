//! Finds workers that are stuck in one poll, and replaces them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::crew::{self, Member, Status};
use super::queue;
use crate::config::settings;
use crate::sys;

/// A thread that has been silent this long is stuck.
pub(super) const STALL: Duration = Duration::from_millis(6);

/// The same for stand-ins, while each round of them has got stuck too.
const REPEATED_STALL: Duration = Duration::from_millis(1);

/// A silence that is worth a second look before the next tick.
const SUSPICIOUS: Duration = Duration::from_millis(1);

/// Threads that are computing, or waiting for a core, gain nothing from more threads on the same
/// cores. Once each has a stand-in, add another only this often, in case one is spinning on a
/// queued task.
const COMPUTING_GAP: Duration = Duration::from_millis(100);

/// How many more stand-ins to wake each time that all the last ones got stuck too.
const GROWTH: usize = 4;

/// How many of the last round's stand-ins the kernel is asked about.
const SAMPLE: usize = 8;

/// How soon a thread that has been silent for `silence` could turn out to be stuck.
pub(super) fn second_look(silence: Duration) -> Option<Duration> {
    (SUSPICIOUS..STALL).contains(&silence).then(|| STALL - silence)
}

/// What one inspection found.
pub(super) struct Findings {
    /// Polls and wake-ups since the last one.
    pub(super) progress: u64,
    pub(super) look_again_in: Option<Duration>,
}

pub(super) struct Inspector {
    members: Vec<Arc<Member>>,
    total_progress: u64,
    /// The last reading of the process's processor time.
    cpu_reading: (Instant, Duration),
    last_replacement: Instant,
    last_growth: Instant,
    /// Stand-ins to wake beyond the count, if the last ones are all stuck.
    extras: usize,
}

impl Inspector {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            members: Vec::new(),
            total_progress: 0,
            cpu_reading: (now, Duration::ZERO),
            last_replacement: now,
            last_growth: now,
            extras: 0,
        }
    }

    pub(super) fn inspect(&mut self, now: Instant) -> Findings {
        crew::list(&mut self.members, |_| true);
        let limit = if self.extras > 0 { REPEATED_STALL } else { STALL };
        let mut total_progress = 0;
        let mut stuck = Vec::new();
        let mut look_again_in = None;
        for member in &self.members {
            total_progress += member.progress();
            let silence = member.heartbeat.silence(now);
            if silence < limit {
                let look = second_look(silence).filter(|_| member.is_awake());
                look_again_in = look_again_in.into_iter().chain(look).min();
            } else if member.is_awake() {
                stuck.push(Arc::clone(member));
            } else if !member.jobs.is_empty() {
                // A job that it queued just as it was replaced, or before a waker blocked it.
                member.give_up_jobs();
            }
        }

        let extras = std::mem::take(&mut self.extras);
        if !stuck.is_empty() {
            self.relieve(&stuck, extras, now);
        }
        if self.extras > 0 {
            look_again_in = Some(2 * REPEATED_STALL);
        }
        if !queue::is_empty() && crew::awake() == 0 {
            crew::wake_one();
        }
        let progress =
            total_progress.abs_diff(std::mem::replace(&mut self.total_progress, total_progress));
        Findings { progress, look_again_in }
    }

    /// Replaces the `stuck`, and wakes `extras` more if every thread is truly blocked. On a crowded
    /// machine one that is waiting for a core is just as silent, and each new thread would be too.
    fn relieve(&mut self, stuck: &[Arc<Member>], extras: usize, now: Instant) {
        let is_computing = self.is_computing(now);
        let all_stuck = stuck.len() >= crew::awake();
        let may_replace_runnable = !self.each_has_a_stand_in(now);
        let mut all_blocked = true;
        for member in stuck {
            let is_blocked = !is_computing && !member.is_runnable();
            all_blocked &= is_blocked;
            if is_blocked || may_replace_runnable {
                self.last_replacement = now;
                crew::replace(member, Status::Extra);
            }
        }
        if !all_stuck || is_computing || queue::is_empty() {
            return;
        }
        let is_growing = extras > 0 && now - self.last_growth < COMPUTING_GAP;
        if all_blocked && !(is_growing && self.last_round_is_runnable(now)) {
            self.last_growth = now;
            (0..extras.min(queue::len())).for_each(|_| crew::wake_extra());
            self.extras = (extras * GROWTH).min(self.members.len() * GROWTH).max(GROWTH);
        } else if is_growing {
            // They may yet block, once they have had a core.
            self.extras = extras;
        }
    }

    fn last_round_is_runnable(&self, now: Instant) -> bool {
        let last_round = self.members.iter().rev().filter(|member| {
            member.status() == Status::Extra
                && member.heartbeat.silence(now) <= now - self.last_growth
        });
        last_round.take(SAMPLE).any(|member| member.is_runnable())
    }

    /// Whether some worker is in a poll that could turn out to be stuck, or has jobs to rescue.
    pub(super) fn has_work(&mut self) -> bool {
        crew::list(&mut self.members, |member| {
            !matches!(member.status(), Status::Idle | Status::Waiting) || !member.jobs.is_empty()
        });
        !self.members.is_empty() || !queue::is_empty()
    }

    /// Whether the process has kept its cores busy since this was last asked.
    fn is_computing(&mut self, now: Instant) -> bool {
        let cpu = sys::process::cpu_time();
        let (then, cpu_then) = std::mem::replace(&mut self.cpu_reading, (now, cpu));
        let lanes = settings().workers.min(settings().cores);
        cpu.saturating_sub(cpu_then) * 2 >= (now - then) * lanes as u32
    }

    fn each_has_a_stand_in(&self, now: Instant) -> bool {
        let uncounted = self.members.iter().filter(|member| member.status() == Status::Extra);
        uncounted.count() >= settings().workers && now - self.last_replacement < COMPUTING_GAP
    }
}
