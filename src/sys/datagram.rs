//! Sending and receiving datagrams, singly and in batches. No call blocks.

use std::io;
use std::mem::MaybeUninit;
use std::net::{Ipv6Addr, SocketAddr, SocketAddrV6};
use std::os::fd::{AsRawFd, BorrowedFd};

use socket2::{MaybeUninitSlice, SockAddr, SockRef};

use super::{retry, syscall};

const FLAGS: libc::c_int = libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL;

/// A datagram's bytes, and where it goes unless the socket is connected.
pub(crate) type Datagram<'a> = (&'a [u8], Option<SocketAddr>);

/// A datagram that was received.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    /// `None` if it did not fit its buffer.
    pub(crate) length: Option<usize>,
    pub(crate) sender: SocketAddr,
}

impl Arrival {
    pub(super) fn new(length: usize, is_truncated: bool, sender: &SockAddr) -> Self {
        let sender = sender.as_socket().unwrap_or(([0, 0, 0, 0], 0).into());
        Self { length: (!is_truncated).then_some(length), sender }
    }
}

/// Sends the first datagram, and as many after it as one call can. An error is the first one's.
#[inline]
pub(crate) fn send_some(fd: BorrowedFd<'_>, datagrams: &[Datagram<'_>]) -> io::Result<usize> {
    #[cfg(target_os = "linux")]
    if datagrams.len() > 1 && super::linux_routes() {
        match super::batch::send(fd, datagrams, FLAGS) {
            Err(error) if super::is_refusal(&error) => {}
            sent => return sent,
        }
    }
    let socket = SockRef::from(&fd);
    let sent = retry(|| match datagrams[0] {
        (bytes, None) => socket.send_with_flags(bytes, FLAGS),
        (bytes, Some(to)) => socket.send_to_with_flags(bytes, &to.into(), FLAGS),
    });
    sent.map(|_| 1)
}

#[inline]
pub(crate) fn recv(fd: BorrowedFd<'_>, buffer: &mut [u8], peek: bool) -> io::Result<Arrival> {
    // SAFETY: the kernel writes only initialised bytes.
    let buffer = unsafe { &mut *(std::ptr::from_mut(buffer) as *mut [MaybeUninit<u8>]) };
    let flags = libc::MSG_DONTWAIT | if peek { libc::MSG_PEEK } else { 0 };
    let socket = SockRef::from(&fd);
    if super::linux_routes() {
        // Here this flag gives the true length, with a cheaper call than `recvmsg`.
        let (length, sender) =
            retry(|| socket.recv_from_with_flags(buffer, flags | libc::MSG_TRUNC))?;
        return Ok(Arrival::new(length, length > buffer.len(), &sender));
    }
    let mut buffers = [MaybeUninitSlice::new(buffer)];
    let (length, flags, sender) =
        retry(|| socket.recv_from_vectored_with_flags(&mut buffers, flags))?;
    Ok(Arrival::new(length, flags.is_truncated(), &sender))
}

/// Receives at least one datagram, each into its own `slot` bytes of `buffer`.
pub(crate) fn recv_some(
    fd: BorrowedFd<'_>,
    buffer: &mut [u8],
    slot: usize,
    arrivals: &mut Vec<Arrival>,
) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if super::linux_routes() {
        match super::batch::recv(fd, buffer, slot, arrivals) {
            Err(error) if super::is_refusal(&error) => {}
            received => return received,
        }
    }
    // A second call could take an error, which would have to be kept for later.
    arrivals.push(recv(fd, &mut buffer[..slot], false)?);
    Ok(())
}

/// Forgets the peer, and keeps the local port.
pub(crate) fn disconnect(fd: BorrowedFd<'_>) -> io::Result<()> {
    let socket = SockRef::from(&fd);
    if socket.peer_addr().is_err() {
        return Ok(());
    }
    let port = socket.local_addr()?.as_socket().map_or(0, |address| address.port());
    // SAFETY: all zeroes is an address of family `AF_UNSPEC`, and the length is its own.
    let outcome = syscall(|| unsafe {
        let nowhere: libc::sockaddr = std::mem::zeroed();
        libc::connect(fd.as_raw_fd(), &raw const nowhere, size_of_val(&nowhere) as libc::socklen_t)
    });
    // macOS disconnects, and then complains about the address.
    if socket.peer_addr().is_ok() {
        outcome?;
    }
    // Linux gives up a port that it chose itself.
    match socket.local_addr()?.as_socket() {
        Some(mut address) if address.port() != port => {
            address.set_port(port);
            socket.bind(&address.into())
        }
        _ => Ok(()),
    }
}

/// Joins or leaves an IPv6 group for one source, which socket2 has no call for.
pub(crate) fn set_source_membership_v6(
    fd: BorrowedFd<'_>,
    join: bool,
    source: Ipv6Addr,
    group: Ipv6Addr,
    interface: u32,
) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    const OPTIONS: [libc::c_int; 2] =
        [libc::MCAST_LEAVE_SOURCE_GROUP, libc::MCAST_JOIN_SOURCE_GROUP];
    #[cfg(not(target_os = "linux"))]
    const OPTIONS: [libc::c_int; 2] = [83, 82];

    /// `struct group_source_req`.
    #[cfg_attr(target_os = "linux", repr(C))]
    #[cfg_attr(not(target_os = "linux"), repr(C, packed(4)))]
    struct Request(u32, socket2::SockAddrStorage, socket2::SockAddrStorage);

    let storage = |ip| SockAddr::from(SocketAddrV6::new(ip, 0, 0, 0)).as_storage();
    let request = Request(interface, storage(group), storage(source));
    let (option, size) = (OPTIONS[usize::from(join)], size_of::<Request>() as libc::socklen_t);
    // SAFETY: the request has the layout and size that these options take.
    syscall(|| unsafe {
        libc::setsockopt(
            fd.as_raw_fd(),
            libc::IPPROTO_IPV6,
            option,
            (&raw const request).cast(),
            size,
        )
    })
    .map(drop)
}
