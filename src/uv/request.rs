//! A libuv request together with the one-shot promise in its `data` field.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use super::shim::shim_promise;
use super::{Code, Held};
use crate::promise::Resolver;

/// How a request on the loop ended.
pub(super) type Outcome = Result<(), Code>;

#[repr(C)]
struct Request<Raw, Finish> {
    /// First, so that the shim's pointer to it is a pointer to the whole.
    promise: shim_promise,
    raw: MaybeUninit<Raw>,
    finish: Finish,
}

/// Allocates a zeroed request. Pass both pointers to one shim function: it resolves the promise
/// exactly once, which calls `finish` and then frees the request.
pub(super) fn new<Raw, Finish>(finish: Finish) -> (*mut Raw, *mut shim_promise)
where
    Finish: FnOnce(*mut Raw, Outcome) + Send + 'static,
{
    unsafe extern "C" fn resolve<Raw, Finish>(promise: *mut shim_promise, status: c_int)
    where
        Finish: FnOnce(*mut Raw, Outcome),
    {
        #[cfg(test)]
        super::trace::record::<Raw>();
        // SAFETY: `promise` came from `Box::into_raw` below, and libuv is done with the request.
        let mut request = unsafe { Box::from_raw(promise.cast::<Request<Raw, Finish>>()) };
        (request.finish)(request.raw.as_mut_ptr(), Code::check(status));
    }

    let promise = shim_promise { resolve: Some(resolve::<Raw, Finish>) };
    let raw = MaybeUninit::<Raw>::zeroed();
    let request = Box::into_raw(Box::new(Request { promise, raw, finish }));
    // SAFETY: `request` was just allocated.
    (unsafe { &raw mut (*request).raw }.cast(), request.cast())
}

/// Gives `outcome` to its waiter, and drops `borrowed`, once the lock is released.
pub(super) fn finish(
    held: &Held,
    promise: Resolver<Outcome>,
    outcome: Outcome,
    borrowed: impl Send + 'static,
) {
    held.run_later(move || {
        drop(borrowed);
        promise.resolve(outcome);
    });
}
