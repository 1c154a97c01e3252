//! One thread's callbacks, and the queues in which they wait. Nothing here runs or drops a user's
//! closure: each method hands those back, since they may come back here.

use std::collections::VecDeque;
use std::hint::black_box;
use std::num::NonZeroU64;
use std::pin::Pin;
use std::task::Waker;
use std::time::{Duration, Instant};

use slab::Slab;
use smallbox::space::S2;
use smallbox::{SmallBox, smallbox};

use super::Handle;
use crate::sync::agenda::Agenda;
use crate::time::wheel::{self, Wheel};

/// Room for more entries than this is given back when none is left.
const KEPT_ROOM: usize = 4096;

const WARMED: usize = 32;

pub(super) enum Work {
    /// Most closures capture a word or two, which need no allocation.
    Once(SmallBox<dyn FnMut(), S2>),
    /// It stays until it is cleared.
    Repeated(Box<dyn FnMut(&Handle)>),
    /// A future that calls back as it goes.
    Activity(Box<Activity>),
}

impl Work {
    #[inline]
    pub(super) fn once(callback: impl FnOnce() + 'static) -> Self {
        let mut callback = Some(callback);
        Self::Once(smallbox!(move || callback.take().map_or((), |callback| callback())))
    }
}

pub(super) struct Activity {
    pub(super) future: Pin<Box<dyn Future<Output = ()>>>,
    pub(super) bell: Waker,
}

#[derive(Clone, Copy)]
pub(super) enum Phase {
    Tick,
    Timer,
    Immediate,
    Closing,
}

pub(super) struct Entry {
    /// Tells it from a later entry with the same index.
    id: u64,
    /// `None` while it runs.
    work: Option<Work>,
    /// In nanoseconds, or 0 if it is no timer.
    period: u64,
    /// Present until the timer is called. Its key is void once the wheel has passed the deadline.
    alarm: Option<(NonZeroU64, wheel::Key)>,
    pub(super) is_ref: bool,
    pub(super) is_paused: bool,
}

impl Entry {
    fn holds_run(&self) -> bool {
        self.is_ref && !self.is_paused
    }
}

pub(super) struct Schedule {
    entries: Slab<Entry>,
    last_id: u64,
    /// How many entries keep `run` from returning.
    pub(super) holds: usize,
    /// By [`Phase`]. They may name entries that have been cleared.
    queues: [VecDeque<Handle>; 4],
    wheel: Box<Wheel<Handle>>,
    epoch: Instant,
    /// The repeated work that is being called.
    pub(super) calling: Handle,
    pub(super) agenda: Agenda,
}

