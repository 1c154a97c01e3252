//! [`UdpSocket`]'s sending methods.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use super::UdpSocket;
use crate::net::address::Target;
use crate::net::{Family, ToSocketAddrs, lookup};
use crate::task::{Task, spawn_inline};

/// More than any datagram holds, so there is no need to copy beyond it to be refused.
const TOO_LONG: usize = 65_536;

/// Sending.
///
/// Each send starts at once, and its task ends with the number of bytes when they are in the
/// kernel. Dropping the task does not stop it. While the kernel has no room, sends are copied and
/// queue in call order, up to [64 MiB](crate::Config::send_queue_limit).
impl UdpSocket {
    /// Sends one datagram to the connected peer.
    ///
    /// # Errors
    ///
    /// `EMSGSIZE` if it is too long for UDP, `EDESTADDRREQ` if the socket is not connected,
    /// `ENOBUFS` if the queue is full, or an ICMP error about an earlier datagram. This one is then
    /// not sent, and the socket stays usable. Also if it is closed.
    #[inline]
    pub fn send(&self, data: impl AsRef<[u8]>) -> Task<io::Result<usize>> {
        self.0.send(&[(data.as_ref(), None)])
    }

    /// Sends one datagram to `address`. A name is looked up each time, so later sends may overtake
    /// it.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send) and [`lookup_host`](crate::net::lookup_host).
    #[inline]
    pub fn send_to(
        &self,
        data: impl AsRef<[u8]>,
        address: impl ToSocketAddrs,
    ) -> Task<io::Result<usize>> {
        let data = data.as_ref();
        match address.target() {
            Ok(Target::Known(addresses)) => match self.0.choose(&addresses) {
                Ok(address) => self.0.send(&[(data, Some(address))]),
                Err(error) => Task::ready(Err(error)),
            },
            target => self.send_after_lookup(&data[..data.len().min(TOO_LONG)], target),
        }
    }

    fn send_after_lookup(
        &self,
        data: &[u8],
        target: io::Result<Target>,
    ) -> Task<io::Result<usize>> {
        if let Err(error) = self.0.gate.open_fd().and_then(|_| self.0.sender.reserve(data.len())) {
            return Task::ready(Err(error));
        }
        let (core, data) = (Arc::clone(&self.0), data.to_vec());
        let addresses = lookup::resolve(target, Family::Any);
        let outgoing = crate::io::outgoing::Outgoing::begin();
        spawn_inline(async move {
            let _outgoing = outgoing;
            let addresses = addresses.await;
            core.sender.give_back(data.len());
            let send = core.send(&[(&data, Some(core.choose(&addresses?)?))]);
            drop(core);
            send.await
        })
    }

    /// Sends `pieces` as one datagram to the connected peer.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub fn send_vectored(&self, pieces: &[impl AsRef<[u8]>]) -> Task<io::Result<usize>> {
        self.send(join(pieces))
    }

    /// Sends `pieces` as one datagram to `address`.
    ///
    /// # Errors
    ///
    /// As [`send_to`](Self::send_to).
    pub fn send_vectored_to(
        &self,
        pieces: &[impl AsRef<[u8]>],
        address: impl ToSocketAddrs,
    ) -> Task<io::Result<usize>> {
        self.send_to(join(pieces), address)
    }

    /// Sends each of `datagrams` to the connected peer, just as single sends would, with far fewer
    /// system calls. Runs of equal length are fastest.
    ///
    /// # Errors
    ///
    /// The first error that [`send`](Self::send) would give. The other datagrams are still sent.
    /// The kernel does not report an ICMP error that comes in the middle of a batch.
    pub fn send_batch(&self, datagrams: &[impl AsRef<[u8]>]) -> Task<io::Result<usize>> {
        self.0.send(&Vec::from_iter(datagrams.iter().map(|data| (data.as_ref(), None))))
    }

    /// Like [`send_batch`](Self::send_batch), with an address for each datagram.
    ///
    /// # Errors
    ///
    /// As [`send_batch`](Self::send_batch).
    pub fn send_batch_to(
        &self,
        datagrams: &[(impl AsRef<[u8]>, SocketAddr)],
    ) -> Task<io::Result<usize>> {
        self.0.send(&Vec::from_iter(datagrams.iter().map(|(data, to)| (data.as_ref(), Some(*to)))))
    }
}

fn join(pieces: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut datagram = Vec::new();
    for piece in pieces.iter().map(AsRef::as_ref) {
        datagram.extend_from_slice(&piece[..piece.len().min(TOO_LONG - datagram.len())]);
    }
    datagram
}
