//! The machine's network interfaces.

use std::ffi::OsString;
use std::io;
use std::net::{IpAddr, SocketAddr};

use crate::uv;

/// One address of a network interface; see [`interface_addresses`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct InterfaceAddress {
    /// The interface's name, such as `eth0`.
    pub name: OsString,
    /// The interface's hardware address. Loopbacks and tunnels have none.
    pub mac: Option<[u8; 6]>,
    /// Whether the interface reaches only this machine.
    pub is_loopback: bool,
    /// The IP address.
    pub address: IpAddr,
    /// The network's mask, in the address's family.
    pub netmask: IpAddr,
    /// The scope that a link-local IPv6 address needs in a [`SocketAddr`], and otherwise 0.
    pub scope_id: u32,
}

/// Every IP address of every interface that is up and running.
///
/// # Errors
///
/// If the system refuses to list them, or the process is out of descriptors.
pub fn interface_addresses() -> io::Result<Vec<InterfaceAddress>> {
    let addresses = uv::system::interfaces()?.into_iter().map(|entry| InterfaceAddress {
        name: entry.name,
        mac: (entry.mac != [0; 6]).then_some(entry.mac),
        is_loopback: entry.is_loopback,
        address: entry.address.ip(),
        netmask: entry.netmask,
        scope_id: match entry.address {
            SocketAddr::V4(_) => 0,
            SocketAddr::V6(address) => address.scope_id(),
        },
    });
    Ok(addresses.collect())
}
