//! What the primitives ask of the runtime.

pub use crate::executor::block_on as wait;

/// It never runs out, since a yield would wake a task whose wake-up was lost.
pub mod budget {
    use std::task::{Context, Poll};

    pub const BULK: usize = 32 << 10;

    pub fn spend() -> bool {
        true
    }

    pub fn spend_little() -> bool {
        true
    }

    pub fn count_bytes(_: usize) {}

    pub fn poll_spend(_: &Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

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
        static IS_LAST_TRY: Cell<bool> = Cell::new(false);
    }

    /// Whether this thread's waits count as being in a select from now on.
    pub fn set_rivalled(is_rivalled: bool) {
        IS_RIVALLED.with(|cell| cell.set(is_rivalled));
    }

    pub fn is_rivalled() -> bool {
        IS_RIVALLED.with(Cell::get)
    }

    /// Whether this thread's waits count as having a `default` arm from now on.
    pub fn set_last_try(is_last_try: bool) {
        IS_LAST_TRY.with(|cell| cell.set(is_last_try));
    }

    pub fn is_last_try() -> bool {
        IS_LAST_TRY.with(Cell::get)
    }
}

pub mod blocking {
    pub mod errands {
        pub fn run<T>(_: T, _: impl FnOnce(T)) -> Result<(), (T, std::io::Error)> {
            unreachable!("the socket is not foreign")
        }
    }
}

pub mod guests {
    pub fn expect() {}

    pub fn arrive() {}

    pub fn drive_if_due() {}
}

pub mod turn_end {
    pub fn is_seen() -> bool {
        true
    }

    pub fn defer(_: std::task::Waker) {
        unreachable!("no model feeds")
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
