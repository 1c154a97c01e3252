//! Echoes on a fixed schedule, which a slow server cannot hold back.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use super::client::{Exchange, Requester};
use super::epoll::Epoll;
use super::{Server, read_some, verify};
use crate::os;
use crate::sample::Sample;
use crate::service::{REQUEST_LEN, request_frame};
use crate::window::{Meter, Timing};

const CONNECTIONS: usize = 64;
const INTERVAL: Duration = Duration::from_micros(1_000_000 / 20_000);

/// The reading is a quantile of the time from when a request was due until its reply, in
/// microseconds. Requests go to the connections in turn, so an id tells both where and when.
pub(super) fn latency(server: &Server, quantile: f64, timing: Timing) -> io::Result<Sample> {
    os::remove_timer_slack()?;
    let mut clients = Requester::new(Exchange::Echo).connect(server, CONNECTIONS)?;
    let mut epoll = Epoll::new()?;
    for (index, client) in clients.iter().enumerate() {
        client.stream.set_nonblocking(true)?;
        epoll.watch(&client.stream, index)?;
    }
    let requests_in = |duration: Duration| duration.div_duration_f64(INTERVAL) as usize;
    let unmeasured = requests_in(timing.warm_up);
    let total = unmeasured + requests_in(timing.measured).max(1);
    let mut latencies = vec![Duration::ZERO; total];
    let mut received = [0; CONNECTIONS];
    // Room for all that a connection is ever owed, so that one read drains it.
    let mut buffer = vec![0; (total / CONNECTIONS + 2) * REQUEST_LEN];
    let (mut sent, mut answered) = (0, 0);

    let meter = Meter::of_server(server.pid)?;
    let started = Instant::now();
    let due = |id: usize| started + INTERVAL * id as u32;
    while answered < total {
        while sent < total && due(sent) <= Instant::now() {
            clients[sent % CONNECTIONS].stream.write_all(&request_frame(sent as u32))?;
            sent += 1;
        }
        let until_next = due(sent).saturating_duration_since(Instant::now());
        if sent < total && !epoll.has_input_within(until_next)? {
            continue;
        }
        for index in epoll.wait()? {
            let mut bytes = match read_some(&clients[index].stream, &mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
                bytes => bytes?,
            };
            let arrived = Instant::now();
            while !bytes.is_empty() {
                let id = received[index] / REQUEST_LEN * CONNECTIONS + index;
                let owed = &request_frame(id as u32)[received[index] % REQUEST_LEN..];
                let (part, rest) = bytes.split_at(owed.len().min(bytes.len()));
                verify(id < sent && owed.starts_with(part))?;
                if part.len() == owed.len() {
                    latencies[id] = arrived - due(id);
                    answered += 1;
                }
                received[index] += part.len();
                bytes = rest;
            }
        }
    }
    let mut sample = meter.sample(total as f64, 0.0);
    let measured = &mut latencies[unmeasured..];
    let rank = ((measured.len() - 1) as f64 * quantile).round() as usize;
    sample.reading = measured.select_nth_unstable(rank).1.as_secs_f64() * 1e6;
    Ok(sample)
}
