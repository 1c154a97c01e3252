//! Addresses, and looking names up.

use std::ffi::{c_char, c_int};
use std::io;
use std::net::SocketAddr;

use super::boundary::{self, start, text};
use super::take::Value;
use super::task::uvt_task_t;
use crate::error::invalid_input;
use crate::net::{lookup_addr, lookup_host};

/// An IP address and a port, in the form that every call here takes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct uvt_addr_t {
    /// As text, such as "127.0.0.1", "::1" or "fe80::1%2".
    pub host: [c_char; 64],
    pub port: c_int,
}

impl From<SocketAddr> for uvt_addr_t {
    fn from(address: SocketAddr) -> Self {
        let text = match address {
            SocketAddr::V6(address) if address.scope_id() != 0 => {
                format!("{}%{}", address.ip(), address.scope_id())
            }
            _ => address.ip().to_string(),
        };
        let mut host = [0; 64];
        host[..63].iter_mut().zip(text.bytes()).for_each(|(slot, byte)| *slot = byte as c_char);
        Self { host, port: address.port().into() }
    }
}

pub(super) unsafe fn address<'a>(host: *const c_char, port: c_int) -> io::Result<(&'a str, u16)> {
    // SAFETY: the caller has a string.
    Ok((unsafe { text(host) }?, boundary::port(port)?))
}

/// Looks up the addresses of `host`, for `uvt_task_take_addrs`. `service` is a port's number or
/// name, or NULL for 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_lookup_host(
    host: *const c_char,
    service: *const c_char,
) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has strings.
        let (host, service) =
            unsafe { (text(host)?, if service.is_null() { "0" } else { text(service)? }) };
        Ok(uvt_task_t::of(lookup_host(host, service), Value::Addresses))
    })
}

/// Looks up the names of an IP address and a port, for `uvt_task_take_names`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_lookup_addr(ip: *const c_char, port: c_int) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has a string.
        let (ip, port) = unsafe { address(ip, port) }?;
        let parsed = ip
            .parse()
            .map(|ip| SocketAddr::new(ip, port))
            .or_else(|_| format!("[{ip}]:{port}").parse());
        let address: SocketAddr =
            parsed.map_err(|_| invalid_input(format!("{ip:?} is not an IP address")))?;
        Ok(uvt_task_t::of(lookup_addr(address), Value::Names))
    })
}
