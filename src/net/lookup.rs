//! Asking the system's resolver, on threads of our own.

use std::ffi::CStr;
use std::io;
use std::net::SocketAddr;

use super::address::{Host, Port, Service, Target, parse_host};
use crate::fork;
use crate::promise::{self, Resolver};
use crate::runtime::{self, blocking};
use crate::task::Task;
use crate::uv::{self, Code};

/// Which addresses a lookup gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Family {
    /// IPv4 and IPv6.
    #[default]
    Any,
    /// Only IPv4.
    V4,
    /// Only IPv6.
    V6,
}

/// The names of a socket address; see [`lookup_addr`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct NameInfo {
    /// The host's name, or its address as text if it has none.
    pub host: String,
    /// The port's service name, such as `http`, or its number as text.
    pub service: String,
}

/// Starts looking up the addresses of `host`, each with the port of `service`.
///
/// They come in the resolver's order of preference, without repeats, and there is at least one. An
/// IP address is its own answer. Dropping the task abandons the lookup. Lookups that are stuck hold
/// up neither blocking jobs nor exit.
///
/// # Errors
///
/// [`InvalidInput`](io::ErrorKind::InvalidInput) if `host` or `service` is malformed, and
/// [`NotFound`](io::ErrorKind::NotFound) if it is unknown. [`error_name`](crate::error_name) gives
/// the resolver's code, such as `EAI_NONAME` or `EAI_AGAIN`.
///
/// ```
/// let addresses = uvtask::net::lookup_host("localhost", 80).wait()?;
/// assert!(addresses.iter().all(|address| address.ip().is_loopback()));
/// # std::io::Result::Ok(())
/// ```
pub fn lookup_host(host: &str, service: impl Service) -> Task<io::Result<Vec<SocketAddr>>> {
    lookup_host_with(Family::Any, host, service)
}

/// Like [`lookup_host`], for the addresses of one `family`.
///
/// # Errors
///
/// As [`lookup_host`]; [`NotFound`](io::ErrorKind::NotFound) if the host has no such address.
pub fn lookup_host_with(
    family: Family,
    host: &str,
    service: impl Service,
) -> Task<io::Result<Vec<SocketAddr>>> {
    resolve(parse_host(host).and_then(|host| Ok(Target::new(host, service.port()?))), family)
}

/// Starts looking up the host and service names of `address`. Dropping the task abandons it.
///
/// # Errors
///
/// If the resolver fails. An address with no name is no error: it is given as text.
pub fn lookup_addr(address: impl Into<SocketAddr>) -> Task<io::Result<NameInfo>> {
    let address = address.into();
    on_lookup_thread(move |promise| {
        uv::dns::names(address, move |found| {
            let names = found.map(|(host, service)| NameInfo { host, service });
            promise.resolve(names.map_err(|code| code.about(&format!("cannot look up {address}"))));
        });
    })
}

pub(super) fn resolve(
    target: io::Result<Target>,
    family: Family,
) -> Task<io::Result<Vec<SocketAddr>>> {
    let (host, port) = match target {
        Ok(Target::Lookup(host, port)) => (host, port),
        Ok(Target::Known(addresses)) => return Task::ready(keep_family(addresses, family)),
        Err(error) => return Task::ready(Err(error)),
    };
    on_lookup_thread(move |promise| {
        let (name, literal) = match &host {
            Host::Name(name) => (Some(name.as_c_str()), None),
            Host::Literal(address) => (None, Some(*address)),
        };
        let (service, number) = match &port {
            Port::Name(name) => (Some(name.as_c_str()), None),
            Port::Number(number) => (None, Some(*number)),
        };
        let asked: Vec<_> =
            [name, service].into_iter().flatten().map(CStr::to_string_lossy).collect();
        let subject = format!("cannot look up {:?}", asked.join(":"));
        let hint = match family {
            Family::Any => libc::AF_UNSPEC,
            Family::V4 => libc::AF_INET,
            Family::V6 => libc::AF_INET6,
        };
        uv::dns::addresses(name, service, hint, move |found| {
            promise.resolve(found.map_err(|code| code.about(&subject)).and_then(|found| {
                let mut addresses = Vec::new();
                for answer in found {
                    let mut address = literal.unwrap_or(answer);
                    address.set_port(number.unwrap_or(answer.port()));
                    if !addresses.contains(&address) {
                        addresses.push(address);
                    }
                }
                keep_family(addresses, family)
            }));
        });
    })
}

fn keep_family(mut addresses: Vec<SocketAddr>, family: Family) -> io::Result<Vec<SocketAddr>> {
    addresses
        .retain(|address| family == Family::Any || address.is_ipv4() == (family == Family::V4));
    match addresses.is_empty() {
        true => {
            Err(Code::NO_ADDRESS_IN_FAMILY.about(&format!("the host has no {family:?} address")))
        }
        false => Ok(addresses),
    }
}

fn on_lookup_thread<T: Send + 'static>(
    lookup: impl FnOnce(Resolver<io::Result<T>>) + Send + 'static,
) -> Task<io::Result<T>> {
    if let Err(error) = fork::check() {
        return Task::ready(Err(error));
    }
    runtime::start();
    let (promise, pending) = promise::pair();
    let unless_abandoned = |promise: Resolver<_>| {
        if !promise.is_ignored() {
            lookup(promise);
        }
    };
    match blocking::LOOKUPS.run(promise, unless_abandoned) {
        Ok(()) => Task::promised(pending),
        Err((_, error)) => Task::ready(Err(error)),
    }
}
