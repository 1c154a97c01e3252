//! What a request sends.

use std::pin::Pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll};
use std::{fmt, io};

use bytes::Bytes;
use futures_core::Stream;
use futures_util::stream::{self, BoxStream, StreamExt};
use hyper::body::{Frame, SizeHint};

use crate::fs::File;
use crate::io::{ByteStream, IntoBytes, into_owned};

/// How much of a file is read for one chunk.
const FILE_CHUNK: usize = 256 << 10;

/// A request's body: whole, from anything that [`send`](ByteStream::send) takes, or streamed.
///
/// A streamed one is sent in chunks, unless the request has a `Content-Length`. It can be sent only
/// once, so a redirect that wants it again, such as a 307, is not followed, and is the response.
pub struct Body(pub(super) Content);

pub(super) enum Content {
    Whole(Bytes),
    /// Never locked. It only makes a body `Sync`.
    Streamed(Mutex<BoxStream<'static, io::Result<Bytes>>>),
}

impl Body {
    /// A body that is read from `chunks` as the server takes it. An error there aborts the request.
    pub fn from_stream<B: IntoBytes>(
        chunks: impl Stream<Item = io::Result<B>> + Send + 'static,
    ) -> Self {
        Self(Content::Streamed(chunks.map(|chunk| chunk.map(into_owned)).boxed().into()))
    }

    /// A body that is the rest of `file`.
    pub fn from_file(file: File) -> Self {
        Self::from_stream(stream::try_unfold(file, async |file| {
            let mut chunk = vec![0; FILE_CHUNK];
            let count = file.read(&mut chunk).await?;
            chunk.truncate(count);
            Ok((count > 0).then_some((chunk, file)))
        }))
    }

    /// A body that is all that `source` receives, such as a child's output.
    pub fn from_byte_stream(source: &ByteStream) -> Self {
        Self::from_stream(stream::try_unfold(source.clone(), async |source| {
            Ok(source.recv().await?.map(|chunk| (chunk, source)))
        }))
    }

    pub(super) fn whole(&self) -> Option<&Bytes> {
        match &self.0 {
            Content::Whole(bytes) => Some(bytes),
            Content::Streamed(_) => None,
        }
    }

    pub(super) fn try_clone(&self) -> Option<Self> {
        self.whole().cloned().map(Self::from)
    }
}

impl<B: IntoBytes> From<B> for Body {
    fn from(bytes: B) -> Self {
        Self(Content::Whole(into_owned(bytes)))
    }
}

/// The empty body.
impl Default for Body {
    fn default() -> Self {
        Bytes::new().into()
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match &mut self.0 {
            Content::Whole(bytes) if bytes.is_empty() => Poll::Ready(None),
            Content::Whole(bytes) => Poll::Ready(Some(Ok(Frame::data(std::mem::take(bytes))))),
            Content::Streamed(chunks) => {
                let chunks = chunks.get_mut().unwrap_or_else(PoisonError::into_inner);
                chunks.poll_next_unpin(cx).map_ok(Frame::data)
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.whole().is_some_and(Bytes::is_empty)
    }

    fn size_hint(&self) -> SizeHint {
        self.whole().map(|bytes| SizeHint::with_exact(bytes.len() as u64)).unwrap_or_default()
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").field("length", &self.whole().map(Bytes::len)).finish()
    }
}
