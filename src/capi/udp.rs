//! Datagrams.

use std::ffi::{c_char, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::boundary::{bytes, create, free, given, output, start, status, text};
use super::names::{address, uvt_addr_t};
use super::take::{Returns, Value};
use super::task::uvt_task_t;
use crate::error::invalid_input;
use crate::net::UdpSocket;

/// A UDP socket. Any threads may use it at once, until it is freed.
pub struct uvt_udp_t {
    socket: UdpSocket,
    returns: Returns<(Vec<u8>, SocketAddr)>,
}

impl uvt_udp_t {
    fn close(&self) {
        self.returns.close();
        self.socket.close();
    }
}

/// Binds a socket to `host`. Port 0 picks a free one. It blocks while a name is looked up. Free it
/// with `uvt_udp_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_udp_bind(
    host: *const c_char,
    port: c_int,
    udp: Option<&mut MaybeUninit<*mut uvt_udp_t>>,
) -> c_int {
    create(udp, || {
        // SAFETY: the caller has a string.
        let address = unsafe { address(host, port) }?;
        Ok(uvt_udp_t { socket: UdpSocket::bind(address).wait()?, returns: Returns::new() })
    })
}

/// Sets the peer that `uvt_udp_send` sends to, and that alone is heard. It has taken effect when
/// the task has succeeded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_udp_connect(
    udp: Option<&uvt_udp_t>,
    host: *const c_char,
    port: c_int,
) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has a string.
        let address = unsafe { address(host, port) }?;
        Ok(uvt_task_t::of(given(udp)?.socket.connect(address), Value::nothing))
    })
}

/// Sends a copy of `data` to the connected peer, as one datagram. The task may be freed at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_udp_send(
    udp: Option<&uvt_udp_t>,
    data: *const c_void,
    length: usize,
) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has that many bytes.
        let data = unsafe { bytes(data, length) }?;
        Ok(uvt_task_t::of(given(udp)?.socket.send(data), Value::nothing))
    })
}

/// Like `uvt_udp_send`, to `host`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_udp_send_to(
    udp: Option<&uvt_udp_t>,
    data: *const c_void,
    length: usize,
    host: *const c_char,
    port: c_int,
) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has that many bytes, and a string.
        let (data, address) = unsafe { (bytes(data, length)?, address(host, port)?) };
        Ok(uvt_task_t::of(given(udp)?.socket.send_to(data, address), Value::nothing))
    })
}

/// A task for the next datagram, for `uvt_task_take_datagram`. One that is not taken goes to the
/// next call.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_udp_recv(udp: Option<&uvt_udp_t>) -> *mut uvt_task_t {
    async fn receive(socket: UdpSocket) -> io::Result<(Vec<u8>, SocketAddr)> {
        let mut buffer = vec![0; 1 << 16];
        let (length, from) = socket.recv_from(&mut buffer).await?;
        Ok((buffer[..length].to_vec(), from))
    }

    start(|| {
        let uvt_udp_t { socket, returns } = given(udp)?;
        let (receiving, returns) = (receive(socket.clone()), returns.clone());
        Ok(uvt_task_t::running(async move { Ok(Value::Datagram(returns.or(receiving).await?)) }))
    })
}

/// The address that it is bound to, with the real port.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_udp_local_addr(
    udp: Option<&uvt_udp_t>,
    address: Option<&mut MaybeUninit<uvt_addr_t>>,
) -> c_int {
    output(address, || Ok(given(udp)?.socket.local_addr()?.into()))
}

/// Whether it may send to a broadcast address.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_udp_set_broadcast(udp: Option<&uvt_udp_t>, on: bool) -> c_int {
    status(|| given(udp)?.socket.set_broadcast(on))
}

/// How many routers its datagrams may pass.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_udp_set_ttl(udp: Option<&uvt_udp_t>, hops: u32) -> c_int {
    status(|| given(udp)?.socket.set_ttl(hops))
}

/// Joins or leaves the multicast group `group`. `on_interface` is an IPv4 address for an IPv4
/// group, an interface's index as text for an IPv6 one, or NULL to let the system choose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_udp_set_membership(
    udp: Option<&uvt_udp_t>,
    group: *const c_char,
    on_interface: *const c_char,
    joins: bool,
) -> c_int {
    fn parse<T: std::str::FromStr>(text: &str) -> io::Result<T> {
        text.parse().map_err(|_| invalid_input(format!("{text:?} is no group or interface")))
    }

    status(|| {
        // SAFETY: the caller has strings.
        let (group, interface) = unsafe {
            (text(group)?, (!on_interface.is_null()).then(|| text(on_interface)).transpose()?)
        };
        let socket = &given(udp)?.socket;
        match parse(group)? {
            IpAddr::V4(group) => {
                let interface = interface.map_or(Ok(Ipv4Addr::UNSPECIFIED), parse)?;
                if joins {
                    socket.join_multicast_v4(group, interface)
                } else {
                    socket.leave_multicast_v4(group, interface)
                }
            }
            IpAddr::V6(group) => {
                let interface = interface.map_or(Ok(0), parse)?;
                if joins {
                    socket.join_multicast_v6(group, interface)
                } else {
                    socket.leave_multicast_v6(group, interface)
                }
            }
        }
    })
}

/// Gives up the port, and ends pending and later receives with UVT_ECANCELED. The socket must still
/// be freed.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_udp_close(udp: Option<&uvt_udp_t>) -> c_int {
    status(|| given(udp).map(uvt_udp_t::close))
}

/// Closes the socket and frees it. Its tasks stay valid. NULL is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_udp_free(udp: Option<Box<uvt_udp_t>>) {
    free(udp, uvt_udp_t::close);
}
