//! When a thread last showed that it is getting on.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub(super) struct Heartbeat(AtomicU64);

impl Heartbeat {
    pub(super) const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline]
    pub(super) fn beat(&self, now: Instant) {
        self.0.store(now.saturating_duration_since(*EPOCH).as_nanos() as u64, Relaxed);
    }

    /// Until the next beat, it is not silent.
    pub(super) fn suspend(&self) {
        self.0.store(u64::MAX, Relaxed);
    }

    pub(super) fn silence(&self, now: Instant) -> Duration {
        now.saturating_duration_since(*EPOCH + Duration::from_nanos(self.0.load(Relaxed)))
    }
}
