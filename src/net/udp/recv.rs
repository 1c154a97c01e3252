//! [`UdpSocket`]'s receiving methods.

use std::io;
use std::net::SocketAddr;

use super::{Batch, UdpSocket};
use crate::sys::datagram::{self, Arrival};

/// Receiving. Each datagram goes to one of the tasks that wait.
impl UdpSocket {
    /// Waits for a datagram, and gives its length, which may be 0, and its sender.
    ///
    /// # Errors
    ///
    /// `EMSGSIZE`, as [`error_name`](crate::error_name) tells, if it is longer than `buffer`; it is
    /// then gone. On a connected socket, an ICMP error such as
    /// [`ConnectionRefused`](io::ErrorKind::ConnectionRefused). The socket stays usable after both.
    /// Also if it is closed.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no datagram.
    pub async fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        whole(self.0.gate.take(|fd| datagram::recv(fd, buffer, false)).await?)
    }

    /// Like [`recv_from`](Self::recv_from), without the sender.
    ///
    /// # Errors
    ///
    /// As [`recv_from`](Self::recv_from).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no datagram.
    pub async fn recv(&self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.recv_from(buffer).await?.0)
    }

    /// Like [`recv_from`](Self::recv_from), but gives `None` instead of waiting.
    ///
    /// # Errors
    ///
    /// As [`recv_from`](Self::recv_from).
    pub fn try_recv_from(&self, buffer: &mut [u8]) -> io::Result<Option<(usize, SocketAddr)>> {
        self.0.gate.try_now(|fd| datagram::recv(fd, buffer, false))?.map(whole).transpose()
    }

    /// Like [`recv_from`](Self::recv_from), but leaves the datagram to be received, even if it is
    /// too long.
    ///
    /// # Errors
    ///
    /// As [`recv_from`](Self::recv_from).
    ///
    /// # Cancel safety
    ///
    /// It takes nothing.
    pub async fn peek_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        whole(self.0.gate.wait(|fd| datagram::recv(fd, buffer, true)).await?)
    }

    /// Like [`peek_from`](Self::peek_from), without the sender.
    ///
    /// # Errors
    ///
    /// As [`recv_from`](Self::recv_from).
    ///
    /// # Cancel safety
    ///
    /// It takes nothing.
    pub async fn peek(&self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.peek_from(buffer).await?.0)
    }

    /// Waits for a datagram, and replaces the contents of `batch` with it and as many others as one
    /// system call gives. Returns how many.
    ///
    /// # Errors
    ///
    /// As [`recv_from`](Self::recv_from), but a datagram that is too long is an error in the batch.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no datagram.
    pub async fn recv_batch(&self, batch: &mut Batch) -> io::Result<usize> {
        let Batch { buffer, slot, arrivals } = batch;
        let old = arrivals.len();
        self.0.gate.take(|fd| datagram::recv_some(fd, buffer, *slot, arrivals)).await?;
        arrivals.drain(..old);
        Ok(arrivals.len())
    }
}

pub(super) fn whole(arrival: Arrival) -> io::Result<(usize, SocketAddr)> {
    let length = arrival.length.ok_or_else(|| io::Error::from_raw_os_error(libc::EMSGSIZE))?;
    Ok((length, arrival.sender))
}
