//! Tells a wait that it is being polled as one of several choices, and may be dropped unfinished.
//!
//! It is a hint. A wait that takes it needlessly is slower or more careful, but no less right.

use std::cell::Cell;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Alone,
    /// In a select, a race or a timeout.
    Rivalled,
    /// In a select that will not wait.
    LastTry,
}

thread_local! {
    static STAGE: Cell<Stage> = const { Cell::new(Stage::Alone) };
}

#[inline]
pub(crate) fn during<T>(stage: Stage, poll: impl FnOnce() -> T) -> T {
    struct Restore(Stage);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            STAGE.set(self.0);
        }
    }

    let _restore = Restore(STAGE.replace(stage.max(STAGE.get())));
    poll()
}

#[inline]
pub(crate) fn is_rivalled() -> bool {
    STAGE.get() != Stage::Alone
}

#[inline]
pub(crate) fn is_last_try() -> bool {
    STAGE.get() == Stage::LastTry
}
