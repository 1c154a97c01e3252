//! `uv_udp_t`. It only reports datagrams: libuv's queued sends can abort on an ICMP error, and its
//! batches can skip datagrams.

use std::ffi::c_int;
use std::os::fd::RawFd;

use libuv_sys2::{uv_loop_t, uv_udp_open_ex, uv_udp_recv_stop, uv_udp_t};

use super::Source;
use super::shim::{self, shim_handle_promise};

pub(crate) struct Udp;

impl Source for Udp {
    type Raw = uv_udp_t;

    const OWNS_FD: bool = true;

    unsafe fn init(
        event_loop: *mut uv_loop_t,
        udp: *mut uv_udp_t,
        fd: RawFd,
        promise: *mut shim_handle_promise,
    ) -> c_int {
        // libuv asserts when it closes a UDP socket with such a number.
        if fd <= libc::STDERR_FILENO {
            return libuv_sys2::uv_errno_t_UV_EBADF;
        }
        // SAFETY: the caller keeps the trait's rules. Both calls succeed for an open socket that no
        // other handle has. Plain `uv_udp_open` would turn on address reuse.
        unsafe {
            shim::shim_udp_init(event_loop, udp, promise);
            uv_udp_open_ex(udp, fd, 0);
        }
        0
    }

    unsafe fn start(udp: *mut uv_udp_t) -> c_int {
        // SAFETY: the caller keeps the trait's rules.
        unsafe { shim::shim_udp_recv_start(udp) }
    }

    unsafe fn stop(udp: *mut uv_udp_t) {
        // SAFETY: the caller keeps the trait's rules.
        unsafe { uv_udp_recv_stop(udp) };
    }

    fn stops_at(_status: c_int) -> bool {
        false
    }
}
