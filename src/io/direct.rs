//! What goes past a stream's queue and buffer: descriptors that travel with its bytes, and
//! `sendfile`.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use super::fault::Fault;
use super::inbox::Stall;
use super::outbox::Outbox;
use super::turn::{self, Ticket};
use super::{ByteStream, Poll, sharing};
use crate::combine::race;
use crate::error::{coded, invalid_input};
use crate::sys::medium::Medium;
use crate::sys::{socket, unix};
use crate::time::sleep;
use crate::waiters;

/// How many bytes a wait for a handle buffers.
const MOST_BEFORE_HANDLE: usize = 1 << 20;

/// The sole right to write to a stream's descriptor. Dropping it midway breaks the stream.
pub(crate) struct Floor<'a> {
    stream: &'a ByteStream,
    ticket: Ticket<'a>,
    room: Option<Poll>,
    /// How much was out at the last wait for room.
    waited_at: Option<u64>,
}

impl<'a> Floor<'a> {
    pub(crate) fn fd(&self) -> BorrowedFd<'a> {
        self.stream.core.uv.fd()
    }

    pub(crate) fn medium(&self) -> Medium {
        self.stream.core.medium()
    }

    /// Says whether part of a message is out, or may be.
    pub(crate) fn set_midway(&mut self, is_midway: bool) {
        self.ticket.is_midway = is_midway;
    }

    /// Passes on the outcome of a write. The kernel reports a broken connection only once, so the
    /// stream must hear of that.
    pub(crate) fn check<T>(&self, outcome: io::Result<T>) -> io::Result<T> {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, TimedOut};

        let core = &self.stream.core;
        core.lock_outbox().count_attempt();
        match outcome {
            Err(error) if matches!(error.kind(), BrokenPipe | ConnectionReset | TimedOut) => {
                Err(core.fail(Fault::from(&error)).into())
            }
            outcome => failure(&mut core.lock_outbox()).map_or(outcome, |fault| Err(fault.into())),
        }
    }

    /// For a message of which `sent` bytes are out.
    pub(crate) async fn wait_for_room(&mut self, sent: u64) -> io::Result<()> {
        if self.medium() == Medium::File {
            return Ok(());
        }
        // A kernel that is short of buffers says that there is room, and takes nothing.
        if self.waited_at.replace(sent) == Some(sent) {
            sleep(Duration::from_millis(1)).await;
        }
        let room = self.room.take().map_or_else(|| self.check(Poll::new(self.fd())), Ok)?;
        let failed = async { Err(waiters::until(&self.stream.core.outbox, failure).await.into()) };
        let outcome = race(room.writable(), failed).await;
        self.room = Some(room);
        self.check(outcome)
    }
}

pub(super) fn failure(outbox: &mut Outbox) -> Option<Fault> {
    outbox.hole.filter(|_| outbox.is_dead)
}

impl ByteStream {
    /// Waits until all earlier writes are out.
    pub(crate) async fn take_floor(&self) -> io::Result<Floor<'_>> {
        Ok(Floor {
            stream: self,
            ticket: turn::take(&self.core).await?,
            room: None,
            waited_at: None,
        })
    }

    pub(crate) async fn send_descriptor(
        &self,
        data: &[u8],
        handle: BorrowedFd<'_>,
    ) -> io::Result<()> {
        if data.is_empty() {
            return Err(invalid_input("a handle must travel with at least one byte"));
        }
        let handle = sharing::pass_on(handle)?;
        let mut floor = self.take_floor().await?;
        let mut sent = 0;
        loop {
            sent += floor.check(match sent {
                0 => unix::send_with(floor.fd(), data, handle.as_fd()),
                _ => socket::send(floor.fd(), &[IoSlice::new(&data[sent..])]),
            })?;
            floor.set_midway((1..data.len()).contains(&sent));
            if sent == data.len() {
                return Ok(());
            }
            floor.wait_for_room(sent as u64).await?;
        }
    }

    pub(crate) fn recv_descriptor(&self) -> impl Future<Output = io::Result<Option<OwnedFd>>> {
        self.core.receive(|received, fd| {
            loop {
                if let Some(handle) = received.arrivals.pop() {
                    return Ok(Some(handle));
                }
                if received.buffer.len() >= MOST_BEFORE_HANDLE {
                    let message = "1 MiB has come without a handle, and must be read first";
                    return Err(Stall::Failed(coded(
                        io::ErrorKind::InvalidData,
                        -libc::EMSGSIZE,
                        message,
                    )));
                }
                if received.fill(fd)? == 0 {
                    return Ok(None);
                }
            }
        })
    }
}
