//! A response, and reading its body.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, Instant};
use std::{fmt, io};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use futures_core::Stream;
use hyper::body::{Body, Frame, SizeHint};
use hyper::http::response::Parts;
use hyper::{HeaderMap, StatusCode, Uri, Version, header};
use mime::Mime;
use tower_http::follow_redirect::RequestUri;

use super::attempt::Download;
use super::client::Limits;
use super::{error, upload};
use crate::error::coded;
use crate::fork;
use crate::runtime::budget;
use crate::task::{Task, spawn};
use crate::time::{Sleep, sleep, sleep_until};

/// Past the deadline, at most this many chunks that have already come are still given out.
const LATE_CHUNKS: u8 = 64;

/// How long a late reader waits for those. Over HTTP/1.1 the connection's task hands them over one
/// at a time.
const GRACE: Duration = Duration::from_millis(250);

/// A body up to this size is collected on the caller's thread, if it is there.
const SMALL: u64 = 16 << 10;

/// The most room that is made for a body before it has come.
const MOST_ON_TRUST: u64 = 64 << 20;

/// A response's head, and its body, which comes as it is read. Dropping it aborts the request.
///
/// It is also a `Stream` of the body's [chunks](Self::chunk), which ends after an error, and a body
/// that a hyper server can send on. Trailers are skipped, and a `Content-Encoding` is not undone;
/// none is asked for by default.
pub struct Response {
    head: Parts,
    url: Uri,
    /// After a failure, the error that later reads repeat.
    download: io::Result<Download>,
    deadline: Sleep,
    late_chunks: u8,
    limits: Limits,
}

impl Response {
    pub(super) fn new(
        response: hyper::Response<Download>,
        deadline: Instant,
        limits: Limits,
    ) -> Self {
        let (mut head, download) = response.into_parts();
        let url = head.extensions.remove().map(|RequestUri(url)| url).unwrap_or_default();
        let deadline = sleep_until(deadline);
        Self { head, url, download: Ok(download), deadline, late_chunks: 0, limits }
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.head.status
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    /// The first header called `name`, in any letter case, if it is there and is UTF-8.
    pub fn header(&self, name: impl AsRef<str>) -> Option<&str> {
        str::from_utf8(self.head.headers.get(name.as_ref())?.as_bytes()).ok()
    }

    /// The version of HTTP that was spoken.
    pub fn version(&self) -> Version {
        self.head.version
    }

    /// The URL that answered, after any redirects.
    pub fn url(&self) -> String {
        self.url.to_string()
    }

    /// Gives the response back, unless it reports an error.
    ///
    /// # Errors
    ///
    /// If the status is 400 or more. The message names it and the URL.
    pub fn error_for_status(self) -> io::Result<Self> {
        if self.status().as_u16() < 400 {
            return Ok(self);
        }
        let url = error::without_query(&self.url);
        Err(io::Error::other(format!("{url} answered {}", self.status())))
    }

    /// Waits for the next piece of the body, or gives `None` at its end.
    ///
    /// A small body that came in time can be read late: a reader that finds a piece waiting after
    /// the deadline gets up to 64 pieces, within 250 ms.
    ///
    /// # Errors
    ///
    /// [`UnexpectedEof`](io::ErrorKind::UnexpectedEof), or the connection's error, if the body is
    /// cut short. [`TimedOut`](io::ErrorKind::TimedOut) if the request's time runs out before all
    /// of it has come. Later calls fail too.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes.
    pub async fn chunk(&mut self) -> io::Result<Option<Bytes>> {
        poll_fn(|cx| self.poll_chunk(cx)).await
    }

    /// Starts collecting the rest of the body. Dropping the task aborts the request.
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) as soon as it is known to be over the
    /// [limit](super::ClientBuilder::max_body). Otherwise as [`chunk`](Self::chunk).
    pub fn bytes(self) -> Task<io::Result<Bytes>> {
        self.collect(|_, bytes| Ok(bytes.into()))
    }

