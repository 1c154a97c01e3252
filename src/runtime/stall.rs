//! Finds workers that are stuck in one poll, and replaces them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::crew::{self, Member, Status};
use super::queue;
use crate::config::settings;
use crate::sys;

/// Threads that are stuck computing gain nothing from more threads on the same cores. Once each
/// has a stand-in, add another only this often, in case one is spinning on a queued task.
const COMPUTING_GAP: Duration = Duration::from_millis(100);

/// How many more stand-ins to wake each time that all the last ones got stuck too.
const GROWTH: usize = 4;

/// What one inspection found.
pub(super) struct Findings {
    /// Polls and wake-ups since the last one.
    pub(super) progress: u64,
    /// Whether stand-ins were woken, which may get stuck in their turn.
    pub(super) replaced_some: bool,
}

pub(super) struct Inspector {
    members: Vec<Arc<Member>>,
    /// Each worker's progress and status at the last inspection, by its address.
    seen: HashMap<usize, (u64, Status)>,
    last: (Instant, Duration),
    last_replacement: Instant,
    extras: usize,
}

impl Inspector {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        let last = (now, Duration::ZERO);
        Self { members: Vec::new(), seen: HashMap::new(), last, last_replacement: now, extras: 0 }
    }

    pub(super) fn inspect(&mut self) -> Findings {
        crew::list(&mut self.members, |_| true);
        let mut progress = 0;
        let mut stuck = Vec::new();
        for member in &self.members {
            let before = self.seen.get(&Arc::as_ptr(member).addr()).copied();
            let now = (member.progress(), member.status());
            progress += now.0.saturating_sub(before.map_or(0, |before| before.0));
            if before.is_some_and(|before| before.0 == now.0 && before.1 != Status::Idle)
                && member.is_awake()
            {
                stuck.push(Arc::clone(member));
            } else if before == Some(now) && !member.is_awake() {
                // A job that it queued just as it was replaced, or before a waker blocked it.
                member.give_up_jobs();
            }
        }

        let replaces = !stuck.is_empty() && self.may_replace();
        if replaces {
            let all_stuck = stuck.len() >= crew::awake();
            stuck.iter().for_each(|member| crew::replace(member, Status::Extra));
            (0..self.extras.min(queue::len())).for_each(|_| crew::wake_extra());
            self.extras = if all_stuck { (self.extras * GROWTH).max(GROWTH) } else { 0 };
        } else {
            self.extras = 0;
        }
        if !queue::is_empty() && (replaces || crew::awake() == 0) {
            (0..stuck.len().max(1)).for_each(|_| crew::wake_one());
        }

        crew::list(&mut self.members, |_| true);
        self.seen.clear();
        let sight = |member: &Arc<Member>| {
            (Arc::as_ptr(member).addr(), (member.progress(), member.status()))
        };
        self.seen.extend(self.members.iter().map(sight));
        Findings { progress, replaced_some: replaces && !queue::is_empty() }
    }

    fn may_replace(&mut self) -> bool {
        let (now, cpu) = (Instant::now(), sys::process::cpu_time());
        let (then, cpu_then) = std::mem::replace(&mut self.last, (now, cpu));
        let lanes = settings().workers.min(settings().cores);
        let is_computing = cpu.saturating_sub(cpu_then) * 2 >= (now - then) * lanes as u32;
        if is_computing {
            self.extras = 0;
            let uncounted = self.members.iter().filter(|member| member.status() == Status::Extra);
            if uncounted.count() >= settings().workers
                && now - self.last_replacement < COMPUTING_GAP
            {
                return false;
            }
        }
        self.last_replacement = now;
        true
    }

    /// Whether some worker is in a poll that could turn out to be stuck, or has jobs to rescue.
    pub(super) fn has_work(&mut self) -> bool {
        crew::list(&mut self.members, |member| {
            !matches!(member.status(), Status::Idle | Status::Waiting) || !member.jobs.is_empty()
        });
        !self.members.is_empty() || !queue::is_empty()
    }
}
