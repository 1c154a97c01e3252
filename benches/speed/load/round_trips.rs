//! Requests and replies, as fast as the server can take them.

use std::io;

use super::Server;
use super::client::{Client, Exchange, Requester};
use super::epoll::Epoll;
use crate::sample::Sample;
use crate::window::{Timing, Window};

/// With one connection at a time, churn would only measure the time to wake up.
const CHURN_BATCH: usize = 16;

pub(super) fn sustain(
    server: &Server,
    exchange: Exchange,
    connections: usize,
    timing: Timing,
) -> io::Result<Sample> {
    let mut requester = Requester::new(exchange);
    let mut clients = requester.connect(server, connections)?;
    let mut window = server.window(timing)?;
    if connections == 1 {
        while window.is_open() {
            requester.round_trip(&mut clients)?;
            window.count(exchange.requests());
        }
    } else {
        multiplex(&mut requester, &mut clients, exchange, &mut window)?;
    }
    Ok(window.finish())
}

fn multiplex(
    requester: &mut Requester,
    clients: &mut [Client],
    exchange: Exchange,
    window: &mut Window,
) -> io::Result<()> {
    let mut epoll = Epoll::new()?;
    for (index, client) in clients.iter_mut().enumerate() {
        client.stream.set_nonblocking(true)?;
        epoll.watch(&client.stream, index)?;
        requester.send(client)?;
    }
    while window.is_open() {
        for index in epoll.wait()? {
            let client = &mut clients[index];
            match requester.receive(client) {
                Ok(true) => {
                    window.count(exchange.requests());
                    requester.send(client)?;
                }
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                // The rest of the reply raises another event.
                Ok(false) | Err(_) => {}
            }
        }
    }
    Ok(())
}

pub(super) fn churn(server: &Server, timing: Timing) -> io::Result<Sample> {
    let mut requester = Requester::new(Exchange::Echo);
    let mut window = server.window(timing)?;
    while window.is_open() {
        drop(requester.connect(server, CHURN_BATCH)?);
        window.count(CHURN_BATCH);
    }
    Ok(window.finish())
}
