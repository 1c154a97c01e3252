//! The load generator: a process with one thread and no runtime, which checks every reply.

mod at_rest;
mod bulk;
mod client;
mod epoll;
mod http;
mod open_loop;
mod round_trips;

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use socket2::{Domain, SockAddr, Socket, Type};

use crate::case::{Case, Work};
use crate::contenders::not_a_contender;
use crate::os;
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
    CallbackEcho { exchange: Exchange, connections: usize },
    /// One message at a time, whose echo is read while it is still being written.
    LargeEcho { message_len: usize },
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
    /// 20,000 echoes a second over 64 connections. The neighbour is tasks in the server that compute.
    OpenLoop { quantile: f64, has_busy_neighbour: bool },
    /// One byte, echoed by a server that has just been started.
    FirstByte,
    /// One silent connection.
    Idle,
    /// Many connections that echo once and fall silent.
    Hold { connections: usize },
}

impl Load {
    /// What the server has to do in return. It fails for HTTP, which is left to hyper.
    pub(crate) fn service(self) -> io::Result<Service> {
        match self {
            Self::RoundTrips { exchange, .. } | Self::CallbackEcho { exchange, .. } => {
                exchange.service()
            }
            Self::Pages { .. } => Err(not_a_contender()),
            Self::Download { chunk } => Ok(Service::Source { chunk }),
            Self::Upload { chunk } => Ok(Service::Sink { chunk }),
            Self::LargeEcho { message_len } => Ok(Service::Echo { message_len }),
            Self::Piped => Ok(Service::Echo { message_len: bulk::ECHOED_LEN }),
            Self::UnixEcho { .. }
            | Self::Churn
            | Self::Paced { .. }
            | Self::OpenLoop { .. }
            | Self::FirstByte
            | Self::Idle
            | Self::Hold { .. } => Exchange::Echo.service(),
        }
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
            os::reset_on_close(&socket)?;
        }
        socket.connect(&address)?;
        Ok(socket)
    }

    /// Gives the connection back, so that closing it need not be timed.
    pub(crate) fn echo_one_byte(&self) -> io::Result<Socket> {
        let mut stream = self.connect()?;
        stream.write_all(b"!")?;
        verify(read_some(&stream, &mut [0; 2])? == b"!")?;
        Ok(stream)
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
        Load::RoundTrips { exchange, connections }
        | Load::CallbackEcho { exchange, connections } => {
            round_trips::sustain(server, exchange, connections, timing)
        }
        Load::UnixEcho { connections } => {
            round_trips::sustain(server, Exchange::Echo, connections, timing)
        }
        Load::Churn => round_trips::churn(server, timing),
        Load::Download { chunk } => bulk::download(server, chunk, timing),
        Load::Upload { chunk } => bulk::upload(server, chunk, timing),
        Load::Pages { len } => bulk::pages(server, len, timing),
        Load::Piped => bulk::echo(server, None, timing),
        Load::LargeEcho { message_len } => bulk::echo(server, Some(message_len), timing),
        Load::OpenLoop { quantile, .. } => open_loop::latency(server, quantile, timing),
        Load::FirstByte => Err(io::Error::other("only the driver can time a start-up")),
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
