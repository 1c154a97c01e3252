//! [`ByteStream`]'s writing methods.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::slice;
use std::sync::MutexGuard;
use std::task::{Context, Poll, ready};

use bytes::Bytes;

use super::backlog::SMALL;
use super::into_bytes::into_owned;
use super::outbox::{Aftermath, HIGH_WATER, Outbox};
use super::sending::Message;
use super::{ByteStream, IntoBytes, turn};
use crate::fork;
use crate::runtime::budget;
use crate::task::Task;
use crate::waiters::{self, Watch};

/// Writing.
///
/// Writes go out whole and in call order, from however many tasks. Once one has failed, so does
/// every later one, and the peer sees a reset instead of a clean end. A failure that nobody awaited
/// also fails the next read.
impl ByteStream {
    /// Starts sending `data`. The task ends once all of it is in the kernel.
    ///
    /// Dropping the task, or the stream, does not stop the send. A loop that does not await its
    /// sends should use [`feed`](Self::feed), which waits for a slow peer.
    ///
    /// # Errors
    ///
    /// If the connection has failed, or the stream was shut down or closed. `ENOBUFS` if the sends
    /// queued behind the one in progress already retain [64 MiB](crate::Config::send_queue_limit).
    #[inline]
    pub fn send(&self, data: impl IntoBytes) -> Task<io::Result<()>> {
        as_message(data, |message| self.core.send(message))
    }

    /// Like [`send`](Self::send) for several pieces, which go out together, with nothing between.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub fn send_all<B: IntoBytes>(
        &self,
        pieces: impl IntoIterator<Item = B>,
    ) -> Task<io::Result<()>> {
        let pieces: Vec<Bytes> = pieces.into_iter().map(into_owned).collect();
        let parts: Vec<_> = pieces.iter().map(|piece| IoSlice::new(piece)).collect();
        self.core.send(Message { parts: &parts, owners: &pieces, may_be_slices: B::MAY_BE_A_SLICE })
    }

    /// Sends all of `data` or none of it, without waiting. It is for messages that a slow peer may
    /// miss. A later failure shows in the stream's next operation.
    ///
    /// # Errors
    ///
    /// [`WouldBlock`](io::ErrorKind::WouldBlock) if 64 KiB are queued already, which does the
    /// stream no harm; see [`writable`](Self::writable). Otherwise as [`send`](Self::send).
    pub fn try_send(&self, data: impl IntoBytes) -> io::Result<()> {
        fork::check()?;
        as_message(data, |message| {
            let outbox = self.outbox_with_room()?.ok_or(io::ErrorKind::WouldBlock)?;
            self.send_unawaited(outbox, message)
        })
    }

    /// Queues a copy of `data`, to go out together with whatever else is fed before this thread has
    /// run its ready tasks. No flush is needed.
    ///
    /// It waits only while 64 KiB are queued. This is the fast way to write many small replies.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send). A failure of these bytes shows in the stream's next operation.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped before it completes, none of `data` is sent.
    #[inline]
    pub fn feed<'a>(
        &'a self,
        data: &'a (impl AsRef<[u8]> + ?Sized),
    ) -> impl Future<Output = io::Result<()>> + Send + 'a {
        let data = data.as_ref();
        let mut room = Watch::new(&self.core.outbox);
        poll_fn(move |cx| {
            fork::check()?;
            if !budget::spend_little() {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            if data.len() < SMALL && self.core.gather.try_add(data) {
                return Poll::Ready(Ok(()));
            }
            self.poll_feed(cx, &mut room, data)
        })
    }

    fn poll_feed(
        &self,
        cx: &Context<'_>,
        room: &mut Watch<'_, Outbox>,
        data: &[u8],
    ) -> Poll<io::Result<()>> {
        loop {
            let Some(outbox) = self.outbox_with_room()? else {
                ready!(room.poll(cx, Outbox::room))?;
                continue;
            };
            if data.len() < SMALL && outbox.backlog.len() + data.len() < HIGH_WATER {
                self.core.begin_run(outbox, data);
                return Poll::Ready(Ok(()));
            }
            budget::spend();
            return Poll::Ready(as_message(data, |message| self.send_unawaited(outbox, message)));
        }
    }

    /// The locked outbox, unless its queue is full.
    #[inline]
    fn outbox_with_room(&self) -> io::Result<Option<MutexGuard<'_, Outbox>>> {
        let mut outbox = self.core.lock_outbox();
        outbox.admit_or_tell()?;
        Ok(outbox.has_room().then_some(outbox))
    }

    fn send_unawaited(
        &self,
        mut outbox: MutexGuard<'_, Outbox>,
        message: Message<'_>,
    ) -> io::Result<()> {
        let mut after = Aftermath::default();
        let queued = self.core.queue(&mut outbox, message, &mut after);
        self.core.pump(outbox, after);
        Ok(queued?)
    }

    /// Writes all of `data` without copying it, and ends once it is in the kernel.
    ///
    /// # Errors
    ///
    /// If the connection has failed, or the stream was shut down or closed.
    ///
    /// # Cancel safety
    ///
    /// Not safe to drop midway: the rest of `data` is gone, so every later write fails, and the
    /// peer sees a reset. Dropped before its turn, it sends nothing. [`send`](Self::send) has no
    /// such risk.
    pub async fn write_all(&self, data: &(impl AsRef<[u8]> + ?Sized)) -> io::Result<()> {
        turn::write_all(&self.core, data.as_ref()).await
    }

    /// Waits until less than 64 KiB are queued, so that [`try_send`](Self::try_send) and
    /// [`feed`](Self::feed) go through.
    ///
    /// # Errors
    ///
    /// If the connection has failed, or the stream was shut down or closed.
    ///
    /// # Cancel safety
    ///
    /// It has no effect to lose.
    pub async fn writable(&self) -> io::Result<()> {
        fork::check()?;
        // The `try_send` that follows cannot yield.
        poll_fn(|cx| budget::poll_spend(cx)).await;
        Ok(waiters::until(&self.core.outbox, Outbox::room).await?)
    }

    /// How many bytes have been sent or fed, and are not yet in the kernel.
    pub fn queued_bytes(&self) -> usize {
        if fork::is_child() { 0 } else { self.core.lock_outbox().backlog.len() }
    }

    /// Sends what was fed now. The task ends once everything sent or fed so far is in the kernel.
    /// Dropping it stops nothing.
    ///
    /// # Errors
    ///
    /// If any of that has failed.
    pub fn flush(&self) -> Task<io::Result<()>> {
        self.core.flush()
    }
}

#[inline]
fn as_message<B: IntoBytes, R>(data: B, send: impl FnOnce(Message<'_>) -> R) -> R {
    data.show(|data, owner| {
        let owners = owner.map_or(&[][..], slice::from_ref);
        send(Message { parts: &[IoSlice::new(data)], owners, may_be_slices: B::MAY_BE_A_SLICE })
    })
}
