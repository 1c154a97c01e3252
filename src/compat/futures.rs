//! The traits of futures-io.

use std::io::{self, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncSeek, AsyncWrite};

use super::{Compat, Handle, write_methods};
use crate::fs::File;
use crate::io::Polled;

impl<T: Handle> AsyncRead for Compat<T> {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().polled.poll_read(cx, buffer)
    }
}

impl<T: Handle> AsyncWrite for Compat<T> {
    write_methods!(poll_close);
}

impl AsyncSeek for Compat<File> {
    fn poll_seek(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        to: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        let file = &mut self.get_mut().polled;
        if !file.is_seeking(to) {
            file.start_seek(to);
        }
        file.poll_seek(cx).map_ok(Option::unwrap_or_default)
    }
}
