//! `uv_poll_t`: readiness of a descriptor that libuv does no I/O on.

use std::ffi::c_int;
use std::os::fd::RawFd;

use libuv_sys2::{
    uv_loop_t, uv_poll_event_UV_DISCONNECT, uv_poll_event_UV_PRIORITIZED,
    uv_poll_event_UV_READABLE, uv_poll_event_UV_WRITABLE, uv_poll_stop, uv_poll_t,
};

use super::Source;
use super::shim::{self, shim_handle_promise};

pub(crate) struct Poll<const EVENTS: c_int>;

pub(crate) type ForReading = Poll<{ uv_poll_event_UV_READABLE as c_int }>;
pub(crate) type ForWriting = Poll<{ uv_poll_event_UV_WRITABLE as c_int }>;
pub(crate) type ForHangUp = Poll<{ uv_poll_event_UV_DISCONNECT as c_int }>;
pub(crate) type ForPriority = Poll<{ uv_poll_event_UV_PRIORITIZED as c_int }>;

impl<const EVENTS: c_int> Source for Poll<EVENTS> {
    type Raw = uv_poll_t;

    const OWNS_FD: bool = false;

    unsafe fn init(
        event_loop: *mut uv_loop_t,
        poll: *mut uv_poll_t,
        fd: RawFd,
        promise: *mut shim_handle_promise,
    ) -> c_int {
        // SAFETY: the caller keeps the trait's rules.
        unsafe { shim::shim_poll_init(event_loop, poll, fd, promise) }
    }

    unsafe fn start(poll: *mut uv_poll_t) -> c_int {
        // SAFETY: the caller keeps the trait's rules.
        unsafe { shim::shim_poll_start(poll, EVENTS) }
    }

    unsafe fn stop(poll: *mut uv_poll_t) {
        // SAFETY: the caller keeps the trait's rules.
        unsafe { uv_poll_stop(poll) };
    }

    fn stops_at(status: c_int) -> bool {
        status < 0
    }
}