    /// Like [`bytes`](Self::bytes), and decodes them: by their byte-order mark, or else the
    /// `charset` of the `Content-Type`, or else as UTF-8.
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) if the charset is unknown or the body is not
    /// valid in it. Otherwise as [`bytes`](Self::bytes).
    pub fn text(self) -> Task<io::Result<String>> {
        self.collect(Self::decode)
    }

    fn decode(&self, bytes: Vec<u8>) -> io::Result<String> {
        let bad = |why| error::of_body(io::Error::new(io::ErrorKind::InvalidData, why), &self.url);
        // HTTP allows space before a semicolon, and the parser does not.
        let parts = self.header(header::CONTENT_TYPE).unwrap_or_default().split(';');
        let media = parts.map(str::trim).collect::<Vec<_>>().join(";").parse::<Mime>().ok();
        let encoding = match media.as_ref().and_then(|media| media.get_param(mime::CHARSET)) {
            None => UTF_8,
            Some(label) => Encoding::for_label(label.as_str().as_bytes())
                .ok_or_else(|| bad(format!("its charset {:?} is unknown", label.as_str())))?,
        };
        match encoding.decode(&bytes) {
            (text, _, false) => Ok(text.into_owned()),
            (_, used, true) => Err(bad(format!("it is not valid {}", used.name()))),
        }
    }

    fn collect<T: Send + 'static>(
        mut self,
        finish: fn(&Self, Vec<u8>) -> io::Result<T>,
    ) -> Task<io::Result<T>> {
        if let Err(error) = fork::check() {
            return Task::ready(Err(error));
        }
        let mut collected = Vec::new();
        let is_small = self.remaining().is_some_and(|length| length <= SMALL);
        let mut poll = move |cx: &mut Context<'_>| loop {
            let length = self.remaining().unwrap_or(0).saturating_add(collected.len() as u64);
            if length > self.limits.max_body as u64 {
                return Poll::Ready(Err(self.too_long()));
            }
            collected.reserve((length.min(MOST_ON_TRUST) as usize).saturating_sub(collected.len()));
            match ready!(self.poll_chunk(cx))? {
                Some(chunk) => collected.extend_from_slice(&chunk),
                None => return Poll::Ready(finish(&self, std::mem::take(&mut collected))),
            }
        };
        // A small body has usually come with the head, and needs no task.
        if is_small && let Poll::Ready(outcome) = poll(&mut Context::from_waker(Waker::noop())) {
            return Task::done_at_once(outcome);
        }
        spawn(poll_fn(poll)).cancel_on_drop()
    }

    fn remaining(&self) -> Option<u64> {
        self.download.as_ref().ok()?.body.size_hint().exact()
    }

    fn too_long(&self) -> io::Error {
        let message = format!("it is longer than the limit of {} bytes", self.limits.max_body);
        error::of_body(coded(io::ErrorKind::InvalidData, -libc::EMSGSIZE, message), &self.url)
    }

    fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<Bytes>>> {
        fork::check()?;
        ready!(budget::poll_spend(cx));
        let download = self.download.as_mut().map_err(|error| error::flatten(error))?;
        let failure = loop {
            match Pin::new(&mut download.body).poll_frame(cx) {
                Poll::Ready(None) => {
                    download.origin = None;
                    return Poll::Ready(Ok(None));
                }
                Poll::Ready(Some(Ok(frame))) => {
                    if self.late_chunks > 0 {
                        self.late_chunks += 1;
                    } else if Instant::now() >= self.deadline.deadline() {
                        (self.late_chunks, self.deadline) = (1, sleep(GRACE));
                    }
                    match frame.into_data() {
                        _ if self.late_chunks > LATE_CHUNKS => {}
                        Ok(chunk) if !chunk.is_empty() => return Poll::Ready(Ok(Some(chunk))),
                        _ => continue,
                    }
                }
                Poll::Ready(Some(Err(error))) => {
                    break upload::blame(download.leash.as_ref(), &error);
                }
                Poll::Pending => ready!(self.deadline.poll_deadline(cx)),
            }
            break error::out_of_time(self.limits.timeout);
        };
        let failure = error::of_body(failure, &self.url);
        self.download = Err(error::flatten(&failure));
        Poll::Ready(Err(failure))
    }
}

impl Stream for Response {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.download.is_err() {
            return Poll::Ready(None);
        }
        self.poll_chunk(cx).map(Result::transpose)
    }
}

impl Body for Response {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.get_mut().poll_chunk(cx).map(Result::transpose).map_ok(Frame::data)
    }

    fn size_hint(&self) -> SizeHint {
        self.remaining().map(SizeHint::with_exact).unwrap_or_default()
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response")
            .field("url", &error::without_query(&self.url))
            .field("status", &self.status())
            .field("headers", self.headers())
            .finish_non_exhaustive()
    }
}
