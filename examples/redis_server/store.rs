//! The keys, and their expiry.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use uvtask::sync::Notify;
use uvtask::time::sleep_until;
use uvtask::{Bytes, race, yield_now};

/// How many keys are freed before clients get a turn at the lock.
const BATCH: usize = 256;

#[derive(Default)]
pub(crate) struct Store {
    keys: Mutex<Keys>,
    earlier_deadline: Notify,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) value: Bytes,
    pub(crate) deadline: Option<Instant>,
}

#[derive(Default)]
struct Keys {
    entries: BTreeMap<Bytes, Entry>,
    /// Exactly one for each entry that has a deadline.
    deadlines: BTreeSet<(Instant, Bytes)>,
}

impl Store {
    pub(crate) fn get(&self, key: &Bytes) -> Option<Entry> {
        self.lock().entries.get(key).filter(|entry| entry.is_live()).cloned()
    }

    /// Lets `change` fill, alter or empty the slot of `key`, as one step.
    pub(crate) fn update<T>(&self, key: &Bytes, change: impl FnOnce(&mut Option<Entry>) -> T) -> T {
        let mut keys = self.lock();
        let earliest = keys.earliest();
        let mut slot = keys.remove(key).filter(Entry::is_live);
        let outcome = change(&mut slot);
        if let Some(entry) = slot {
            if let Some(deadline) = entry.deadline {
                keys.deadlines.insert((deadline, key.clone()));
                if earliest.is_none_or(|earliest| deadline < earliest) {
                    self.earlier_deadline.notify_one();
                }
            }
            keys.entries.insert(key.clone(), entry);
        }
        outcome
    }

    /// As in Redis, this counts expired keys until they have been freed.
    pub(crate) fn len(&self) -> usize {
        self.lock().entries.len()
    }

    /// Runs for ever.
    pub(crate) async fn free_expired(self: Arc<Self>) {
        loop {
            // Made before looking, so that a deadline that is set in between is not missed.
            let changed = self.earlier_deadline.notified();
            let next = self.lock().free_batch();
            match next {
                Some(deadline) => race(sleep_until(deadline), changed).await,
                None => changed.await,
            }
            yield_now().await;
        }
    }

    /// Never held across an `await`, so std's lock will do.
    fn lock(&self) -> MutexGuard<'_, Keys> {
        self.keys.lock().unwrap()
    }
}

impl Entry {
    fn is_live(&self) -> bool {
        self.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }
}

impl Keys {
    fn earliest(&self) -> Option<Instant> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    fn remove(&mut self, key: &Bytes) -> Option<Entry> {
        let (key, entry) = self.entries.remove_entry(key)?;
        if let Some(deadline) = entry.deadline {
            self.deadlines.remove(&(deadline, key));
        }
        Some(entry)
    }

    /// Gives the earliest deadline that is left.
    fn free_batch(&mut self) -> Option<Instant> {
        let now = Instant::now();
        let due = self.deadlines.extract_if(..(now, Bytes::new()), |_| true);
        for (_, key) in due.take(BATCH) {
            self.entries.remove(&key);
        }
        self.earliest()
    }
}
