//! What only Unix sockets have: descriptors that travel with the bytes, credentials, abstract
//! names.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::SocketAddr;
use std::{io, mem};

use socket2::SockAddr;

use super::{socket, syscall};

/// How many received descriptors may wait to be taken. One message can have 253.
pub(crate) const MOST_ARRIVALS: usize = 256;

/// Room for a control message with that many, aligned for its header.
type Control = [usize; (MOST_ARRIVALS * size_of::<RawFd>() + 64) / size_of::<usize>()];

/// Received descriptors. Most streams never have one, and pay a word.
#[derive(Default)]
#[expect(clippy::box_collection, reason = "it keeps an idle stream small")]
pub(crate) struct Arrivals(Option<Box<VecDeque<OwnedFd>>>);

impl Arrivals {
    pub(crate) fn pop(&mut self) -> Option<OwnedFd> {
        self.0.as_mut()?.pop_front()
    }
}

fn message(part: &mut libc::iovec, control: *mut Control, length: usize) -> libc::msghdr {
    // SAFETY: all zeroes is a valid `msghdr`.
    let mut header: libc::msghdr = unsafe { mem::zeroed() };
    (header.msg_iov, header.msg_iovlen) = (part, 1);
    (header.msg_control, header.msg_controllen) = (control.cast(), length as _);
    header
}

/// # Safety
///
/// `start` must be valid for writing `length` bytes.
#[inline]
pub(super) unsafe fn recv_to(
    fd: BorrowedFd<'_>,
    start: *mut u8,
    length: usize,
    arrivals: &mut Arrivals,
) -> io::Result<usize> {
    #[cfg(target_os = "linux")]
    const FLAGS: c_int = libc::MSG_DONTWAIT | libc::MSG_CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    const FLAGS: c_int = libc::MSG_DONTWAIT;

    let mut control = mem::MaybeUninit::<Control>::uninit();
    let mut part = libc::iovec { iov_base: start.cast(), iov_len: length };
    let mut header = message(&mut part, control.as_mut_ptr(), size_of::<Control>());
    // glibc's wrapper spends two atomic operations on thread cancellation, which is unwanted here.
    #[cfg(target_os = "linux")]
    // SAFETY: the header points to buffers that are valid for writing.
    let count = syscall(|| unsafe {
        libc::syscall(libc::SYS_recvmsg, fd.as_raw_fd(), &raw mut header, FLAGS)
    })?;
    #[cfg(not(target_os = "linux"))]
    // SAFETY: the header points to buffers that are valid for writing.
    let count = syscall(|| unsafe { libc::recvmsg(fd.as_raw_fd(), &raw mut header, FLAGS) })?;
    // SAFETY: the kernel has filled the control messages in, and the descriptors in them are new.
    unsafe {
        let mut next = libc::CMSG_FIRSTHDR(&raw const header);
        while let Some(message) = next.as_ref() {
            if (message.cmsg_level, message.cmsg_type) == (libc::SOL_SOCKET, libc::SCM_RIGHTS) {
                let numbers = libc::CMSG_DATA(next).cast::<RawFd>();
                let length: usize = message.cmsg_len as _;
                let bytes = length - libc::CMSG_LEN(0) as usize;
                for index in 0..bytes / size_of::<RawFd>() {
                    let number = numbers.add(index).read_unaligned();
                    #[cfg(not(target_os = "linux"))]
                    libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC);
                    arrivals.0.get_or_insert_default().push_back(OwnedFd::from_raw_fd(number));
                }
            }
            next = libc::CMSG_NXTHDR(&raw const header, next);
        }
    }
    // With one missing, the later ones would be taken for it.
    if header.msg_flags & libc::MSG_CTRUNC != 0 {
        return Err(io::Error::from_raw_os_error(libc::EMFILE));
    }
    if arrivals.0.take_if(|waiting| waiting.len() > MOST_ARRIVALS).is_some() {
        return Err(io::Error::from_raw_os_error(libc::ETOOMANYREFS));
    }
    Ok(count)
}

/// Sends what the kernel has room for. If that is anything, `handle` goes with it.
pub(crate) fn send_with(
    fd: BorrowedFd<'_>,
    bytes: &[u8],
    handle: BorrowedFd<'_>,
) -> io::Result<usize> {
    const SIZE: u32 = size_of::<RawFd>() as u32;

    let mut control: Control = [0; _];
    let mut part = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
    // SAFETY: the control buffer has room for one message with one descriptor, and nothing writes
    // to the bytes.
    let sent = unsafe {
        let header = message(&mut part, &raw mut control, libc::CMSG_SPACE(SIZE) as usize);
        let rights = libc::CMSG_FIRSTHDR(&raw const header);
        ((*rights).cmsg_level, (*rights).cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        (*rights).cmsg_len = libc::CMSG_LEN(SIZE) as _;
        libc::CMSG_DATA(rights).cast::<RawFd>().write_unaligned(handle.as_raw_fd());
        syscall(|| libc::sendmsg(fd.as_raw_fd(), &raw const header, socket::SEND_FLAGS))
    };
    match sent {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(0),
        sent => sent,
    }
}

/// The peer's user, group and process, as of when it connected.
#[cfg(target_os = "linux")]
pub(crate) fn peer_credentials(fd: BorrowedFd<'_>) -> io::Result<(u32, u32, Option<u32>)> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the option is one `ucred`, and `size` says so.
    syscall(|| unsafe {
        let value = (&raw mut peer).cast();
        libc::getsockopt(fd.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, value, &raw mut size)
    })?;
    Ok((peer.uid, peer.gid, u32::try_from(peer.pid).ok().filter(|&pid| pid > 0)))
}

/// The peer's user, group and process, as of when it connected.
#[cfg(not(target_os = "linux"))]
pub(crate) fn peer_credentials(fd: BorrowedFd<'_>) -> io::Result<(u32, u32, Option<u32>)> {
    let (mut uid, mut gid) = (0, 0);
    // SAFETY: both are valid for writing.
    syscall(|| unsafe { libc::getpeereid(fd.as_raw_fd(), &raw mut uid, &raw mut gid) })?;
    Ok((uid, gid, None))
}

pub(crate) fn std_address(address: &SockAddr) -> io::Result<SocketAddr> {
    #[cfg(target_os = "linux")]
    if let Some(name) = address.as_abstract_namespace() {
        use std::os::linux::net::SocketAddrExt;
        return SocketAddr::from_abstract_name(name);
    }
    // An empty path stands for no name, which also does for a peer's path that std would refuse.
    let named = address.as_pathname().and_then(|path| SocketAddr::from_pathname(path).ok());
    named.map_or_else(|| SocketAddr::from_pathname(""), Ok)
}
