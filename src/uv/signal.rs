//! `uv_signal_t`.
//!
//! A handle is never stopped, since libuv would then put back the default action, not the earlier
//! one, and a signal in that moment could kill the process. Its owner swaps dispositions instead.

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::Mutex;

use libuv_sys2::uv_signal_t;

use super::handle::{Handle, Kind, Locked};
use super::{Code, Held, Loop, shim};
use crate::lock::lock;
use crate::{fork, sys};

/// libuv's destructor closes the pipe that guards its signal handles, and a start then aborts.
static IS_EXITING: Mutex<bool> = Mutex::new(false);

/// For the loop's creation. Exit handlers run before destructors.
pub(super) fn bar_starts_at_exit() {
    extern "C" fn bar_starts() {
        if !fork::is_child() {
            *lock(&IS_EXITING) = true;
        }
    }
    sys::process::at_exit(bar_starts);
}

/// The promise of a [`Signal`].
pub(crate) trait Caught: Send + Sync + 'static {
    /// Called under the loop's lock for each signal that libuv's handler caught.
    fn resolve(&self, held: &Held);
}

pub(crate) struct Signal<P: Caught>(ManuallyDrop<Handle<SignalKind<P>>>);

struct SignalKind<P>(P);

impl<P: Caught> Signal<P> {
    pub(crate) fn new(event_loop: &'static Loop, promise: P) -> Self {
        Self(ManuallyDrop::new(Handle::new(event_loop, None, SignalKind(promise))))
    }

    pub(crate) fn promise(&self) -> &P {
        &self.0.kind().0
    }

    /// Runs `set_up` under the loop's lock, with a function that installs libuv's handler for
    /// `number`, the first time.
    pub(crate) fn set_up<T: Send + 'static>(
        &self,
        number: c_int,
        set_up: impl FnOnce(&P, &dyn Fn() -> Result<(), Code>) -> T + Send + 'static,
    ) -> T {
        self.0.submit_and_wait(move |signal| {
            set_up(&signal.kind().0, &|| {
                let is_exiting = lock(&IS_EXITING);
                let raw = if *is_exiting { Err(Code::CANCELLED) } else { signal.open() }?;
                // SAFETY: the lock is held, the handle is open, and libuv's destructor has not run.
                Code::check(unsafe { shim::shim_signal_start(raw, number) })
            })
        })
    }
}

impl<P: Caught> Kind for SignalKind<P> {
    type Raw = uv_signal_t;

    fn init(signal: Locked<'_, Self>) -> c_int {
        // SAFETY: the lock is held, and the struct stays in place for ever.
        unsafe { shim::shim_signal_init(signal.held.raw, signal.raw(), signal.promise()) }
    }

    fn resolve(signal: Locked<'_, Self>, _number: c_int) {
        signal.kind().0.resolve(signal.held);
    }
}