impl Schedule {
    pub(super) fn new() -> Self {
        Self {
            entries: Slab::new(),
            last_id: 0,
            holds: 0,
            queues: Default::default(),
            wheel: Box::new(Wheel::new()),
            epoch: Instant::now(),
            calling: Handle::NONE,
            agenda: Agenda::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    fn add(&mut self, work: Work, period: u64) -> Handle {
        self.last_id += 1;
        self.holds += 1;
        let entry = Entry {
            id: self.last_id,
            work: Some(work),
            period,
            alarm: None,
            is_ref: true,
            is_paused: false,
        };
        Handle::new(self.entries.insert(entry), self.last_id)
    }

    #[inline]
    pub(super) fn add_to(&mut self, phase: Phase, work: Work) -> Handle {
        let handle = self.add(work, 0);
        self.queues[phase as usize].push_back(handle);
        handle
    }

    #[inline]
    pub(super) fn add_timer(&mut self, period: Duration, work: Work) -> Handle {
        let handle = self.add(work, nanoseconds(period));
        self.arm(handle);
        handle
    }

    pub(super) fn add_activity(&mut self, future: Pin<Box<dyn Future<Output = ()>>>) -> Handle {
        let index = self.entries.vacant_key();
        self.agenda.list(index);
        self.add(Work::Activity(Box::new(Activity { future, bell: self.agenda.bell(index) })), 0)
    }

    #[inline]
    pub(super) fn get(&mut self, handle: Handle) -> Option<&mut Entry> {
        self.entries.get_mut(handle.index).filter(|entry| entry.id == handle.id)
    }

    pub(super) fn change(&mut self, handle: Handle, change: impl FnOnce(&mut Entry)) {
        let Some(entry) = self.get(handle) else { return };
        let held = entry.holds_run();
        change(entry);
        self.holds = usize::from(entry.holds_run()) + self.holds - usize::from(held);
    }

    /// Whether it is an activity, of which the one that is `running` has no work to show it by.
    pub(super) fn can_pause(&mut self, handle: Handle, running: Handle) -> bool {
        running == handle
            || self.get(handle).is_some_and(|entry| matches!(entry.work, Some(Work::Activity(_))))
    }

    /// Starts a timer's period anew, and says whether it is one.
    #[inline]
    pub(super) fn arm(&mut self, handle: Handle) -> bool {
        let Some(&mut Entry { period: period @ 1.., .. }) = self.get(handle) else { return false };
        let deadline = nanoseconds(self.epoch.elapsed()).saturating_add(period);
        self.set_alarm(handle, deadline);
        // Node queues an interval again after its callback, and so behind timers of the same
        // length.
        let calling = self.calling;
        if calling != handle
            && self
                .get(calling)
                .is_some_and(|entry| entry.period == period && entry.alarm.is_some())
        {
            self.set_alarm(calling, deadline);
        }
        true
    }

    #[inline]
    fn set_alarm(&mut self, handle: Handle, deadline: u64) {
        let alarm = &mut self.entries[handle.index].alarm;
        call_off(&mut self.wheel, *alarm);
        *alarm = NonZeroU64::new(deadline)
            .map(|deadline| (deadline, self.wheel.insert(deadline.get(), handle)));
    }

    #[inline]
    pub(super) fn remove(&mut self, handle: Handle) -> Option<Work> {
        self.get(handle)?;
        let entry = self.entries.remove(handle.index);
        self.holds -= usize::from(entry.holds_run());
        call_off(&mut self.wheel, entry.alarm);
        entry.work
    }

    /// For a schedule that is empty, between turns.
    pub(super) fn give_room_back(&mut self) {
        if self.entries.capacity() > KEPT_ROOM
            || self.queues.iter().any(|queue| queue.capacity() > KEPT_ROOM)
        {
            (self.entries, self.queues) = Default::default();
        }
    }

    pub(super) fn remove_all(&mut self) -> Vec<Work> {
        let all: Vec<_> =
            self.entries.iter().map(|(index, entry)| Handle::new(index, entry.id)).collect();
        all.into_iter().filter_map(|handle| self.remove(handle)).collect()
    }

    /// Moves the timers that are due to their queue.
    pub(super) fn ring(&mut self) {
        if self.wheel.len() == 0 {
            return;
        }
        let due = &mut self.queues[Phase::Timer as usize];
        self.wheel.drain(nanoseconds(self.epoch.elapsed()), |handle| due.push_back(handle));
    }

    pub(super) fn next_alarm(&self) -> Option<Instant> {
        self.epoch.checked_add(Duration::from_nanos(self.wheel.next_deadline()?))
    }

    #[inline]
    pub(super) fn len(&self, phase: Phase) -> usize {
        self.queues[phase as usize].len()
    }

    /// Takes the work that is next in `phase`, unless that has been cleared or put back.
    #[inline]
    pub(super) fn pop(&mut self, phase: Phase) -> Option<(Handle, Work)> {
        let queue = &mut self.queues[phase as usize];
        if matches!(phase, Phase::Timer) && queue.len().is_multiple_of(WARMED) {
            // Timers come due in no order of memory, and cache misses are far cheaper side by side.
            let entries =
                queue.iter().take(WARMED).filter_map(|handle| self.entries.get(handle.index));
            black_box(entries.filter(|entry| entry.is_ref && entry.work.is_some()).count());
        }
        let handle = queue.pop_front()?;
        self.get(handle)?;
        let entry = &mut self.entries[handle.index];
        if let Phase::Timer = phase {
            entry.alarm.take_if(|(deadline, _)| self.wheel.has_passed(deadline.get()))?;
        }
        let work = match entry.work {
            Some(Work::Once(_)) => self.remove(handle),
            _ => entry.work.take(),
        };
        Some((handle, work?))
    }

    /// Takes the activity that was woken next, unless that has been cleared or paused.
    #[inline]
    pub(super) fn pop_activity(&mut self) -> Option<(Handle, Work)> {
        let index = self.agenda.next()?;
        let entry = self.entries.get_mut(index).filter(|entry| !entry.is_paused)?;
        let work = entry.work.take_if(|work| matches!(work, Work::Activity(_)))?;
        Some((Handle::new(index, entry.id), work))
    }

    /// Returns work that has run to its entry, or, if that has been cleared meanwhile, to the
    /// caller.
    #[inline]
    pub(super) fn put_back(&mut self, handle: Handle, work: Work) -> Option<Work> {
        match self.get(handle) {
            Some(entry) => entry.work.replace(work),
            None => Some(work),
        }
    }
}

#[inline]
fn call_off(wheel: &mut Wheel<Handle>, alarm: Option<(NonZeroU64, wheel::Key)>) {
    if let Some((_, key)) = alarm.filter(|(deadline, _)| !wheel.has_passed(deadline.get())) {
        wheel.remove(key);
    }
}

#[inline]
fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
