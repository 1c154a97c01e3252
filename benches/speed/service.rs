//! What the servers do, and the bytes that they exchange with the load generator.

use std::fmt::Display;
use std::io;
use std::net::{SocketAddr, TcpListener};

use socket2::{Domain, Socket, Type};

pub(crate) const ANY_LOOPBACK_PORT: &str = "127.0.0.1:0";
/// The kernel lowers this to its own maximum.
pub(crate) const BACKLOG: i32 = 65_535;

pub(crate) const HELLO: &[u8] = b"hello";

/// A frame is a big-endian `u32` length and then that many bytes, which start with a `u32` id.
const HEADER_LEN: usize = 4;
pub(crate) const MAX_FRAME_LEN: usize = 4096;
pub(crate) const REQUEST_LEN: usize = 64;
const REPLY_LEN: usize = 8;
/// A line starts with an id of this many hex digits.
const LINE_ID_LEN: usize = 8;

/// What a server does with each connection.
#[derive(Clone, Copy)]
pub(crate) enum Service {
    Echo {
        message_len: usize,
    },
    /// Answers each line with a line that holds its id.
    Lines,
    /// Answers each request frame with a frame that holds its id.
    Frames,
    /// Writes [`pattern`] again and again.
    Source {
        chunk: usize,
    },
    /// Reads to the end, and then replies with the number of bytes as a big-endian `u64`.
    Sink {
        chunk: usize,
    },
}

/// A non-blocking listener with a long backlog. Accepted sockets inherit its `TCP_NODELAY`.
pub(crate) fn listen() -> io::Result<TcpListener> {
    let address: SocketAddr = ANY_LOOPBACK_PORT.parse().map_err(io::Error::other)?;
    let socket = Socket::new(Domain::IPV4, Type::STREAM.nonblocking(), None)?;
    socket.set_tcp_nodelay(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

/// Prints the last two arguments of `--load`.
pub(crate) fn announce(port_or_path: impl Display) {
    println!("{port_or_path} {}", std::process::id());
}

/// Bulk data. Its period is prime, so that a lost or repeated block shifts what follows.
pub(crate) fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251) as u8).collect()
}

pub(crate) fn request_frame(id: u32) -> [u8; REQUEST_LEN] {
    frame(id)
}

pub(crate) fn reply_frame(id: u32) -> [u8; REPLY_LEN] {
    frame(id)
}

pub(crate) fn request_line(id: u32) -> [u8; REQUEST_LEN] {
    let mut line = [b'.'; REQUEST_LEN];
    // By hand, since `write!` would make the generator the limit.
    for (place, digit) in line[..LINE_ID_LEN].iter_mut().rev().enumerate() {
        *digit = b"0123456789abcdef"[(id >> (4 * place)) as usize % 16];
    }
    line[REQUEST_LEN - 1] = b'\n';
    line
}

pub(crate) fn reply_line(request: &[u8]) -> io::Result<[u8; LINE_ID_LEN + 1]> {
    let mut reply = *request.first_chunk().ok_or(io::ErrorKind::InvalidData)?;
    reply[LINE_ID_LEN] = b'\n';
    Ok(reply)
}

fn frame<const LEN: usize>(id: u32) -> [u8; LEN] {
    let mut frame = [b'.'; LEN];
    frame[..HEADER_LEN].copy_from_slice(&((LEN - HEADER_LEN) as u32).to_be_bytes());
    frame[HEADER_LEN..][..size_of::<u32>()].copy_from_slice(&id.to_be_bytes());
    frame
}

/// The id and the length of the first frame, once all of it has arrived.
#[inline]
pub(crate) fn parse_frame(bytes: &[u8]) -> io::Result<Option<(u32, usize)>> {
    let Some((header, rest)) = bytes.split_first_chunk::<HEADER_LEN>() else {
        return Ok(None);
    };
    let body_len = u32::from_be_bytes(*header) as usize;
    if body_len > MAX_FRAME_LEN - HEADER_LEN {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let Some(body) = rest.get(..body_len) else {
        return Ok(None);
    };
    let id = body.first_chunk().ok_or(io::ErrorKind::InvalidData)?;
    Ok(Some((u32::from_be_bytes(*id), HEADER_LEN + body_len)))
}

/// Buffering by hand, for the peers: one write answers all the frames of one read.
pub(crate) struct FrameBuffers {
    input: Box<[u8]>,
    filled: usize,
    output: Vec<u8>,
}

impl FrameBuffers {
    pub(crate) fn new() -> Self {
        Self { input: vec![0; MAX_FRAME_LEN].into(), filled: 0, output: Vec::new() }
    }

    /// Where to read to.
    pub(crate) fn space(&mut self) -> &mut [u8] {
        &mut self.input[self.filled..]
    }

    /// The replies that are due now that `received` more bytes are in [`Self::space`].
    pub(crate) fn answer(&mut self, received: usize) -> io::Result<&[u8]> {
        self.filled += received;
        self.output.clear();
        let mut parsed = 0;
        while let Some((id, len)) = parse_frame(&self.input[parsed..self.filled])? {
            self.output.extend_from_slice(&reply_frame(id));
            parsed += len;
        }
        self.input.copy_within(parsed..self.filled, 0);
        self.filled -= parsed;
        Ok(&self.output)
    }
}
