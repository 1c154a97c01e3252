//! [`UdpSocket`]'s options.

use std::io;

use socket2::Socket;

use super::UdpSocket;
use crate::error::invalid_input;

/// Options.
impl UdpSocket {
    /// Whether it may send to a broadcast address. Off at first.
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn set_broadcast(&self, on: bool) -> io::Result<()> {
        self.ask(|socket| socket.set_broadcast(on))
    }

    /// See [`set_broadcast`](Self::set_broadcast).
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn broadcast(&self) -> io::Result<bool> {
        self.ask(Socket::broadcast)
    }

    /// How many hops its unicast datagrams may take, from 1 to 255.
    ///
    /// # Errors
    ///
    /// If `hops` is out of range, or the socket is closed.
    pub fn set_ttl(&self, hops: u32) -> io::Result<()> {
        let hops = check_hops(hops, 1)?;
        self.ask(|socket| {
            if self.0.is_v6 {
                socket.set_unicast_hops_v6(hops)?;
                // It may send IPv4 too, but not every system lets it say how.
                return socket.set_ttl_v4(hops).or(Ok(()));
            }
            socket.set_ttl_v4(hops)
        })
    }

    /// See [`set_ttl`](Self::set_ttl).
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn ttl(&self) -> io::Result<u32> {
        self.ask(if self.0.is_v6 { Socket::unicast_hops_v6 } else { Socket::ttl_v4 })
    }

    /// Asks for a kernel send buffer of `bytes`. Linux doubles it for its own bookkeeping, and
    /// caps it.
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn set_send_buffer_size(&self, bytes: usize) -> io::Result<()> {
        self.ask(|socket| socket.set_send_buffer_size(bytes.min(i32::MAX as usize)))
    }

    /// See [`set_send_buffer_size`](Self::set_send_buffer_size).
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn send_buffer_size(&self) -> io::Result<usize> {
        self.ask(Socket::send_buffer_size)
    }

    /// Asks for a kernel receive buffer of `bytes`. Linux doubles it for its own bookkeeping, and
    /// caps it.
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn set_recv_buffer_size(&self, bytes: usize) -> io::Result<()> {
        self.ask(|socket| socket.set_recv_buffer_size(bytes.min(i32::MAX as usize)))
    }

    /// See [`set_recv_buffer_size`](Self::set_recv_buffer_size).
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn recv_buffer_size(&self) -> io::Result<usize> {
        self.ask(Socket::recv_buffer_size)
    }
}

pub(super) fn check_hops(hops: u32, least: u32) -> io::Result<u32> {
    match (least..=255).contains(&hops) {
        true => Ok(hops),
        false => Err(invalid_input(format!("the TTL is {hops}, but must be from {least} to 255"))),
    }
}
