//! A file driven by `poll_` calls, as other crates' traits want it.

use std::io::{self, IoSlice, SeekFrom};
use std::task::{Context, Poll, ready};

use bytes::BufMut;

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
    writing: Option<Task<io::Result<()>>>,
    seeking: Option<Task<io::Result<u64>>>,
    /// Where `seeking` goes, unless a read or a write has come after it.
    target: Option<SeekFrom>,
}

impl PolledFile {
    pub(crate) fn new(file: File) -> Self {
        Self { file, reading: None, writing: None, seeking: None, target: None }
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
        self.target = None;
        Poll::Ready(outcome)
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
            // The end may be old news, if the read that found it was given up.
            if let Some(count) = self.file.try_read(&mut buffer)? {
                return Poll::Ready(Ok(count));
            } else if is_at_end {
                return Poll::Ready(Ok(0));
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
