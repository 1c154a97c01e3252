//! A file driven by `poll_` calls, as other crates' traits want it.

use std::io::{self, IoSlice, Seek, SeekFrom};
use std::task::{Context, Poll, ready};

use bytes::BufMut;
use futures_util::FutureExt;

use super::File;
use super::read::MOST_AT_ONCE;
use crate::fork;
use crate::io::{Polled, poll_request};
use crate::runtime::budget;
use crate::task::{Task, background, spawn_inline};

/// Its calls are requests, so one that is polled no more does not hold up the file's others.
#[derive(Debug)]
pub struct PolledFile {
    file: File,
    reading: Option<Task<io::Result<bool>>>,
    /// Why `reading` was started again after it found the end.
    doubt: Option<Doubt>,
    writing: Option<Task<io::Result<()>>>,
    seeking: Option<Task<io::Result<u64>>>,
    /// Where `seeking` goes, unless a read or a write has come after it.
    target: Option<SeekFrom>,
}

/// A sign that the end which a read found is old news, as it may be if that read was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Doubt {
    OtherCalls,
    BeforeEnd { position: u64, length: u64 },
}

impl Doubt {
    fn about(file: &File) -> Option<Self> {
        let turn = file.join_line().now_or_never();
        if turn.is_none() || !file.0.ahead.lock().is_empty() {
            return Some(Self::OtherCalls);
        }
        let position = (&file.0.file).stream_position().ok()?;
        let length = file.0.file.metadata().ok()?.len();
        (position < length).then_some(Self::BeforeEnd { position, length })
    }
}

impl PolledFile {
    pub(crate) fn new(file: File) -> Self {
        Self { file, reading: None, doubt: None, writing: None, seeking: None, target: None }
    }

    pub(crate) fn start_seek(&mut self, to: SeekFrom) {
        self.reading = None;
        (self.seeking, self.target) = (Some(self.file.seek(to)), Some(to));
    }

    pub(crate) fn is_seeking(&self, to: SeekFrom) -> bool {
        self.target == Some(to)
    }

    /// Gives the new position, if a seek was under way.
    pub(crate) fn poll_seek(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<u64>>> {
        let outcome = ready!(poll_request(&mut self.seeking, cx));
        // One that has been read or written past was given up, so its failure must not stop the
        // next.
        let is_wanted = self.target.take().is_some();
        Poll::Ready(if is_wanted { outcome } else { Ok(outcome.unwrap_or_default()) })
    }
}

impl Polled for PolledFile {
    fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        mut buffer: impl BufMut,
    ) -> Poll<io::Result<usize>> {
        fork::check()?;
        self.target = None;
        ready!(budget::poll_spend_little(cx));
        loop {
            let is_at_end = ready!(poll_request(&mut self.reading, cx))? == Some(true);
            let earlier = self.doubt.take();
            if let Some(count) = self.file.try_read(&mut buffer)? {
                return Poll::Ready(Ok(count));
            } else if is_at_end {
                // Each doubt gets one more read, since a file in /sys is shorter than it says.
                self.doubt = Doubt::about(&self.file).filter(|&doubt| Some(doubt) != earlier);
                if self.doubt.is_none() {
                    return Poll::Ready(Ok(0));
                }
            }
            let read = self.file.clone().read_ahead(buffer.remaining_mut());
            self.reading = Some(spawn_inline(read).cancel_on_drop());
        }
    }

    fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_flush(cx))?;
        let mut copy = Vec::new();
        for part in parts {
            copy.extend_from_slice(&part[..part.len().min(MOST_AT_ONCE - copy.len())]);
        }
        let count = copy.len();
        self.target = None;
        self.writing = (count > 0).then(|| self.file.write_all(copy));
        Poll::Ready(Ok(count))
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        fork::check()?;
        poll_request(&mut self.writing, cx).map_ok(drop)
    }

    fn poll_shutdown(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

impl Drop for PolledFile {
    fn drop(&mut self) {
        // Its caller was told that the bytes were accepted, so somebody must hear if they are lost.
        if let Some(write) = self.writing.take().filter(|_| !fork::is_child()) {
            background(write);
        }
    }
}
