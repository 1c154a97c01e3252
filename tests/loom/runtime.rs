//! What the primitives ask of the runtime.

pub use crate::executor::block_on as wait;

/// It never runs out, since a yield would wake a task whose wake-up was lost.
pub mod budget {
    use std::task::{Context, Poll};

    pub fn poll_spend_little(_: &Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    pub fn lend<T>(poll: impl FnOnce() -> T) -> T {
        poll()
    }
}

pub mod choice {
    use std::cell::Cell;

    loom::thread_local! {
        static IS_RIVALLED: Cell<bool> = Cell::new(false);
    }

    /// Whether this thread's waits count as being in a select from now on.
    pub fn set_rivalled(is_rivalled: bool) {
        IS_RIVALLED.with(|cell| cell.set(is_rivalled));
    }

    pub fn is_rivalled() -> bool {
        IS_RIVALLED.with(Cell::get)
    }
}

pub mod roll {
    pub struct Enrolment;

    impl Enrolment {
        pub fn note(&self, _is_polling: bool) {}
    }
}

pub fn try_for_a_moment<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    attempt()
}
