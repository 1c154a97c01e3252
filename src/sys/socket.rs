//! Socket calls that tasks make outside the loop's lock. None of them blocks or raises `SIGPIPE`,
//! whatever a duplicate has done to the descriptor's flags.
//!
//! The kernel leaves the processor unable to predict the returns that follow a system call, at
//! about 10 ns each. So the two calls that each message makes are inlined into their users.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::slice;
use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::net::{RecvFlags, SendFlags};
use socket2::{SockAddr, SockRef, Socket};

use super::retry;

/// `IOV_MAX` on Linux and macOS.
pub(super) const MOST_PARTS: usize = 1024;

pub(super) const SEND_FLAGS: libc::c_int = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;

/// 1 if a byte is waiting, 0 at the end of the stream. Takes nothing.
pub(crate) fn peek(fd: BorrowedFd<'_>) -> io::Result<usize> {
    // SAFETY: the temporary is valid for writing.
    unsafe { recv_to(fd, &mut 0, 1, libc::MSG_PEEK) }
}

/// # Safety
///
/// `start` must be valid for writing `length` bytes.
#[inline(always)]
pub(super) unsafe fn recv_to(
    fd: BorrowedFd<'_>,
    start: *mut u8,
    length: usize,
    flags: libc::c_int,
) -> io::Result<usize> {
    // SAFETY: the caller vouches for the buffer.
    let buffer = unsafe { slice::from_raw_parts_mut(start.cast::<MaybeUninit<u8>>(), length) };
    let flags = RecvFlags::from_bits_retain((flags | libc::MSG_DONTWAIT) as _);
    Ok(retry_on_intr(|| rustix::net::recv(fd, &mut *buffer, flags).map(|(_, count)| count))?)
}

/// Sends what the kernel has room for, which may be nothing.
#[inline(always)]
pub(crate) fn send(fd: BorrowedFd<'_>, parts: &[IoSlice<'_>]) -> io::Result<usize> {
    let sent = match parts {
        [only] => {
            let flags = SendFlags::from_bits_retain(SEND_FLAGS as _);
            retry_on_intr(|| rustix::net::send(fd, only, flags)).map_err(Into::into)
        }
        _ => {
            let parts = &parts[..parts.len().min(MOST_PARTS)];
            retry(|| SockRef::from(&fd).send_vectored_with_flags(parts, SEND_FLAGS))
        }
    };
    match sent {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::ENOBUFS)) => Ok(0),
        sent => sent,
    }
}

/// Accepts a connection, non-blocking and closed on exec.
pub(crate) fn accept(listener: BorrowedFd<'_>) -> io::Result<(Socket, SockAddr)> {
    let listener = SockRef::from(&listener);
    #[cfg(target_os = "linux")]
    if super::linux_routes() {
        return retry(|| listener.accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK));
    }
    let (socket, peer) = retry(|| listener.accept())?;
    socket.set_nonblocking(true)?;
    Ok((socket, peer))
}

/// Readies a socket that was made elsewhere.
pub(crate) fn adopt(socket: &Socket) -> io::Result<()> {
    #[cfg(target_vendor = "apple")]
    socket.set_nosigpipe(true)?;
    socket.set_nonblocking(true)
}

pub(crate) fn is_listener(socket: &Socket) -> bool {
    #[cfg(target_os = "linux")]
    return socket.is_listener().unwrap_or(false);
    // There is no way to ask, but a listener has no peer.
    #[cfg(not(target_os = "linux"))]
    return socket.peer_addr().is_err();
}

/// Whether the connection is over: reset, timed out, or ended by both sides.
pub(crate) fn is_disconnected(fd: BorrowedFd<'_>) -> bool {
    SockRef::from(&fd).peer_addr().is_err()
}

/// Empties the queue that options such as `IP_RECVERR` fill, which keeps a socket reported as
/// ready.
pub(crate) fn discard_error_queue(_fd: BorrowedFd<'_>) {
    #[cfg(target_os = "linux")]
    // SAFETY: the temporary is valid for writing.
    (0..64)
        .take_while(|_| unsafe { recv_to(_fd, &mut 0, 1, libc::MSG_ERRQUEUE) }.is_ok())
        .for_each(drop);
}

