//! A hierarchical timing wheel over nanoseconds: constant time to add and to remove, exact expiry.
//!
//! A deadline is read as digits of 6 bits. An entry sits at the level of the highest digit in
//! which it differs from the wheel's time, in the slot of that digit. So lower levels, and within
//! a level lower slots, hold earlier deadlines.

const DIGIT_BITS: u32 = 6;
const SLOTS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;
const NONE: u32 = u32::MAX;

/// Storage for more entries than this is given back when the wheel empties.
const KEPT_CAPACITY: usize = 4096;

/// Names an entry until it is removed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key(u32);

struct Entry<T> {
    deadline: u64,
    /// `None` once the entry has expired, and so is in no slot.
    value: Option<T>,
    previous: u32,
    /// Also links the vacant entries.
    next: u32,
}

#[derive(Clone, Copy)]
struct Slot {
    first: u32,
    last: u32,
    /// No entry is earlier. Removals leave it alone, which costs at most one early look.
    earliest: u64,
}

const EMPTY: Slot = Slot { first: NONE, last: NONE, earliest: u64::MAX };

pub(crate) struct Wheel<T> {
    /// Every waiting entry's deadline is later than this.
    time: u64,
    slots: [[Slot; SLOTS]; LEVELS],
    occupied: [u64; LEVELS],
    entries: Vec<Entry<T>>,
    first_vacant: u32,
    keys_out: usize,
}

impl<T> Wheel<T> {
    pub(crate) const fn new() -> Self {
        Self {
            time: 0,
            slots: [[EMPTY; SLOTS]; LEVELS],
            occupied: [0; LEVELS],
            entries: Vec::new(),
            first_vacant: NONE,
            keys_out: 0,
        }
    }

    /// The entries that have not been removed.
    pub(crate) fn len(&self) -> usize {
        self.keys_out
    }

    /// Whether the wheel has been advanced as far as `deadline`.
    #[inline]
    pub(crate) fn has_passed(&self, deadline: u64) -> bool {
        deadline <= self.time
    }

    /// Adds an entry whose deadline has not [passed](Self::has_passed).
    #[inline]
    pub(crate) fn insert(&mut self, deadline: u64, value: T) -> Key {
        debug_assert!(!self.has_passed(deadline));
        let entry = Entry { deadline, value: Some(value), previous: NONE, next: NONE };
        let mut index = self.first_vacant;
        if let Some(vacant) = self.entries.get_mut(index as usize) {
            self.first_vacant = vacant.next;
            *vacant = entry;
        } else {
            index = u32::try_from(self.entries.len()).expect("fewer than 2^32 timers");
            self.entries.push(entry);
        }
        self.keys_out += 1;
        self.link(index);
        Key(index)
    }

