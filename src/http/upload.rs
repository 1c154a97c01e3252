//! A body on its way out, and the means to abort it.
//!
//! hyper goes on with an upload after its request is dropped, for as long as the peer does not read or the
//! body's stream gives nothing. Each of those would keep a connection open for ever.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::task::AtomicWaker;
use hyper::body::{Body as _, Frame, SizeHint};
use hyper::header::CONTENT_LENGTH;
use hyper_util::client::legacy::connect::{CaptureConnection, capture_connection};

use super::Body;
use super::connection::Link;
use crate::error::invalid_input;

/// A whole body up to this size fits in any socket's buffer.
const NEVER_WAITS: usize = 4 << 10;

pub(super) struct Upload {
    body: Body,
    /// How much of a declared length is still to come. hyper would cut a longer stream short.
    owed: Option<u64>,
    /// The chunk that completes that length, until the stream is known to end there.
    last: Option<Bytes>,
    watch: Option<Watch>,
}

struct Watch {
    /// Lives as long as hyper has something of the body to write.
    unsent: Arc<AtomicWaker>,
    wanted: Weak<()>,
}

/// Dropping it aborts the upload, unless that is over.
pub(super) struct Leash {
    wanted: Option<Arc<()>>,
    unsent: Weak<AtomicWaker>,
    connection: CaptureConnection,
    is_multiplexed: bool,
}

/// A chunk that counts as unsent until hyper drops it.
struct Unsent(Bytes, #[expect(dead_code)] Arc<AtomicWaker>);

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub(super) fn prepare(
    mut request: hyper::Request<Body>,
    is_multiplexed: bool,
) -> (hyper::Request<Upload>, Option<Leash>) {
    if request.body().whole().is_some_and(|bytes| bytes.len() <= NEVER_WAITS) {
        return (request.map(|body| Upload { body, owed: None, last: None, watch: None }), None);
    }
    let owed = request.headers().get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    let (unsent, wanted) = (Arc::new(AtomicWaker::new()), Arc::new(()));
    let leash = Leash {
        unsent: Arc::downgrade(&unsent),
        wanted: Some(Arc::clone(&wanted)),
        connection: capture_connection(&mut request),
        is_multiplexed,
    };
    let watch = Some(Watch { unsent, wanted: Arc::downgrade(&wanted) });
    (request.map(|body| Upload { body, owed, last: None, watch }), Some(leash))
}

impl Upload {
    fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Option<io::Result<Bytes>>> {
        loop {
            let frame = ready!(Pin::new(&mut self.body).poll_frame(cx)?);
            let chunk = frame.and_then(|frame| frame.into_data().ok());
            let Some(owed) = self.owed else { return Poll::Ready(chunk.map(Ok)) };
            let mismatch = |how| {
                Poll::Ready(Some(Err(invalid_input(format!(
                    "the body is {how} its Content-Length"
                )))))
            };
            let Some(chunk) = chunk else {
                self.body = Body::default();
                return if owed > 0 {
                    mismatch("shorter than")
                } else {
                    Poll::Ready(self.last.take().map(Ok))
                };
            };
            self.owed = owed.checked_sub(chunk.len() as u64);
            match self.owed {
                None => return mismatch("longer than"),
                Some(0) => _ = self.last.get_or_insert(chunk),
                Some(_) => return Poll::Ready(Some(Ok(chunk))),
            }
        }
    }
}

impl hyper::body::Body for Upload {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let Some(watch) = &self.watch else { return Pin::new(&mut self.body).poll_frame(cx) };
        watch.unsent.register(cx.waker());
        if watch.wanted.strong_count() == 0 {
            return Poll::Ready(Some(Err(io::ErrorKind::ConnectionAborted.into())));
        }
        let unsent = Arc::clone(&watch.unsent);
        self.poll_chunk(cx).map_ok(|chunk| Frame::data(Bytes::from_owner(Unsent(chunk, unsent))))
    }

    fn is_end_stream(&self) -> bool {
        self.last.is_none() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Leash {
    fn drop(&mut self) {
        self.wanted = None;
        let Some(()) = self.unsent.upgrade().map(|sender| sender.wake()) else { return };
        let connected = self.connection.connection_metadata();
        let Some(connected) = connected.as_ref() else { return };
        if self.is_multiplexed || connected.is_negotiated_h2() {
            return;
        }
        // If the body is still unsent after this, no other request can have the connection.
        connected.poison();
        if self.unsent.strong_count() > 0 {
            Link::of(connected)
                .and_then(|link| link.0.stream.upgrade())
                .inspect(|it| it.close_reset());
        }
    }
}
