//! What TCP and UDP sockets share: binding by name, adopting, and their addresses.

use std::io;
use std::net::SocketAddr;

use socket2::{SockAddr, Socket, Type};

use super::{Family, ToSocketAddrs, lookup};
use crate::error::invalid_input;
use crate::task::{Task, spawn_inline};
use crate::{runtime, sys};

/// Starts looking `address` up, and gives `bind` its addresses until one is this machine's.
pub(super) fn bind_first<T: Send + 'static>(
    address: impl ToSocketAddrs,
    bind: impl Fn(SocketAddr) -> io::Result<T> + Send + 'static,
) -> Task<io::Result<T>> {
    if let Err(error) = runtime::event_loop() {
        return Task::ready(Err(error));
    }
    let addresses = lookup::resolve(address.target(), Family::Any);
    spawn_inline(async move {
        let mut outcome = Err(io::ErrorKind::NotFound.into());
        for address in addresses.await? {
            outcome = bind(address);
            // Going on past a port in use would hide another server behind the same name.
            if !outcome.as_ref().is_err_and(super::connect::is_about_this_machine) {
                break;
            }
        }
        outcome
    })
    .cancel_on_drop()
}

/// Checks a descriptor from elsewhere, since libuv aborts on one that cannot be polled.
pub(super) fn adopt(socket: Socket, wanted: Type) -> io::Result<Socket> {
    crate::fork::check()?;
    let is_wanted =
        socket.r#type()? == wanted && (wanted == Type::STREAM || sys::socket::is_udp(&socket));
    if !is_wanted || socket.local_addr()?.as_socket().is_none() {
        let protocol = if wanted == Type::STREAM { "TCP" } else { "UDP" };
        return Err(invalid_input(format!("the descriptor is not a {protocol} socket")));
    }
    sys::socket::adopt(&socket)?;
    Ok(socket)
}

pub(super) fn ip_address(address: SockAddr) -> io::Result<SocketAddr> {
    address.as_socket().ok_or_else(|| invalid_input("the socket has no IP address"))
}
