//! A body on its way out, and the means to abort it.
//!
//! hyper goes on with an upload after its request is dropped, for as long as the peer does not read
//! or the body's stream gives nothing. Each of those would keep a connection open for ever.

use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock, Weak};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::task::AtomicWaker;
use hyper::body::{Body as _, Frame, SizeHint};
use hyper::header::CONTENT_LENGTH;
use hyper_util::client::legacy::connect::{CaptureConnection, capture_connection};

use super::connection::Link;
use super::{Body, error};
use crate::compat;
use crate::error::invalid_input;

/// A whole body up to this size fits in any socket's buffer.
const NEVER_WAITS: usize = 4 << 10;

/// Lives as long as the upload is wanted. It takes the body's error, which HTTP/2 would hide behind
/// a reset.
type Wanted = OnceLock<io::Error>;

thread_local! {
    /// How an HTTP/2 upload tells [`Executor`] that the task being polled is the one that sends it.
    static SENDING: Cell<Option<Weak<Wanted>>> = const { Cell::new(None) };
}

/// Runs hyper's tasks, and ends one that sends an unwanted HTTP/2 upload. While the peer's window
/// is shut, hyper does not poll the body, so the body cannot end it with an error.
#[derive(Clone)]
pub(super) struct Executor;

impl hyper::rt::Executor<BoxFuture<'static, ()>> for Executor {
    fn execute(&self, mut task: BoxFuture<'static, ()>) {
        let mut upload: Option<Weak<Wanted>> = None;
        compat::Executor.execute(poll_fn(move |cx| {
            if upload.as_ref().is_some_and(|wanted| wanted.strong_count() == 0) {
                return Poll::Ready(());
            }
            // In case a task that panicked left it.
            SENDING.take();
            let poll = task.as_mut().poll(cx);
            upload = SENDING.take().or(upload.take());
            poll
        }));
    }
}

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
    wanted: Weak<Wanted>,
    route: Route,
    polls: u8,
}

/// The connection that the upload gets.
#[derive(Clone)]
struct Route {
    connection: CaptureConnection,
    is_http2_only: bool,
}

impl Route {
    fn is_multiplexed(&self) -> bool {
        let connected = self.connection.connection_metadata();
        self.is_http2_only || connected.as_ref().is_some_and(|it| it.is_negotiated_h2())
    }
}

/// Dropping it aborts the upload, unless that is over.
pub(super) struct Leash {
    wanted: Option<Arc<Wanted>>,
    unsent: Weak<AtomicWaker>,
    route: Route,
}

/// A chunk that counts as unsent until hyper drops it.
struct Unsent(Bytes, #[expect(dead_code)] Arc<AtomicWaker>);

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Checks a stream that is declared to be empty, which hyper would not even look at.
pub(super) async fn check_if_empty(request: &mut hyper::Request<Body>) -> io::Result<()> {
    if request.headers().get(CONTENT_LENGTH).is_some_and(|length| length == "0") {
        let body = std::mem::take(request.body_mut());
        let mut upload = Upload { body, owed: Some(0), last: None, watch: None };
        poll_fn(|cx| upload.poll_chunk(cx)).await.transpose()?;
    }
    Ok(())
}

pub(super) fn prepare(
    mut request: hyper::Request<Body>,
    is_http2_only: bool,
) -> (hyper::Request<Upload>, Option<Leash>) {
    if request.body().whole().is_some_and(|bytes| bytes.len() <= NEVER_WAITS) {
        return (request.map(|body| Upload { body, owed: None, last: None, watch: None }), None);
    }
    let owed = request.headers().get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    let (unsent, wanted) = (Arc::new(AtomicWaker::new()), Arc::new(Wanted::new()));
    let route = Route { connection: capture_connection(&mut request), is_http2_only };
    let leash = Leash {
        unsent: Arc::downgrade(&unsent),
        wanted: Some(Arc::clone(&wanted)),
        route: route.clone(),
    };
    let watch = Some(Watch { unsent, wanted: Arc::downgrade(&wanted), route, polls: 0 });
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
        let Some(watch) = &mut self.watch else { return Pin::new(&mut self.body).poll_frame(cx) };
        watch.unsent.register(cx.waker());
        if watch.wanted.strong_count() == 0 {
            return Poll::Ready(Some(Err(io::ErrorKind::ConnectionAborted.into())));
        }
        watch.polls = watch.polls.saturating_add(1);
        match watch.polls {
            // The first poll is on the connection's task. Waiting makes hyper give the upload its
            // own.
            1 if watch.route.is_multiplexed() => {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            2 if watch.route.is_multiplexed() => SENDING.set(Some(watch.wanted.clone())),
            _ => {}
        }
        let (unsent, wanted) = (Arc::clone(&watch.unsent), watch.wanted.clone());
        self.poll_chunk(cx)
            .map_ok(|chunk| Frame::data(Bytes::from_owner(Unsent(chunk, unsent))))
            .map_err(|failure| {
                wanted.upgrade().map(|wanted| wanted.set(error::flatten(&failure)));
                failure
            })
    }

    fn is_end_stream(&self) -> bool {
        self.last.is_none() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// Why an exchange failed: the error of the request's own body if it had one, or else `error`.
pub(super) fn blame(leash: Option<&Leash>, error: &(dyn std::error::Error + 'static)) -> io::Error {
    match leash.and_then(|leash| leash.wanted.as_ref()?.get()) {
        Some(cause) => io::Error::new(cause.kind(), format!("the request's body failed: {cause}")),
        None => error::flatten(error),
    }
}

impl Drop for Leash {
    fn drop(&mut self) {
        self.wanted = None;
        let Some(()) = self.unsent.upgrade().map(|sender| sender.wake()) else { return };
        if self.route.is_multiplexed() {
            return;
        }
        let connected = self.route.connection.connection_metadata();
        let Some(connected) = connected.as_ref() else { return };
        // If the body is still unsent after this, no other request can have the connection.
        connected.poison();
        if self.unsent.strong_count() > 0 {
            Link::of(connected)
                .and_then(|link| link.0.stream.upgrade())
                .inspect(|it| it.close_reset());
        }
    }
}
