//! Room for the datagrams of one [`recv_batch`](super::UdpSocket::recv_batch).

use std::net::SocketAddr;
use std::{fmt, io};

use super::recv::whole;
use crate::sys::datagram::Arrival;

/// The most that the kernel gives in one call.
const MOST_DATAGRAMS: usize = 1024;

/// No datagram is longer.
const LARGEST: usize = 65_535;

/// Buffers for [`UdpSocket::recv_batch`](super::UdpSocket::recv_batch), to be used again and again.
///
/// ```no_run
/// # async fn serve(socket: uvtask::net::UdpSocket) -> std::io::Result<()> {
/// let mut batch = uvtask::net::Batch::new(32, 1500);
/// socket.recv_batch(&mut batch).await?;
/// // This passes over any that were too long.
/// for (bytes, sender) in batch.iter().flatten() {
///     println!("{} bytes from {sender}", bytes.len());
/// }
/// # Ok(()) }
/// ```
pub struct Batch {
    pub(super) buffer: Box<[u8]>,
    pub(super) slot: usize,
    pub(super) arrivals: Vec<Arrival>,
}

impl Batch {
    /// Room for `count` datagrams of up to `size` bytes each. More than 1,024 of 65,535 bytes would
    /// never be used, and is not allocated.
    ///
    /// # Panics
    ///
    /// If `count` or `size` is zero.
    #[track_caller]
    pub fn new(count: usize, size: usize) -> Self {
        assert!(count > 0 && size > 0, "a batch needs room for at least one datagram of one byte");
        let (count, slot) = (count.min(MOST_DATAGRAMS), size.min(LARGEST));
        Self { buffer: vec![0; count * slot].into(), slot, arrivals: Vec::with_capacity(count) }
    }

    /// How many datagrams it holds.
    pub fn len(&self) -> usize {
        self.arrivals.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.arrivals.is_empty()
    }

    /// Each datagram with its sender, in order of arrival. One that was too long is `EMSGSIZE`.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = io::Result<(&[u8], SocketAddr)>> {
        let slots = self.arrivals.iter().zip(self.buffer.chunks_exact(self.slot));
        slots.map(|(&arrival, slot)| {
            whole(arrival).map(|(length, sender)| (&slot[..length], sender))
        })
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("size", &self.slot).field("len", &self.len()).finish()
    }
}
