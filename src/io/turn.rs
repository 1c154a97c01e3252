//! `write_all`: writing straight from the caller's buffer, in turn with the stream's other writes.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use bytes::Bytes;

use super::direct;
use super::fault::Fault;
use super::outbox::{Aftermath, Outbox, Turn, Writer};
use super::stream::Core;
use crate::atomic::MutexGuard;
use crate::runtime::budget;
use crate::{fork, waiters};

/// libuv cannot wait for room without something to write, and cannot borrow the caller's buffer,
/// so it is given a copy of this much.
pub(super) const PROBE: usize = 16 << 10;

/// A `write_all`'s place in the queue. Dropping it midway breaks the stream.
pub(super) struct Ticket<'a> {
    core: &'a Arc<Core>,
    /// `None` until it has to wait.
    id: Option<u64>,
    pub(super) is_midway: bool,
}

pub(super) async fn write_all(core: &Arc<Core>, mut data: &[u8]) -> io::Result<()> {
    fork::check()?;
    poll_fn(|cx| budget::poll_spend(cx)).await;
    let mut ticket = Ticket { core, id: None, is_midway: false };
    loop {
        data = &data[poll_fn(|cx| ticket.poll_write(cx, data)).await?..];
        if !data.is_empty() {
            let probe;
            (probe, data) = data.split_at(data.len().min(PROBE));
            // Boxed, so that the rare wait does not enlarge every task that writes.
            Box::pin(write_probe(core, probe)).await?;
        }
        if data.is_empty() {
            ticket.is_midway = false;
            return Ok(());
        }
    }
}

async fn write_probe(core: &Arc<Core>, probe: &[u8]) -> Result<(), Fault> {
    let write = core.write_when_possible(Bytes::copy_from_slice(probe));
    crate::select! {
        biased;
        written = write => written.map_err(|code| core.fail(Fault::Code(code))),
        // Nothing interrupts a write on the pool.
        fault = waiters::until(&core.outbox, direct::failure) => Err(fault),
    }
}

/// Waits for a turn in which the caller writes to the descriptor by its own means.
pub(super) async fn take(core: &Arc<Core>) -> io::Result<Ticket<'_>> {
    fork::check()?;
    poll_fn(|cx| budget::poll_spend(cx)).await;
    let mut ticket = Ticket { core, id: None, is_midway: false };
    {
        let mut outbox = core.lock_outbox();
        outbox.admit()?;
        ticket.join(&mut outbox);
        outbox.begin_congestion(core.uv.fd());
        core.pump(outbox, Aftermath::default());
    }
    poll_fn(|cx| ticket.poll_turn(cx, core.lock_outbox()).map_ok(drop)).await?;
    Ok(ticket)
}

impl Ticket<'_> {
    /// Waits for the turn, and writes what the kernel takes. It keeps the turn if that is not all.
    fn poll_write(&mut self, cx: &Context<'_>, data: &[u8]) -> Poll<Result<usize, Fault>> {
        fork::assert_parent();
        let (core, fd) = (self.core, self.core.uv.fd());
        let (mut outbox, mut after) = (core.lock_outbox(), Aftermath::default());
        if self.id.is_none() {
            outbox.admit()?;
            if data.is_empty() {
                return Poll::Ready(Ok(0));
            }
            if !outbox.is_flushed() {
                self.join(&mut outbox);
                // Fed bytes before it would otherwise wait for the end of the turn.
                core.pump(outbox, after);
                (outbox, after) = (core.lock_outbox(), Aftermath::default());
            }
        }
        let mut outbox = ready!(self.poll_turn(cx, outbox))?;
        let written = outbox.write_now(fd, &[IoSlice::new(data)], &mut after);
        if written.is_ok_and(|count| count < data.len()) {
            if self.id.is_none() {
                self.join(&mut outbox);
                outbox.writer = Writer::FirstTurn;
            }
            self.is_midway = true;
            outbox.begin_congestion(fd);
        }
        core.unlock(outbox, after);
        Poll::Ready(written)
    }

    fn poll_turn<'a>(
        &self,
        cx: &Context<'_>,
        mut outbox: MutexGuard<'a, Outbox>,
    ) -> Poll<Result<MutexGuard<'a, Outbox>, Fault>> {
        if let Some(id) = self.id {
            let index = find(&outbox, id).ok_or(outbox.hole.unwrap_or(Fault::Closed))?;
            if index > 0 || outbox.writer != Writer::FirstTurn {
                // From here on bytes can queue behind a future that may not be polled for long.
                outbox.begin_congestion(self.core.uv.fd());
                let _replaced = outbox.turns[index].waker.replace(cx.waker().clone());
                drop(outbox);
                return Poll::Pending;
            }
        }
        Poll::Ready(Ok(outbox))
    }

    fn join(&mut self, outbox: &mut Outbox) {
        // Drawn under the outbox's lock, so that each stream's turns are in the order of their ids.
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, position) = (NEXT_ID.fetch_add(1, Relaxed), outbox.backlog.accepted);
        outbox.turns.push_back(Turn { id, position, waker: None });
        self.id = Some(id);
    }
}

impl Drop for Ticket<'_> {
    #[inline]
    fn drop(&mut self) {
        let Some(id) = self.id.filter(|_| !fork::is_child()) else { return };
        if self.is_midway {
            self.core.fail(Fault::Abandoned);
            return;
        }
        let _turn;
        let mut outbox = self.core.lock_outbox();
        let Some(index) = find(&outbox, id) else { return };
        _turn = outbox.turns.remove(index);
        if index == 0 && outbox.writer == Writer::FirstTurn {
            outbox.writer = Writer::Anyone;
        }
        self.core.pump(outbox, Aftermath::default());
    }
}

/// Where the turn `id` is in the queue, unless the stream has failed.
fn find(outbox: &Outbox, id: u64) -> Option<usize> {
    outbox.turns.binary_search_by_key(&id, |turn| turn.id).ok()
}
