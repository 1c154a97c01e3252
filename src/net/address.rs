//! Addresses as people write them. Literals are settled here, and never reach the resolver.

use std::ffi::CString;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

use crate::error::invalid_input;
use crate::sys;

/// The longest name that DNS can carry, without its final dot.
const LONGEST_NAME: usize = 253;

/// Refused before any work is spent on it: no spelling of a valid name is this long.
const LONGEST_INPUT: usize = 4096;

mod sealed {
    use super::{CString, SocketAddr};

    #[derive(Debug)]
    pub enum Host {
        /// With port 0.
        Literal(SocketAddr),
        /// In ASCII.
        Name(CString),
    }

    #[derive(Debug)]
    pub enum Port {
        Number(u16),
        Name(CString),
    }

    #[derive(Debug)]
    pub enum Target {
        Known(Vec<SocketAddr>),
        Lookup(Host, Port),
    }
}
pub(super) use sealed::{Host, Port, Target};

/// What can be connected to or bound: `"host:port"`, `(host, port)`, a socket address, or a list of
/// socket addresses. Unlike std's trait of this name, it never blocks.
///
/// A host is a name, an IPv4 address, or an IPv6 address, which may have a zone
/// (`"[fe80::1%eth0]:80"`). Names may be in any letter case and any script. Space around the text,
/// such as a line's ending, is ignored. The trait is sealed.
pub trait ToSocketAddrs {
    #[doc(hidden)]
    fn target(&self) -> io::Result<Target>;
}

/// A port for [`lookup_host`](super::lookup_host): a `u16`, a number as text, or a service's name
/// such as `"http"`. Empty text is port 0. It is sealed.
pub trait Service {
    #[doc(hidden)]
    fn port(&self) -> io::Result<Port>;
}

macro_rules! socket_addresses {
    ($($address:ty),*) => {$(
        impl ToSocketAddrs for $address {
            fn target(&self) -> io::Result<Target> {
                Ok(Target::Known(vec![SocketAddr::from(*self)]))
            }
        }
    )*};
}
socket_addresses!(
    SocketAddr,
    SocketAddrV4,
    SocketAddrV6,
    (IpAddr, u16),
    (Ipv4Addr, u16),
    (Ipv6Addr, u16)
);

impl ToSocketAddrs for [SocketAddr] {
    fn target(&self) -> io::Result<Target> {
        match self.is_empty() {
            true => Err(invalid_input("the list of addresses is empty")),
            false => Ok(Target::Known(self.to_vec())),
        }
    }
}

impl<const N: usize> ToSocketAddrs for [SocketAddr; N] {
    fn target(&self) -> io::Result<Target> {
        self[..].target()
    }
}

impl ToSocketAddrs for Vec<SocketAddr> {
    fn target(&self) -> io::Result<Target> {
        self[..].target()
    }
}

impl ToSocketAddrs for str {
    fn target(&self) -> io::Result<Target> {
        let text = clean("address", self)?;
        let bad = |why| Err(invalid_input(format!("the address {text:?} {why}")));
        if text.contains("://") {
            return bad("is a URL; give just host:port");
        }
        match text.rsplit_once(':') {
            None | Some((_, "")) => bad("has no port; write host:port"),
            Some(_) if text.ends_with(']') => bad("has no port; write [address]:port"),
            Some((host, _)) if host.contains(':') && !host.starts_with('[') => {
                bad("is ambiguous; write an IPv6 address in brackets, as in [::1]:80")
            }
            Some((host, port)) => match port.parse() {
                Ok(port) => (host, port).target(),
                Err(_) => bad("has a port that is not a number from 0 to 65535"),
            },
        }
    }
}

impl ToSocketAddrs for String {
    fn target(&self) -> io::Result<Target> {
        self.as_str().target()
    }
}

impl ToSocketAddrs for (&str, u16) {
    fn target(&self) -> io::Result<Target> {
        Ok(Target::new(parse_host(self.0)?, Port::Number(self.1)))
    }
}

impl ToSocketAddrs for (String, u16) {
    fn target(&self) -> io::Result<Target> {
        (self.0.as_str(), self.1).target()
    }
}

