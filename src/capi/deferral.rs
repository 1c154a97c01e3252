//! Keeps the error hook, which may use any task, from being called while one is locked.

use std::cell::{Cell, RefCell};

type Call = Box<dyn FnOnce()>;

thread_local! {
    /// How many deferrals this thread holds, and whether any call is waiting for them.
    static STATE: Cell<(usize, bool)> = const { Cell::new((0, false)) };
    static CALLS: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) };
}

/// While one lives, [`call_when_unlocked`] waits.
pub(super) struct Deferral(());

impl Deferral {
    #[inline]
    pub(super) fn new() -> Self {
        STATE.with(|state| state.update(|(depth, any)| (depth + 1, any)));
        Self(())
    }
}

impl Drop for Deferral {
    #[inline]
    fn drop(&mut self) {
        let is_due = STATE.with(|state| {
            let (depth, any) = state.get();
            state.set((depth - 1, any && depth > 1));
            any && depth == 1
        });
        if is_due {
            CALLS.take().into_iter().for_each(|call| call());
        }
    }
}

pub(super) fn call_when_unlocked(call: impl FnOnce() + 'static) {
    let (depth, _) = STATE.get();
    // A thread that is ending may have nowhere left to keep it.
    if depth == 0 || CALLS.try_with(|_| ()).is_err() {
        return call();
    }
    CALLS.with_borrow_mut(|calls| calls.push(Box::new(call)));
    STATE.set((depth, true));
}
