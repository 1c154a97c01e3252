//! A byte stream driven by `poll_` calls, as other crates' traits want it.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::BufMut;

use super::ByteStream;
use super::outbox::Aftermath;
use super::receiving::Reader;
use super::turn::PROBE;
use crate::fork;
use crate::runtime::budget;
use crate::task::Task;
use crate::waiters::Place;

/// What the I/O traits of futures, tokio and hyper have in common. Each side remembers one waker.
pub trait Polled: Send + Sync + Unpin {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: impl BufMut) -> Poll<io::Result<usize>>;

    /// What it accepts goes out by itself. A flush waits for that, and gives the outcome.
    fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>>;

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    fn poll_shutdown(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>>;
}

/// Waits for the request in `slot`, if there is one, and empties it.
#[inline]
pub(crate) fn poll_request<T>(
    slot: &mut Option<Task<io::Result<T>>>,
    cx: &mut Context<'_>,
) -> Poll<io::Result<Option<T>>> {
    let Some(request) = slot else { return Poll::Ready(Ok(None)) };
    let outcome = ready!(Pin::new(request).poll(cx));
    *slot = None;
    Poll::Ready(outcome.map(Some))
}

#[derive(Debug)]
pub struct PolledStream {
    stream: ByteStream,
    reader: Option<Place>,
    /// The bytes of the last write that the kernel had no room for.
    sending: Option<Task<io::Result<()>>>,
    shutting_down: Option<Task<io::Result<()>>>,
}

impl PolledStream {
    pub(crate) fn new(stream: ByteStream) -> Self {
        Self { stream, reader: None, sending: None, shutting_down: None }
    }

    /// Writes what the kernel takes. If that is nothing, a little is queued, since libuv can
    /// wait for room only with something to write.
    #[inline]
    fn write(&mut self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        let core = &self.stream.core;
        let (mut outbox, mut after) = (core.lock_outbox(), Aftermath::default());
        outbox.admit_or_tell()?;
        let is_empty = parts.iter().all(|part| part.is_empty());
        let written = match !is_empty && outbox.is_flushed() {
            true => outbox.write_now(core.uv.fd(), parts, &mut after),
            false => Ok(0),
        };
        if is_empty || written != Ok(0) {
            core.unlock(outbox, after);
            return Ok(written?);
        }
        let mut queued = 0;
        for part in parts {
            let start = &part[..part.len().min(PROBE - queued)];
            outbox.backlog.push(start, None);
            queued += start.len();
        }
        self.sending = Some(core.finish_queued(outbox, after));
        Ok(queued)
    }
}

impl Polled for PolledStream {
    #[inline]
    fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        mut buffer: impl BufMut,
    ) -> Poll<io::Result<usize>> {
        let mut reader = Reader::new(&self.stream.core);
        reader.place = self.reader.take();
        let poll = reader.poll(cx, &mut |received, fd| received.read_into(fd, &mut buffer));
        self.reader = reader.place.take();
        poll
    }

    #[inline]
    fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_flush(cx))?;
        ready!(budget::poll_spend(cx));
        Poll::Ready(self.write(parts))
    }

    #[inline]
    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        fork::check()?;
        let outcome = ready!(poll_request(&mut self.sending, cx));
        if outcome.is_err() {
            // The bytes stay lost, so later flushes must fail too, as the handle's own do.
            self.sending = Some(self.stream.flush());
        }
        Poll::Ready(outcome.map(drop))
    }

    fn poll_shutdown(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_flush(cx))?;
        self.shutting_down.get_or_insert_with(|| self.stream.shutdown());
        poll_request(&mut self.shutting_down, cx).map_ok(drop)
    }
}

impl Drop for PolledStream {
    fn drop(&mut self) {
        // A reader leaves its place when it is dropped.
        Reader::new(&self.stream.core).place = self.reader.take();
    }
}