/// Whether `shutdown` has ended its input. A UDP socket or a Unix listener is then reported as
/// ready for ever, while calls on it would block.
pub(crate) fn is_shut_down(fd: BorrowedFd<'_>) -> bool {
    super::descriptor::has_event(fd, super::descriptor::HUNG_UP)
}

/// Whether a datagram socket is UDP, rather than, say, for pings.
pub(crate) fn is_udp(_socket: &Socket) -> bool {
    #[cfg(target_os = "linux")]
    return _socket.protocol().is_ok_and(|protocol| protocol == Some(socket2::Protocol::UDP));
    #[cfg(not(target_os = "linux"))]
    return true;
}

/// Whether the peer has ended its side, even if bytes are unread. Unlike a read, it takes no error.
pub(crate) fn has_peer_ended(fd: BorrowedFd<'_>) -> bool {
    super::descriptor::is_ready(fd, super::descriptor::HUNG_UP)
}

/// Makes closing the socket, as exit does too, reset the connection.
pub(crate) fn reset_on_close(fd: BorrowedFd<'_>) {
    // It fails only on a connection that is over already.
    let _ = SockRef::from(&fd).set_linger(Some(Duration::ZERO));
}

/// Undoes a user's `SO_LINGER` with a timeout, which would block the loop in `close`.
pub(crate) fn never_block_on_close(fd: BorrowedFd<'_>) {
    let socket = SockRef::from(&fd);
    if socket.linger().is_ok_and(|linger| linger > Some(Duration::ZERO)) {
        let _ = socket.set_linger(None);
    }
}

/// The options that a socket had before bytes began to wait for it.
pub(crate) struct SavedOptions {
    linger: Option<Duration>,
    write_timeout: Option<Duration>,
}

// These calls fail only on a connection that is over already.
impl SavedOptions {
    /// Makes closing reset the connection, and bounds libuv's `write`, which would block the loop
    /// if a duplicate cleared `O_NONBLOCK`.
    pub(crate) fn begin_backlog(fd: BorrowedFd<'_>) -> Self {
        let socket = SockRef::from(&fd);
        let linger = socket.linger().unwrap_or_default();
        let write_timeout = socket.write_timeout().unwrap_or_default();
        reset_on_close(fd);
        let _ = socket.set_write_timeout(Some(Duration::from_micros(1)));
        Self { linger, write_timeout }
    }

    pub(crate) fn restore(&self, fd: BorrowedFd<'_>, keep_resetting: bool) {
        let socket = SockRef::from(&fd);
        if !keep_resetting {
            let _ = socket.set_linger(self.linger);
        }
        let _ = socket.set_write_timeout(self.write_timeout);
    }
}

/// How many sent bytes the peer has not acknowledged. A half-close counts until it is on its way.
#[cfg(target_os = "linux")]
pub(crate) fn unacknowledged(fd: BorrowedFd<'_>, half_closed: bool) -> usize {
    let ask = |request| {
        let mut count: libc::c_int = 0;
        // SAFETY: both requests write one `int`.
        unsafe { libc::ioctl(fd.as_raw_fd(), request, &raw mut count) };
        usize::try_from(count).unwrap_or(0)
    };
    match ask(libc::TIOCOUTQ) {
        // The kernel counts the FIN as one byte, and the peer may take 40 ms to acknowledge it.
        1 if half_closed => ask(libc::SIOCOUTQNSD as _),
        count => count,
    }
}

/// How many sent bytes the peer has not acknowledged.
#[cfg(not(target_os = "linux"))]
pub(crate) fn unacknowledged(fd: BorrowedFd<'_>, _half_closed: bool) -> usize {
    let mut count: libc::c_int = 0;
    let mut size = size_of_val(&count) as libc::socklen_t;
    let value = (&raw mut count).cast();
    // SAFETY: the option is one `int`, and `size` says so.
    unsafe {
        libc::getsockopt(fd.as_raw_fd(), libc::SOL_SOCKET, libc::SO_NWRITE, value, &raw mut size)
    };
    usize::try_from(count).unwrap_or(0)
}