impl<T: ToSocketAddrs + ?Sized> ToSocketAddrs for &T {
    fn target(&self) -> io::Result<Target> {
        T::target(self)
    }
}

impl Service for u16 {
    fn port(&self) -> io::Result<Port> {
        Ok(Port::Number(*self))
    }
}

impl Service for str {
    fn port(&self) -> io::Result<Port> {
        let text = clean("service", self)?;
        if text.is_empty() {
            Ok(Port::Number(0))
        } else if text.contains(|letter: char| letter.is_ascii_alphabetic()) {
            Ok(Port::Name(CString::new(text.to_ascii_lowercase())?))
        } else {
            // Not left to getaddrinfo, which would cut 70000 down to 16 bits.
            let bad = |_| {
                invalid_input(format!(
                    "the service {text:?} is neither a name nor a number from 0 to 65535"
                ))
            };
            text.parse().map(Port::Number).map_err(bad)
        }
    }
}

impl Service for String {
    fn port(&self) -> io::Result<Port> {
        self.as_str().port()
    }
}

impl<T: Service + ?Sized> Service for &T {
    fn port(&self) -> io::Result<Port> {
        T::port(self)
    }
}

impl Target {
    pub(super) fn new(host: Host, port: Port) -> Self {
        match (host, port) {
            (Host::Literal(mut address), Port::Number(port)) => {
                address.set_port(port);
                Self::Known(vec![address])
            }
            (host, port) => Self::Lookup(host, port),
        }
    }
}

pub(super) fn parse_host(text: &str) -> io::Result<Host> {
    let text = clean("host", text)?;
    let bad = |why: &str| Err(invalid_input(format!("the host {text:?} {why}")));
    if text.contains([':', '[', ']']) {
        let inner = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        let (address, zone) =
            inner.split_once('%').map_or((inner, None), |(address, zone)| (address, Some(zone)));
        let Ok(address) = address.parse() else {
            return bad("is not an IPv6 address; a port or a scheme does not belong in a host");
        };
        if zone.is_some_and(|zone| zone.contains(':')) {
            // Linux would look the interface up without that part.
            return bad("has a colon in its zone; a port does not belong in a host");
        }
        let index = zone.map_or(Some(0), |zone| {
            zone.parse().ok().or_else(|| sys::process::interface_index(zone))
        });
        return match index {
            Some(index) => Ok(Host::Literal(SocketAddrV6::new(address, 0, 0, index).into())),
            None => bad("has a zone that is not a network interface"),
        };
    }
    // libuv only applies Punycode, so `BÜCHER` and `bücher` would be different names.
    let Ok(name) = idna::domain_to_ascii_cow(text.as_bytes(), idna::AsciiDenyList::URL) else {
        return bad("has characters that a name cannot have");
    };
    let without_dot = name.strip_suffix('.').unwrap_or(&name);
    if let Ok(address) = without_dot.parse::<Ipv4Addr>() {
        Ok(Host::Literal((address, 0).into()))
    } else if without_dot.is_empty() {
        bad("is empty")
    } else if without_dot.len() > LONGEST_NAME {
        bad(&format!("is longer than {LONGEST_NAME} bytes"))
    } else if without_dot.split('.').all(is_number) {
        // The resolver would read `010.0.0.1` as octal, and take `127.1` and `0x7f000001`.
        bad("is not a valid IPv4 address")
    } else {
        Ok(Host::Name(CString::new(name.into_owned())?))
    }
}

fn is_number(label: &str) -> bool {
    match label.strip_prefix("0x") {
        Some(digits) => digits.bytes().all(|byte| byte.is_ascii_hexdigit()),
        None => label.bytes().all(|byte| byte.is_ascii_digit()),
    }
}

fn clean<'a>(what: &str, text: &'a str) -> io::Result<&'a str> {
    if text.len() > LONGEST_INPUT {
        Err(invalid_input(format!("the {what} is too long, at {} bytes", text.len())))
    } else if text.contains('\0') {
        Err(invalid_input(format!("the {what} {text:?} contains a NUL byte")))
    } else {
        Ok(text.trim())
    }
}
