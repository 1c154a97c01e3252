//! Taking jobs from other workers, but only from those that would be slow to reach them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_deque::Worker as Deque;

use super::crew::{self, Member};
use super::job::Job;
use super::pace::LONG_LAP;
use super::{crowding, queue};

/// How long to watch a worker that has jobs queued before judging it slow...
const WATCH: Duration = Duration::from_micros(25);

/// ...unless it polls or spawns more than this many tasks meanwhile.
const BRISK_STEPS: u64 = 2;

fn list_others(me: &Arc<Member>, others: &mut Vec<Arc<Member>>) {
    if crew::awake() > usize::from(me.is_awake()) {
        crew::list(others, |other| other.is_awake() && !Arc::ptr_eq(other, me));
    } else {
        others.clear();
    }
}

/// Moves up to half of another worker's jobs to `own`, and returns the first.
pub(super) fn from_others(
    me: &Arc<Member>,
    own: &Deque<Job>,
    others: &mut Vec<Arc<Member>>,
) -> Option<Job> {
    list_others(me, others);
    others.retain(|other| !other.jobs.is_empty());
    if others.is_empty() {
        return None;
    }
    let rob = |other: &Member| queue::settle(|| other.jobs.steal_batch_and_pop(own));

    let mut overloaded = others.iter().filter(|other| {
        let pace = other.pace();
        pace.is_slow() || pace.is_long_backlog(other.jobs.len()) && crowding::has_room_for_awake()
    });
    if let Some(job) = overloaded.find_map(|other| rob(other)) {
        return Some(job);
    }

    // Without a core of its own, this thread may be the very reason that the other is not getting
    // on.
    if !crowding::has_room_for_awake() {
        let now = Instant::now();
        others.retain(|other| other.heartbeat.silence(now) >= LONG_LAP);
    }

    // A pace is known only between polls, so a worker in its first long one has to be watched.
    let sight = |other: &Member| (other.progress(), other.jobs.len() as u64);
    let mut suspects: Vec<_> = others.iter().map(|other| (other, sight(other))).collect();
    let began = Instant::now();
    while !suspects.is_empty() && began.elapsed() < WATCH && queue::is_empty() {
        (0..16).for_each(|_| std::hint::spin_loop());
        suspects.retain(|&(other, (progress_before, queued_before))| {
            let (progress, queued) = sight(other);
            let steps = progress - progress_before + queued.saturating_sub(queued_before);
            queued > 0 && steps <= BRISK_STEPS
        });
    }
    if !queue::is_empty() {
        return None;
    }
    suspects.into_iter().find_map(|(other, _)| rob(other))
}

/// Whether another worker is awake and its polls are short.
pub(super) fn others_are_brisk(me: &Arc<Member>, others: &mut Vec<Arc<Member>>) -> bool {
    list_others(me, others);
    others.iter().any(|other| !other.pace().is_slow())
}

/// Whether a lookout may as well nap on: it has no core to work on, and nobody is held up.
pub(super) fn is_pointless(me: &Arc<Member>, others: &mut Vec<Arc<Member>>, now: Instant) -> bool {
    if crowding::has_free_core() || !queue::is_empty() {
        return false;
    }
    list_others(me, others);
    others.iter().all(|other| !other.pace().is_slow() && other.heartbeat.silence(now) < LONG_LAP)
}
