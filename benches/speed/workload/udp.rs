//! The cost of sending datagrams, and of a round trip.

use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::time::Instant;
use std::{array, io, mem};

use crate::os;
use crate::runtime::{Datagrams, Runtime};
use crate::sample::Sample;
use crate::service::ANY_LOOPBACK_PORT;
use crate::window::{Timing, Window};

/// A burst fits the default socket buffers, so none of it waits or is dropped.
const BURST_LEN: usize = 32;
const DATAGRAM_LEN: usize = 1_200;
const ECHO_LEN: usize = 64;

type Burst = [[u8; DATAGRAM_LEN]; BURST_LEN];

/// How a burst is handed to the kernel.
#[derive(Clone, Copy)]
pub(crate) enum Sending {
    /// The runtime's fastest way.
    Batch,
    Singly,
    /// One `sendmsg` with segmentation offload, which bypasses the runtime.
    Bare,
}

/// The reading is the sender's time for a datagram, in nanoseconds. Receiving is not timed.
pub(super) async fn send_bursts<R: Runtime>(
    sending: Sending,
    timing: Timing,
) -> io::Result<Sample> {
    let (sender, receiver) = (bind()?, bind()?);
    sender.connect(receiver.local_addr()?)?;
    let bare = sender.try_clone()?;
    let sender = R::Datagrams::adopt(sender)?;
    let burst: Box<Burst> = Box::new(array::from_fn(|index| [index as u8; DATAGRAM_LEN]));

    let mut window = Window::in_process(timing);
    while window.is_open() {
        let started = Instant::now();
        match sending {
            Sending::Batch => sender.send_all(&*burst).await?,
            Sending::Singly => sender.send_each(&*burst).await?,
            Sending::Bare => send_segmented(&bare, &burst)?,
        }
        window.record_many(BURST_LEN, started.elapsed().as_secs_f64() * 1e9 / BURST_LEN as f64);
        drain(&receiver, &burst)?;
    }
    Ok(window.finish())
}

fn send_segmented(socket: &UdpSocket, burst: &Burst) -> io::Result<()> {
    #[repr(C)]
    struct Control {
        header: libc::cmsghdr,
        segment_len: u16,
    }

    // SAFETY: these hold only integers and pointers, for which all zeroes is valid.
    let (mut message, mut control): (libc::msghdr, Control) = unsafe { mem::zeroed() };
    control.header.cmsg_level = libc::SOL_UDP;
    control.header.cmsg_type = libc::UDP_SEGMENT;
    control.header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<u16>()) as _;
    control.segment_len = DATAGRAM_LEN as u16;
    let mut data =
        libc::iovec { iov_base: burst.as_ptr().cast_mut().cast(), iov_len: size_of::<Burst>() };
    message.msg_iov = &raw mut data;
    message.msg_iovlen = 1;
    message.msg_control = (&raw mut control).cast();
    message.msg_controllen = size_of::<Control>() as _;
    // SAFETY: all that `message` points to outlives the call, which only reads it.
    os::check(unsafe { libc::sendmsg(socket.as_raw_fd(), &message, 0) } as _).map(drop)
}

/// Loopback delivers during the send, unless the kernel defers the work under load.
fn drain(receiver: &UdpSocket, burst: &Burst) -> io::Result<()> {
    const PATIENCE_SECONDS: u64 = 1;
    let started = Instant::now();
    // The extra byte shows up a datagram that is too long.
    let mut buffer = [0; DATAGRAM_LEN + 1];
    for sent in burst {
        let len = loop {
            match receiver.recv(&mut buffer) {
                Ok(len) => break len,
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                Err(_) if started.elapsed().as_secs() < PATIENCE_SECONDS => {}
                Err(_) => return Err(io::Error::other("a datagram was lost")),
            }
        };
        verify(&buffer[..len], sent)?;
    }
    Ok(())
}

pub(super) async fn round_trips<R: Runtime>(runtime: R, timing: Timing) -> io::Result<Sample> {
    let server = bind()?;
    let address = server.local_addr()?;
    runtime.detach(echo(R::Datagrams::adopt(server)?));
    let client = R::Datagrams::adopt(bind()?)?;

    let mut buffer = [0; ECHO_LEN + 1];
    let mut serial = 0_u8;
    let mut window = Window::in_process(timing);
    while window.is_open() {
        serial = serial.wrapping_add(1);
        let request = [serial; ECHO_LEN];
        client.send_one_to(&request, address).await?;
        let (len, _) = client.receive(&mut buffer).await?;
        verify(&buffer[..len], &request)?;
        window.count(1);
    }
    Ok(window.finish())
}

async fn echo(socket: impl Datagrams) -> io::Result<()> {
    let mut buffer = [0; ECHO_LEN];
    loop {
        let (len, peer) = socket.receive(&mut buffer).await?;
        socket.send_one_to(&buffer[..len], peer).await?;
    }
}

fn bind() -> io::Result<UdpSocket> {
    let socket = UdpSocket::bind(ANY_LOOPBACK_PORT)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

fn verify(received: &[u8], sent: &[u8]) -> io::Result<()> {
    if received != sent {
        return Err(io::Error::other("a datagram differs from the one sent"));
    }
    Ok(())
}
