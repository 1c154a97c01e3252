//! Which queued task runs first.

use crate::runtime::job::MAX_LEVEL;

/// A task's rank in the queue, which holds for its whole life. See
/// [`spawn_with`](crate::spawn_with).
///
/// A worker always takes a task of the highest level that is ready, and within a level the one
/// that it has had longest. Nothing is preempted, and a level that is always ready starves those
/// below it. A task does not pass its priority on to the tasks that it spawns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Priority(pub(super) u8);

impl Priority {
    /// Level 0, the lowest.
    pub const DEFAULT: Self = Self(0);

    /// Level 8, the highest that shares the workers.
    pub const MAX: Self = Self(MAX_LEVEL);

    /// The task gets a thread of its own, where it may block or compute for as long as it likes.
    pub const DEDICATED: Self = Self(MAX_LEVEL + 1);

    /// The priority of `level`.
    ///
    /// # Panics
    ///
    /// If `level` is above 8.
    #[track_caller]
    pub const fn new(level: u8) -> Self {
        assert!(level <= MAX_LEVEL, "a priority level must be from 0 to 8");
        Self(level)
    }
}
