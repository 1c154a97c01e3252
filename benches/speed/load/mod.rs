//! The load generator: a process with one thread and no runtime, which checks every reply.

mod at_rest;
mod bulk;
mod client;
mod epoll;
mod http;
mod round_trips;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use socket2::{Domain, SockAddr, Socket, Type};

use crate::case::{Case, Work};
use crate::contenders::not_a_contender;
use crate::sample::Sample;
use crate::service::Service;
use crate::window::{Meter, Timing, Window};

pub(crate) use client::Exchange;

/// What the generator does to a server.
#[derive(Clone, Copy)]
pub(crate) enum Load {
    /// Each connection sends again as soon as it has its reply.
    RoundTrips { exchange: Exchange, connections: usize },
    /// Echo round trips, as above, over Unix sockets.
    UnixEcho { connections: usize },
    /// Echo round trips over TCP, with a server of callbacks that honours backpressure.
    CallbackEcho { connections: usize },
    /// Bulk data, both ways at once, with a server that pipes the socket to itself.
    Piped,
    /// Connect, echo once, close.
    Churn,
    /// The server writes `chunk` bytes at a time.
    Download { chunk: usize },
    /// The server reads up to `chunk` bytes at a time.
    Upload { chunk: usize },
    /// HTTP requests, one at a time, for a page of `len` bytes.
    Pages { len: usize },
    /// Echoes on one connection, evenly spaced.
    Paced { per_second: u32 },
    /// One silent connection.
    Idle,
    /// Many connections that echo once and fall silent.
    Hold { connections: usize },
}

impl Load {
    /// What the server has to do in return. It fails for HTTP, which is left to hyper.
    pub(crate) fn service(self) -> io::Result<Service> {
        Ok(match self {
            Self::RoundTrips { exchange: Exchange::Hello, .. } | Self::Pages { .. } => {
                return Err(not_a_contender());
            }
            Self::RoundTrips { exchange: Exchange::Frames, .. } => Service::Frames,
            Self::Download { chunk } => Service::Source { chunk },
            Self::Upload { chunk } => Service::Sink { chunk },
            Self::RoundTrips { exchange: Exchange::Echo, .. }
            | Self::UnixEcho { .. }
            | Self::CallbackEcho { .. }
            | Self::Piped
            | Self::Churn
            | Self::Paced { .. }
            | Self::Idle
            | Self::Hold { .. } => Service::Echo,
        })
    }
}

/// Where a server listens.
pub(crate) enum Address {
    Loopback { port: u16 },
    Unix(PathBuf),
}

impl From<&str> for Address {
    fn from(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::Unix(text.into()), |port| Self::Loopback { port })
    }
}

/// The process under load.
pub(crate) struct Server {
    pub(crate) address: Address,
    pub(crate) pid: libc::pid_t,
}

impl Server {
    /// A blocking connection.
    fn connect(&self) -> io::Result<Socket> {
        let address = match &self.address {
            Address::Loopback { port } => SocketAddr::from((Ipv4Addr::LOCALHOST, *port)).into(),
            Address::Unix(path) => SockAddr::unix(path)?,
        };
        let socket = Socket::new(address.domain(), Type::STREAM, None)?;
        if address.domain() == Domain::IPV4 {
            socket.set_tcp_nodelay(true)?;
            // Closing with a reset leaves no port in `TIME_WAIT`.
            socket.set_linger(Some(Duration::ZERO))?;
        }
        socket.connect(&address)?;
        Ok(socket)
    }

    fn window(&self, timing: Timing) -> io::Result<Window> {
        Ok(Window::new(Meter::of_server(self.pid)?, timing))
    }
}

/// Puts a case's load on a server, and measures the server.
pub(crate) fn run(case: &Case, server: &Server, timing: Timing) -> io::Result<Sample> {
    let Work::Served(load) = case.work else {
        return Err(io::Error::other("this case has no server"));
    };
    match load {
        Load::RoundTrips { exchange, connections } => {
            round_trips::sustain(server, exchange, connections, timing)
        }
        Load::UnixEcho { connections } | Load::CallbackEcho { connections } => {
            round_trips::sustain(server, Exchange::Echo, connections, timing)
        }
        Load::Churn => round_trips::churn(server, timing),
        Load::Download { chunk } => bulk::download(server, chunk, timing),
        Load::Upload { chunk } => bulk::upload(server, chunk, timing),
        Load::Pages { len } => bulk::pages(server, len, timing),
        Load::Piped => bulk::echo(server, timing),
        Load::Paced { per_second } => at_rest::paced(server, per_second, timing),
        Load::Idle => at_rest::idle(server),
        Load::Hold { connections } => at_rest::hold(server, connections),
    }
}

fn verify(is_right: bool) -> io::Result<()> {
    match is_right {
        true => Ok(()),
        false => Err(io::Error::other("the server's reply is wrong")),
    }
}

/// Reads at least one byte.
fn read_some<'a>(mut stream: &Socket, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    match io::Read::read(&mut stream, buffer)? {
        0 => Err(io::Error::other("the server closed the connection")),
        received => Ok(&buffer[..received]),
    }
}
