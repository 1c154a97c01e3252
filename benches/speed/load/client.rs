//! Connections that send requests and check the replies, at one system call for each.

use std::io::{self, Write};

use socket2::Socket;

use super::{Server, http, read_some, verify};
use crate::service::{HELLO, reply_frame, request_frame};

const PIPELINED: usize = 16;
/// Few enough to fit any listener's backlog.
const CONNECT_BATCH: usize = 64;
/// More than any reply, so that surplus bytes are noticed.
const READ_BUFFER_LEN: usize = 256;

/// What one round trip carries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Exchange {
    /// 64 bytes each way.
    Echo,
    /// 16 request frames of 64 bytes in one write, and a reply of 8 bytes to each.
    Frames,
    /// An HTTP request, and a page of five bytes.
    Hello,
}

impl Exchange {
    pub(super) fn requests(self) -> usize {
        match self {
            Self::Echo | Self::Hello => 1,
            Self::Frames => PIPELINED,
        }
    }
}

/// A connection, and the reply that it is owed.
pub(super) struct Client {
    pub(super) stream: Socket,
    exchange: Exchange,
    expected: Vec<u8>,
    matched: usize,
}

impl Client {
    /// Reads once, and tells whether the reply is now whole.
    pub(super) fn receive(&mut self) -> io::Result<bool> {
        let mut buffer = [0; READ_BUFFER_LEN];
        let bytes = read_some(&self.stream, &mut buffer)?;
        let due = &self.expected[self.matched..];
        verify(match self.exchange {
            Exchange::Echo | Exchange::Frames => due.starts_with(bytes),
            Exchange::Hello => http::starts_with(due, bytes),
        })?;
        self.matched += bytes.len();
        Ok(self.matched == self.expected.len())
    }
}

/// Gives each frame an id of its own, so that a stale or misdirected reply is noticed.
pub(super) struct Requester {
    exchange: Exchange,
    last_id: u32,
    frames: Vec<u8>,
}

impl Requester {
    pub(super) fn new(exchange: Exchange) -> Self {
        Self { exchange, last_id: 0, frames: Vec::new() }
    }

    /// Opens connections, and makes one round trip on each so that the server has set it up.
    pub(super) fn connect(&mut self, server: &Server, count: usize) -> io::Result<Vec<Client>> {
        let mut clients = Vec::with_capacity(count);
        while clients.len() < count {
            let ready = clients.len();
            for _ in 0..CONNECT_BATCH.min(count - ready) {
                clients.push(Client {
                    stream: server.connect()?,
                    exchange: self.exchange,
                    expected: match self.exchange {
                        Exchange::Echo | Exchange::Frames => Vec::new(),
                        Exchange::Hello => [&http::head(HELLO.len()), HELLO].concat(),
                    },
                    matched: 0,
                });
            }
            self.round_trip(&mut clients[ready..])?;
        }
        Ok(clients)
    }

    /// Sends on every client, and then blocks for every reply.
    pub(super) fn round_trip(&mut self, clients: &mut [Client]) -> io::Result<()> {
        for client in &mut *clients {
            self.send(client)?;
        }
        for client in clients {
            while !client.receive()? {}
        }
        Ok(())
    }

    /// Never waits, because the last request was answered and so has left the send buffer.
    pub(super) fn send(&mut self, client: &mut Client) -> io::Result<()> {
        client.matched = 0;
        if self.exchange == Exchange::Hello {
            return client.stream.write_all(http::REQUEST);
        }
        self.frames.clear();
        client.expected.clear();
        for _ in 0..self.exchange.requests() {
            self.last_id = self.last_id.wrapping_add(1);
            let request = request_frame(self.last_id);
            self.frames.extend(request);
            match self.exchange {
                Exchange::Frames => client.expected.extend(reply_frame(self.last_id)),
                _ => client.expected.extend(request),
            }
        }
        client.stream.write_all(&self.frames)
    }
}
