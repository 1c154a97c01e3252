//! A stream's options and addresses.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::os::fd::IntoRawFd;
use std::time::Duration;

use super::{inner, uvt_stream_t};
use crate::capi::boundary::{number, output, status};
use crate::capi::names::uvt_addr_t;

/// The address of this end. It fails with UVT_EINVAL unless the stream is TCP, as do the next
/// three.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_local_addr(
    stream: Option<&uvt_stream_t>,
    address: Option<&mut MaybeUninit<uvt_addr_t>>,
) -> c_int {
    output(address, || Ok(inner(stream)?.tcp()?.local_addr()?.into()))
}

/// The address of the other end.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_peer_addr(
    stream: Option<&uvt_stream_t>,
    address: Option<&mut MaybeUninit<uvt_addr_t>>,
) -> c_int {
    output(address, || Ok(inner(stream)?.tcp()?.peer_addr()?.into()))
}

/// Whether small sends go out at once, which is the default.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_set_nodelay(stream: Option<&uvt_stream_t>, on: bool) -> c_int {
    status(|| inner(stream)?.tcp()?.set_nodelay(on))
}

/// Has the kernel probe a peer that has been silent for `seconds`. 0, the default, switches that
/// off.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_set_keepalive(stream: Option<&uvt_stream_t>, seconds: u32) -> c_int {
    status(|| {
        inner(stream)?
            .tcp()?
            .set_keepalive((seconds > 0).then(|| Duration::from_secs(seconds.into())))
    })
}

/// Asks for a kernel send buffer of `size` bytes, for a socket.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_set_send_buffer_size(
    stream: Option<&uvt_stream_t>,
    size: usize,
) -> c_int {
    status(|| inner(stream)?.set_send_buffer_size(size))
}

/// Asks for a kernel receive buffer of `size` bytes, for a socket.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_set_recv_buffer_size(
    stream: Option<&uvt_stream_t>,
    size: usize,
) -> c_int {
    status(|| inner(stream)?.set_recv_buffer_size(size))
}

/// Who is at the other end of a Unix socket.
#[repr(C)]
pub struct uvt_credentials_t {
    pub uid: u32,
    pub gid: u32,
    /// 0 where the system does not say.
    pub pid: u32,
}

/// The peer's credentials, as of when it connected. It fails with UVT_EINVAL unless the stream is a
/// Unix socket.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_peer_cred(
    stream: Option<&uvt_stream_t>,
    peer: Option<&mut MaybeUninit<uvt_credentials_t>>,
) -> c_int {
    output(peer, || {
        let peer = inner(stream)?.unix()?.peer_cred()?;
        Ok(uvt_credentials_t { uid: peer.uid, gid: peer.gid, pid: peer.pid.unwrap_or(0) })
    })
}

/// A duplicate of the stream's descriptor, which the caller must close, or a negative code. From
/// then on, closing the stream leaves the connection to that duplicate.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_share_fd(stream: Option<&uvt_stream_t>) -> c_int {
    number(|| Ok(inner(stream)?.share()?.into_raw_fd()))
}
