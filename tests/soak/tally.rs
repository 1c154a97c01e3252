//! What a process has done so far.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::memory;
use crate::support::{resident_bytes, thread_names};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Activity {
    LongLived,
    Churn,
    Resets,
    SlowReaders,
    Timers,
    Signals,
    Children,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Count {
    Rounds,
    Connections,
    /// Bytes.
    Sent,
    /// Bytes, each of them checked.
    Received,
    /// Writes that had to wait for the reader.
    HeldBack,
    /// Timers that ran out, and signals that were heard.
    Fired,
    /// Reads that timed out, timers that were dropped, and children that were killed or dropped.
    Cancelled,
}

type Table<T> = [[T; Count::ALL.len()]; Activity::ALL.len()];

static COUNTS: Table<AtomicU64> = [const { [const { AtomicU64::new(0) }; _] }; _];

impl Activity {
    pub(crate) const ALL: [Self; 7] = {
        use Activity::*;
        [LongLived, Churn, Resets, SlowReaders, Timers, Signals, Children]
    };

    pub(crate) fn add(self, count: Count, amount: usize) {
        COUNTS[self as usize][count as usize].fetch_add(amount as u64, Relaxed);
    }
}

impl Count {
    const ALL: [Self; 7] = {
        use Count::*;
        [Rounds, Connections, Sent, Received, HeldBack, Fired, Cancelled]
    };
}

pub(crate) struct Report {
    counts: Table<u64>,
    pub(crate) heap: usize,
    pub(crate) resident: usize,
    pub(crate) threads: usize,
}

impl Report {
    pub(crate) fn take() -> Self {
        let counts = COUNTS.each_ref().map(|row| row.each_ref().map(|count| count.load(Relaxed)));
        Self {
            counts,
            heap: memory::live_bytes(),
            resident: resident_bytes(),
            threads: thread_names().len(),
        }
    }

    pub(crate) fn to_line(&self) -> String {
        serde_json::to_string(&(self.counts, self.heap, self.resident, self.threads)).unwrap()
    }

    pub(crate) fn parse(line: &str) -> Self {
        let (counts, heap, resident, threads) = serde_json::from_str(line).unwrap();
        Self { counts, heap, resident, threads }
    }

    pub(crate) fn get(&self, activity: Activity, count: Count) -> u64 {
        self.counts[activity as usize][count as usize]
    }

    pub(crate) fn total(&self, count: Count) -> u64 {
        self.counts.iter().map(|row| row[count as usize]).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:14}", "")?;
        Count::ALL.iter().try_for_each(|count| write!(f, "{:>13}", format!("{count:?}")))?;
        for (activity, row) in Activity::ALL.iter().zip(self.counts) {
            write!(f, "\n  {:12}", format!("{activity:?}"))?;
            row.iter().try_for_each(|count| write!(f, "{count:13}"))?;
        }
        writeln!(f)
    }
}
