//! Connections that send requests and check the replies, at one system call for each.

use std::io::{self, Write};

use socket2::Socket;

use super::{Server, http, read_some, verify};
use crate::contenders::not_a_contender;
use crate::service::{
    HELLO, REQUEST_LEN, Service, pattern, reply_frame, reply_line, request_frame, request_line,
};

const PIPELINED: usize = 16;
/// Few enough to fit any listener's backlog.
const CONNECT_BATCH: usize = 64;
/// More than any reply, so that surplus bytes are noticed.
const READ_BUFFER_LEN: usize = 32 * 1024;

/// What one round trip carries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Exchange {
    /// 64 bytes each way.
    Echo,
    /// This many bytes each way. They must fit a send buffer.
    EchoOf(usize),
    /// 16 lines of 64 bytes in one write, and a line of 9 bytes in reply to each.
    Lines,
    /// 16 request frames of 64 bytes in one write, and a reply of 8 bytes to each.
    Frames,
    /// An HTTP request, and a page of five bytes.
    Hello,
}

impl Exchange {
    pub(super) fn requests(self) -> usize {
        match self {
            Self::Echo | Self::EchoOf(_) | Self::Hello => 1,
            Self::Frames | Self::Lines => PIPELINED,
        }
    }

    pub(super) fn service(self) -> io::Result<Service> {
        match self {
            Self::Echo => Ok(Service::Echo { message_len: REQUEST_LEN }),
            Self::EchoOf(message_len) => Ok(Service::Echo { message_len }),
            Self::Frames => Ok(Service::Frames),
            Self::Lines => Ok(Service::Lines),
            Self::Hello => Err(not_a_contender()),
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
    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<bool> {
        let bytes = read_some(&self.stream, buffer)?;
        let due = &self.expected[self.matched..];
        verify(match self.exchange {
            Exchange::Hello => http::starts_with(due, bytes),
            _ => due.starts_with(bytes),
        })?;
        self.matched += bytes.len();
        Ok(self.matched == self.expected.len())
    }
}

/// Gives each request an id of its own, so that a stale or misdirected reply is noticed.
pub(super) struct Requester {
    exchange: Exchange,
    last_id: u32,
    request: Vec<u8>,
    buffer: Vec<u8>,
}

impl Requester {
    pub(super) fn new(exchange: Exchange) -> Self {
        let request = match exchange {
            Exchange::EchoOf(len) => pattern(len),
            _ => Vec::new(),
        };
        Self { exchange, last_id: 0, request, buffer: vec![0; READ_BUFFER_LEN] }
    }

    /// Reads once, and tells whether the reply is now whole.
    pub(super) fn receive(&mut self, client: &mut Client) -> io::Result<bool> {
        client.receive(&mut self.buffer)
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
                        Exchange::Hello => [&http::head(HELLO.len()), HELLO].concat(),
                        _ => Vec::new(),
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
            while !self.receive(client)? {}
        }
        Ok(())
    }

    /// Never waits, because the last request was answered and so has left the send buffer.
    pub(super) fn send(&mut self, client: &mut Client) -> io::Result<()> {
        client.matched = 0;
        if self.exchange == Exchange::Hello {
            return client.stream.write_all(http::REQUEST);
        }
        client.expected.clear();
        if let Exchange::EchoOf(len) = self.exchange {
            let id = self.next_id().to_le_bytes();
            let stamped = len.min(id.len());
            self.request[..stamped].copy_from_slice(&id[..stamped]);
            client.expected.extend(&self.request);
            return client.stream.write_all(&self.request);
        }
        self.request.clear();
        for _ in 0..self.exchange.requests() {
            let id = self.next_id();
            let request = match self.exchange {
                Exchange::Lines => request_line(id),
                _ => request_frame(id),
            };
            self.request.extend(request);
            match self.exchange {
                Exchange::Frames => client.expected.extend(reply_frame(id)),
                Exchange::Lines => client.expected.extend(reply_line(&request)?),
                _ => client.expected.extend(request),
            }
        }
        client.stream.write_all(&self.request)
    }

    fn next_id(&mut self) -> u32 {
        self.last_id = self.last_id.wrapping_add(1);
        self.last_id
    }
}
