//! Name lookups, in libuv's synchronous form. They block the caller and do not use the loop.

use std::ffi::{CStr, c_int};
use std::mem::{self, MaybeUninit};
use std::net::SocketAddr;
use std::{io, iter, ptr};

use libuv_sys2::{uv_freeaddrinfo, uv_getaddrinfo_t, uv_getnameinfo_t, uv_loop_t};
use socket2::SockAddr;

use super::{Code, request, shim};
use crate::{hook, sys};

/// Finds the TCP addresses of `host` and `service` in `family`, and gives them to `resolve`.
pub(crate) fn addresses(
    host: Option<&CStr>,
    service: Option<&CStr>,
    family: c_int,
    resolve: impl FnOnce(Result<Vec<SocketAddr>, Code>) + Send + 'static,
) {
    let (request, data) = request::new(move |request: *mut uv_getaddrinfo_t, outcome| {
        let outcome = outcome.map_err(blame_shortage);
        // SAFETY: the request is alive, and its list is null or getaddrinfo's, to be freed once.
        let found = unsafe {
            let list = (*request).addrinfo;
            let entries = iter::successors(list.cast::<libc::addrinfo>().as_ref(), |entry| {
                entry.ai_next.as_ref()
            });
            let found: Vec<_> = entries.filter_map(|entry| address_of(entry)).collect();
            uv_freeaddrinfo(list);
            found
        };
        // libuv reports `EAI_SYSTEM` with an `errno` of 0 as success.
        let nothing = Code(libuv_sys2::uv_errno_t_UV_EAI_NODATA);
        let found = Some(found).filter(|found| !found.is_empty()).ok_or(nothing);
        hook::contain(|| resolve(outcome.and(found)));
    });
    // SAFETY: all zeroes is a valid `addrinfo`.
    let zeroed: libc::addrinfo = unsafe { mem::zeroed() };
    let hints = libc::addrinfo { ai_family: family, ai_socktype: libc::SOCK_STREAM, ..zeroed };
    let [host, service] = [host, service].map(|text| text.map_or(ptr::null(), CStr::as_ptr));
    sys::clear_errno();
    // SAFETY: the strings and the hints outlive the call, which returns when the request is done.
    unsafe { shim::shim_getaddrinfo(request, host, service, &hints, data) };
}

/// glibc calls a name unknown when it had no descriptor to look for it with.
fn blame_shortage(code: Code) -> Code {
    match io::Error::last_os_error().raw_os_error() {
        Some(errno @ (libc::EMFILE | libc::ENFILE)) => Code(-errno),
        _ => code,
    }
}

/// Finds the host and service names of `address`, and gives them to `resolve`.
pub(crate) fn names(
    address: SocketAddr,
    resolve: impl FnOnce(Result<(String, String), Code>) + Send + 'static,
) {
    let (request, data) = request::new(move |request: *mut uv_getnameinfo_t, outcome| {
        // SAFETY: the request is alive, and each buffer is zeroed or holds getnameinfo's string.
        let [host, service] = unsafe {
            [(*request).host.as_ptr(), (*request).service.as_ptr()]
                .map(|text| CStr::from_ptr(text).to_string_lossy().into_owned())
        };
        let found = outcome.map(|()| (host, service));
        hook::contain(|| resolve(found));
    });
    // The synchronous call uses its loop only to count the request up and down.
    let mut counter = MaybeUninit::<uv_loop_t>::zeroed();
    let address = SockAddr::from(address);
    // SAFETY: the loop and the address outlive the call, which returns when the request is done.
    unsafe { shim::shim_getnameinfo(counter.as_mut_ptr(), request, address.as_ptr().cast(), data) };
}

/// # Safety
///
/// `entry` must come from getaddrinfo.
unsafe fn address_of(entry: &libc::addrinfo) -> Option<SocketAddr> {
    // SAFETY: `ai_addr` has `ai_addrlen` bytes, and no more are copied than the storage holds.
    let copied = unsafe {
        SockAddr::try_init(|storage, length| {
            *length = entry.ai_addrlen.min(*length);
            ptr::copy_nonoverlapping(entry.ai_addr.cast::<u8>(), storage.cast(), *length as usize);
            Ok(())
        })
    };
    copied.ok()?.1.as_socket()
}
