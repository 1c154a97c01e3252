//! Linux's calls for many datagrams at once: segmentation offload, `sendmmsg` and `recvmmsg`.

use std::ffi::c_int;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::OnceLock;
use std::{array, mem, ptr};

use socket2::{MsgHdr, SockAddr, SockAddrStorage, SockRef};

use super::datagram::{Arrival, Datagram};
use super::{retry, syscall};

/// The most datagrams in one call, which is also the oldest kernels' limit for offload.
const MOST: usize = 64;

/// Offloaded datagrams are one datagram to the kernel at first, so they must fit in one.
const LARGEST_DATAGRAM: usize = 65_507;

/// Sends some of `datagrams`, from the first on, and says how many.
pub(super) fn send(
    fd: BorrowedFd<'_>,
    datagrams: &[Datagram<'_>],
    flags: c_int,
) -> io::Result<usize> {
    let datagrams = &datagrams[..datagrams.len().min(MOST)];
    if !can_offload(fd) {
        return send_each(fd, datagrams, flags);
    }
    let run = run_length(datagrams);
    if run == 1 {
        let until_next_run =
            (1..datagrams.len()).find(|&start| run_length(&datagrams[start..]) > 1);
        return send_each(fd, &datagrams[..until_next_run.unwrap_or(datagrams.len())], flags);
    }
    match send_offloaded(fd, &datagrams[..run], flags) {
        // Over the path's MTU, or a device without checksum offload.
        Err(error)
            if matches!(error.raw_os_error(), Some(libc::EINVAL | libc::EIO | libc::EMSGSIZE)) =>
        {
            send_each(fd, &datagrams[..run], flags)
        }
        sent => sent.map(|_| run),
    }
}

/// How many datagrams from the first on can be offloaded together.
fn run_length(datagrams: &[Datagram<'_>]) -> usize {
    let (first, to) = datagrams[0];
    let most = LARGEST_DATAGRAM.checked_div(first.len()).unwrap_or(1);
    let alike = |(bytes, address): &&Datagram<'_>| bytes.len() == first.len() && *address == to;
    datagrams.iter().take(most).take_while(alike).count().max(1)
}

/// A kernel without offload would ignore the request, and send one long datagram.
fn can_offload(fd: BorrowedFd<'_>) -> bool {
    static IS_SUPPORTED: OnceLock<bool> = OnceLock::new();
    if let Some(&is_supported) = IS_SUPPORTED.get() {
        return is_supported;
    }
    let (mut size, mut length) = (0 as c_int, size_of::<c_int>() as libc::socklen_t);
    // SAFETY: the option is one `int`, and `length` says so.
    let asked = syscall(|| unsafe {
        libc::getsockopt(
            fd.as_raw_fd(),
            libc::SOL_UDP,
            libc::UDP_SEGMENT,
            (&raw mut size).cast(),
            &raw mut length,
        )
    });
    match asked {
        // A closed socket says nothing about the kernel.
        Err(error) if error.raw_os_error() == Some(libc::ENOTSOCK) => false,
        asked => *IS_SUPPORTED.get_or_init(|| asked.is_ok()),
    }
}

fn send_offloaded(fd: BorrowedFd<'_>, run: &[Datagram<'_>], flags: c_int) -> io::Result<usize> {
    // SAFETY: these only compute sizes.
    const SIZES: (u32, u32) = unsafe { (libc::CMSG_LEN(2), libc::CMSG_SPACE(2)) };

    let (first, to) = run[0];
    let mut control = [0_u8; SIZES.1 as usize];
    // SAFETY: all zeroes is a valid header, and `control` has room for it.
    unsafe {
        let mut header: libc::cmsghdr = mem::zeroed();
        (header.cmsg_len, header.cmsg_level, header.cmsg_type) =
            (SIZES.0 as _, libc::SOL_UDP, libc::UDP_SEGMENT);
        control.as_mut_ptr().cast::<libc::cmsghdr>().write_unaligned(header);
    }
    control[SIZES.0 as usize - 2..][..2].copy_from_slice(&(first.len() as u16).to_ne_bytes());

    let slices = slices_of(run);
    let address = to.map(SockAddr::from);
    let mut message = MsgHdr::new().with_buffers(&slices[..run.len()]).with_control(&control);
    if let Some(address) = &address {
        message = message.with_addr(address);
    }
    retry(|| SockRef::from(&fd).sendmsg(&message, flags))
}

fn slices_of<'a>(datagrams: &[Datagram<'a>]) -> [IoSlice<'a>; MOST] {
    array::from_fn(|index| IoSlice::new(datagrams.get(index).map_or(&[], |(bytes, _)| bytes)))
}

fn send_each(fd: BorrowedFd<'_>, datagrams: &[Datagram<'_>], flags: c_int) -> io::Result<usize> {
    let mut slices = slices_of(datagrams);
    let addresses: Vec<_> = datagrams.iter().map(|(_, to)| to.map(SockAddr::from)).collect();
    let describe = |(slice, address): (&mut IoSlice<'_>, &Option<SockAddr>)| {
        let name = address.as_ref().map_or((ptr::null_mut(), 0), |address| {
            (address.as_ptr().cast_mut().cast(), address.len())
        });
        header(ptr::from_mut(slice).cast(), name)
    };
    let mut headers: Vec<_> = slices.iter_mut().zip(&addresses).map(describe).collect();
    // SAFETY: each header points to a slice and an address that outlive the call, which only reads
    // them.
    syscall(|| unsafe {
        libc::sendmmsg(fd.as_raw_fd(), headers.as_mut_ptr(), headers.len() as _, flags as _)
    })
}

pub(super) fn recv(
    fd: BorrowedFd<'_>,
    buffer: &mut [u8],
    slot: usize,
    arrivals: &mut Vec<Arrival>,
) -> io::Result<()> {
    let mut slots: Vec<_> = buffer
        .chunks_exact_mut(slot)
        .map(|slot| (IoSliceMut::new(slot), SockAddrStorage::zeroed()))
        .collect();
    let describe = |(slice, storage): &mut (IoSliceMut<'_>, SockAddrStorage)| {
        let size = storage.size_of();
        header(ptr::from_mut(slice).cast(), (ptr::from_mut(storage).cast(), size))
    };
    let mut headers: Vec<_> = slots.iter_mut().map(describe).collect();
    // SAFETY: each header points to a slice and an address that are valid for writing.
    let count = syscall(|| unsafe {
        libc::recvmmsg(
            fd.as_raw_fd(),
            headers.as_mut_ptr(),
            headers.len() as _,
            libc::MSG_DONTWAIT as _,
            ptr::null_mut(),
        )
    })?;
    arrivals.extend(headers.iter().zip(slots).take(count).map(|(header, (_, storage))| {
        // SAFETY: the kernel wrote an address of this length.
        let sender = unsafe { SockAddr::new(storage, header.msg_hdr.msg_namelen) };
        Arrival::new(
            header.msg_len as usize,
            header.msg_hdr.msg_flags & libc::MSG_TRUNC != 0,
            &sender,
        )
    }));
    Ok(())
}

/// std guarantees that its I/O slices have the layout of an `iovec`.
fn header(slice: *mut libc::iovec, name: (*mut libc::c_void, libc::socklen_t)) -> libc::mmsghdr {
    // SAFETY: all zeroes is a valid header.
    let mut header: libc::mmsghdr = unsafe { mem::zeroed() };
    (header.msg_hdr.msg_iov, header.msg_hdr.msg_iovlen) = (slice, 1);
    (header.msg_hdr.msg_name, header.msg_hdr.msg_namelen) = name;
    header
}
