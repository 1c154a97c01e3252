//! tokio's traits.

use std::io::{self, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncSeek, AsyncWrite, ReadBuf};

use super::{Compat, Handle, write_methods};
use crate::fs::File;
use crate::io::Polled;

impl<T: Handle> AsyncRead for Compat<T> {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.get_mut().polled.poll_read(cx, buffer).map_ok(drop)
    }
}

impl<T: Handle> AsyncWrite for Compat<T> {
    write_methods!(poll_shutdown);

    fn is_write_vectored(&self) -> bool {
        true
    }
}

impl AsyncSeek for Compat<File> {
    fn start_seek(self: Pin<&mut Self>, to: SeekFrom) -> io::Result<()> {
        self.get_mut().polled.start_seek(to);
        Ok(())
    }

    fn poll_complete(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        // With no seek under way, callers only want to know that they may start one.
        Poll::Ready(Ok(ready!(self.get_mut().polled.poll_seek(cx))?.unwrap_or_default()))
    }
}