    /// The entry's value, or `None` if it has expired.
    #[inline]
    pub(crate) fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        self.entries[key.0 as usize].value.as_mut()
    }

    /// Frees the entry, and returns its value unless it has expired.
    #[inline]
    pub(crate) fn remove(&mut self, Key(index): Key) -> Option<T> {
        let value = self.entries[index as usize].value.take();
        if value.is_some() {
            self.unlink(index);
        }
        self.entries[index as usize].next = self.first_vacant;
        self.first_vacant = index;
        self.keys_out -= 1;
        if self.keys_out == 0 && self.entries.len() > KEPT_CAPACITY {
            (self.entries, self.first_vacant) = (Vec::new(), NONE);
        }
        value
    }

    /// A time before which nothing expires.
    pub(crate) fn next_deadline(&self) -> Option<u64> {
        self.first_slot().map(|(level, slot)| self.slots[level][slot].earliest)
    }

    /// Expires every entry whose deadline is `now` or earlier, by deadline and then by age.
    pub(crate) fn advance(&mut self, now: u64, mut expire: impl FnMut(u64, T)) {
        for index in self.unlink_until(now) {
            let entry = &mut self.entries[index as usize];
            entry.value.take().into_iter().for_each(|value| expire(entry.deadline, value));
        }
    }

    /// Like [`advance`](Self::advance), and removes those entries, so that their keys are void.
    pub(crate) fn drain(&mut self, now: u64, mut expire: impl FnMut(T)) {
        for index in self.unlink_until(now) {
            self.entries[index as usize].value.take().map(&mut expire);
            self.remove(Key(index));
        }
    }

    fn unlink_until(&mut self, now: u64) -> impl Iterator<Item = u32> + use<T> {
        let now = now.max(self.time);
        let mut reached = Vec::new();
        while let Some((level, slot)) =
            self.first_slot().filter(|&(level, slot)| self.start_of(level, slot) <= now)
        {
            let mut index = std::mem::replace(&mut self.slots[level][slot], EMPTY).first;
            self.occupied[level] &= !(1 << slot);
            while let Some(entry) = self.entries.get(index as usize) {
                reached.push((entry.deadline, index));
                index = entry.next;
            }
        }
        self.time = now;
        reached.retain(|&(deadline, index)| {
            if deadline > now {
                self.link(index);
            }
            deadline <= now
        });
        reached.sort_by_key(|&(deadline, _)| deadline);
        reached.into_iter().map(|(_, index)| index)
    }

    fn first_slot(&self) -> Option<(usize, usize)> {
        let level = self.occupied.iter().position(|&slots| slots != 0)?;
        Some((level, self.occupied[level].trailing_zeros() as usize))
    }

    fn start_of(&self, level: usize, slot: usize) -> u64 {
        let shift = level as u32 * DIGIT_BITS;
        ((self.time >> shift) & !(SLOTS as u64 - 1) | slot as u64) << shift
    }

    #[inline]
    fn place_of(&self, deadline: u64) -> (usize, usize) {
        let level = ((deadline ^ self.time) | 1).ilog2() / DIGIT_BITS;
        (level as usize, (deadline >> (level * DIGIT_BITS)) as usize % SLOTS)
    }

    #[inline]
    fn link(&mut self, index: u32) {
        let deadline = self.entries[index as usize].deadline;
        let (level, position) = self.place_of(deadline);
        self.occupied[level] |= 1 << position;
        let slot = &mut self.slots[level][position];
        slot.earliest = slot.earliest.min(deadline);
        let previous = std::mem::replace(&mut slot.last, index);
        match self.entries.get_mut(previous as usize) {
            Some(entry) => entry.next = index,
            None => slot.first = index,
        }
        let entry = &mut self.entries[index as usize];
        (entry.previous, entry.next) = (previous, NONE);
    }

    #[inline]
    fn unlink(&mut self, index: u32) {
        let Entry { deadline, previous, next, .. } = self.entries[index as usize];
        let (level, position) = self.place_of(deadline);
        let slot = &mut self.slots[level][position];
        match self.entries.get_mut(previous as usize) {
            Some(entry) => entry.next = next,
            None => slot.first = next,
        }
        match self.entries.get_mut(next as usize) {
            Some(entry) => entry.previous = previous,
            None => slot.last = previous,
        }
        if slot.first == NONE {
            *slot = EMPTY;
            self.occupied[level] &= !(1 << position);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::Wheel;

    #[test]
    fn agrees_with_a_sorted_map_under_random_use() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut wheel = Wheel::new();
            let mut model = BTreeMap::new();
            let mut now = 0;
            for id in 0..3000 {
                let span = 1 << random.u32(0..44);
                match random.u8(0..10) {
                    0..6 => {
                        let deadline =
                            if id % 97 == 0 { u64::MAX } else { now + 1 + random.u64(0..span) };
                        model.insert((deadline, id), wheel.insert(deadline, (deadline, id)));
                    }
                    6..8 if !model.is_empty() => {
                        let chosen = *random.choice(model.keys()).unwrap();
                        assert_eq!(wheel.remove(model.remove(&chosen).unwrap()), Some(chosen));
                    }
                    _ => {
                        now += random.u64(0..span) / 64;
                        let later = model.split_off(&(now + 1, 0));
                        let due = std::mem::replace(&mut model, later);
                        let mut expired = Vec::new();
                        wheel.advance(now, |_, value| expired.push(value));
                        assert!(expired.iter().eq(due.keys()), "seed {seed}");
                        assert!(due.into_values().all(|key| wheel.remove(key).is_none()));
                    }
                }
                let earliest = model.keys().next().map(|&(deadline, _)| deadline);
                assert_eq!(wheel.next_deadline().is_some(), earliest.is_some());
                assert!(
                    wheel.next_deadline() <= earliest
                        && wheel.next_deadline().is_none_or(|next| next > now)
                );
            }
        }
    }
}
