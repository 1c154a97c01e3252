//! [`UdpSocket`]'s multicast groups and options.

use std::borrow::Borrow;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use socket2::Socket;

use super::UdpSocket;
use super::options::check_hops;
use crate::sys::datagram::set_source_membership_v6;

/// Multicast.
///
/// An IPv4 interface is named by its address and an IPv6 one by its index. `0.0.0.0` and 0 leave
/// the choice to the system. Addresses may be given by value or by reference. The `_v6`
/// calls fail on an IPv4 socket. What leaves by the loopback interface always comes back.
impl UdpSocket {
    /// Starts receiving what is sent to the IPv4 `group` on `interface`.
    ///
    /// # Errors
    ///
    /// If the system refuses, as for an address that is not a group's.
    pub fn join_multicast_v4(
        &self,
        group: impl Borrow<Ipv4Addr>,
        interface: impl Borrow<Ipv4Addr>,
    ) -> io::Result<()> {
        self.ask(|socket| socket.join_multicast_v4(group.borrow(), interface.borrow()))
    }

    /// Starts receiving what is sent to the IPv6 `group` on `interface`.
    ///
    /// # Errors
    ///
    /// If the system refuses, as for an address that is not a group's.
    pub fn join_multicast_v6(
        &self,
        group: impl Borrow<Ipv6Addr>,
        interface: u32,
    ) -> io::Result<()> {
        self.ask(|socket| socket.join_multicast_v6(group.borrow(), interface))
    }

    /// Starts receiving what `source` alone sends to the IPv4 `group` on `interface`.
    ///
    /// # Errors
    ///
    /// If the system refuses, as for an address that is not a group's.
    pub fn join_source_multicast_v4(
        &self,
        source: impl Borrow<Ipv4Addr>,
        group: impl Borrow<Ipv4Addr>,
        interface: impl Borrow<Ipv4Addr>,
    ) -> io::Result<()> {
        self.ask(|socket| socket.join_ssm_v4(source.borrow(), group.borrow(), interface.borrow()))
    }

    /// Starts receiving what `source` alone sends to the IPv6 `group` on `interface`.
    ///
    /// # Errors
    ///
    /// If the system refuses, as for an address that is not a group's.
    pub fn join_source_multicast_v6(
        &self,
        source: impl Borrow<Ipv6Addr>,
        group: impl Borrow<Ipv6Addr>,
        interface: u32,
    ) -> io::Result<()> {
        set_source_membership_v6(
            self.0.gate.open_fd()?,
            true,
            *source.borrow(),
            *group.borrow(),
            interface,
        )
    }

    /// Stops receiving what is sent to the IPv4 `group` on `interface`.
    ///
    /// # Errors
    ///
    /// If it has not joined that.
    pub fn leave_multicast_v4(
        &self,
        group: impl Borrow<Ipv4Addr>,
        interface: impl Borrow<Ipv4Addr>,
    ) -> io::Result<()> {
        self.ask(|socket| socket.leave_multicast_v4(group.borrow(), interface.borrow()))
    }

    /// Stops receiving what is sent to the IPv6 `group` on `interface`.
    ///
    /// # Errors
    ///
    /// If it has not joined that.
    pub fn leave_multicast_v6(
        &self,
        group: impl Borrow<Ipv6Addr>,
        interface: u32,
    ) -> io::Result<()> {
        self.ask(|socket| socket.leave_multicast_v6(group.borrow(), interface))
    }

    /// Stops receiving what `source` alone sends to the IPv4 `group` on `interface`.
    ///
    /// # Errors
    ///
    /// If it has not joined that.
    pub fn leave_source_multicast_v4(
        &self,
        source: impl Borrow<Ipv4Addr>,
        group: impl Borrow<Ipv4Addr>,
        interface: impl Borrow<Ipv4Addr>,
    ) -> io::Result<()> {
        self.ask(|socket| socket.leave_ssm_v4(source.borrow(), group.borrow(), interface.borrow()))
    }

    /// Stops receiving what `source` alone sends to the IPv6 `group` on `interface`.
    ///
    /// # Errors
    ///
    /// If it has not joined that.
    pub fn leave_source_multicast_v6(
        &self,
        source: impl Borrow<Ipv6Addr>,
        group: impl Borrow<Ipv6Addr>,
        interface: u32,
    ) -> io::Result<()> {
        set_source_membership_v6(
            self.0.gate.open_fd()?,
            false,
            *source.borrow(),
            *group.borrow(),
            interface,
        )
    }

    /// Whether its IPv4 multicast also reaches members on this machine. On at first.
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn set_multicast_loop_v4(&self, on: bool) -> io::Result<()> {
        self.ask(|socket| socket.set_multicast_loop_v4(on))
    }

    /// See [`set_multicast_loop_v4`](Self::set_multicast_loop_v4).
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn multicast_loop_v4(&self) -> io::Result<bool> {
        self.ask(Socket::multicast_loop_v4)
    }

    /// How many hops its IPv4 multicast may take, up to 255. At first 1: the local network.
    ///
    /// # Errors
    ///
    /// If `hops` is out of range, or the socket is closed.
    pub fn set_multicast_ttl_v4(&self, hops: u32) -> io::Result<()> {
        self.ask(|socket| socket.set_multicast_ttl_v4(check_hops(hops, 0)?))
    }

    /// See [`set_multicast_ttl_v4`](Self::set_multicast_ttl_v4).
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn multicast_ttl_v4(&self) -> io::Result<u32> {
        self.ask(Socket::multicast_ttl_v4)
    }

    /// Whether its IPv6 multicast also reaches members on this machine. On at first.
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn set_multicast_loop_v6(&self, on: bool) -> io::Result<()> {
        self.ask(|socket| socket.set_multicast_loop_v6(on))
    }

    /// See [`set_multicast_loop_v6`](Self::set_multicast_loop_v6).
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn multicast_loop_v6(&self) -> io::Result<bool> {
        self.ask(Socket::multicast_loop_v6)
    }

    /// How many hops its IPv6 multicast may take, up to 255. At first 1: the local network.
    ///
    /// # Errors
    ///
    /// If `hops` is out of range, or the socket is closed.
    pub fn set_multicast_ttl_v6(&self, hops: u32) -> io::Result<()> {
        self.ask(|socket| socket.set_multicast_hops_v6(check_hops(hops, 0)?))
    }

    /// See [`set_multicast_ttl_v6`](Self::set_multicast_ttl_v6).
    ///
    /// # Errors
    ///
    /// If the socket is closed.
    pub fn multicast_ttl_v6(&self) -> io::Result<u32> {
        self.ask(Socket::multicast_hops_v6)
    }

    /// Chooses the interface that its IPv4 multicast leaves by.
    ///
    /// # Errors
    ///
    /// If there is no such interface.
    pub fn set_multicast_interface_v4(&self, interface: impl Borrow<Ipv4Addr>) -> io::Result<()> {
        self.ask(|socket| socket.set_multicast_if_v4(interface.borrow()))
    }

    /// Chooses the interface that its IPv6 multicast leaves by.
    ///
    /// # Errors
    ///
    /// If there is no such interface.
    pub fn set_multicast_interface_v6(&self, interface: u32) -> io::Result<()> {
        self.ask(|socket| socket.set_multicast_if_v6(interface))
    }
}
