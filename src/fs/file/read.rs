//! A [`File`]'s sequential reads. What has been read belongs to the file, so a dropped wait loses
//! nothing.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use bytes::{BufMut, Bytes};
use futures_util::FutureExt;

use super::{File, Shared, Turn};
use crate::fs::contents::MOST_INLINE;
use crate::fs::pool::{self, Effect};
use crate::io::buffer::{Buffer, READ_SIZE};
use crate::io::{ended_early, line};
use crate::runtime::budget;
use crate::sys::file::{append_cached, read_cached};
use crate::uv::fs;
use crate::{fork, task};

/// The most that one trip to the pool reads.
pub(super) const MOST_AT_ONCE: usize = 2 << 20;

/// Reading.
///
/// Each of these is a wait, which is safe to drop, and an error consumes nothing. Cached data is
/// read on the calling thread. The end of the file is not final: a later read gets what has been
/// added.
impl File {
    /// Reads some bytes into `buffer`. Gives 0 at the end of the file, and if `buffer` is empty.
    ///
    /// # Errors
    ///
    /// If the file is closed or not open to read, or the disk fails.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes.
    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let turn = self.take_turn().await?;
        if let Some(count) = self.0.read_at_once(&mut *buffer)? {
            return Ok(count);
        }
        let _turn = self.read_on_pool(turn, buffer.len().min(MOST_AT_ONCE)).await?.0;
        Ok(self.0.ahead.lock().take_into(buffer))
    }

    /// Like [`read`](Self::read), if that needs neither the pool nor a wait for other calls.
    pub(crate) fn try_read(&self, buffer: impl BufMut) -> io::Result<Option<usize>> {
        fork::check()?;
        let Some(_turn) = self.join_line().now_or_never() else { return Ok(None) };
        self.0.prepare_to_read()?;
        self.0.read_at_once(buffer)
    }

    /// Reads up to `wanted` bytes ahead unless there are some, and says whether the file has ended.
    pub(crate) async fn read_ahead(self, wanted: usize) -> io::Result<bool> {
        let turn = self.take_turn().await?;
        if !self.0.ahead.lock().is_empty() {
            return Ok(false);
        }
        Ok(self.read_on_pool(turn, wanted.min(MOST_AT_ONCE)).await?.1)
    }

    /// Fills all of `buffer`.
    ///
    /// # Errors
    ///
    /// [`UnexpectedEof`](io::ErrorKind::UnexpectedEof) if the file ends first. Otherwise as
    /// [`read`](Self::read).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes.
    pub async fn read_exact(&self, buffer: &mut [u8]) -> io::Result<()> {
        self.read_until_enough(|ahead, is_at_end| match (ahead.len(), buffer.len()) {
            (got, wanted) if got >= wanted => Some(Ok(_ = ahead.take_into(&mut *buffer))),
            (got, wanted) => {
                is_at_end.then(|| Err(ended_early(format!("after {got} of {wanted} bytes"))))
            }
        })
        .await
    }

    /// Reads a line of at most `max` bytes, and gives it without its `\n` or `\r\n`. The last line
    /// needs no ending. Gives `None` at the end of the file.
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) if the line is longer than `max` or is not
    /// UTF-8. It stays unread, for [`read_until`](Self::read_until) or [`read`](Self::read).
    /// Otherwise as that.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes.
    pub async fn read_line(&self, max: usize) -> io::Result<Option<String>> {
        self.read_delimited(
            b'\n',
            |start| line::is_too_long(start, max),
            |bytes| line::decode(bytes, max),
        )
        .await
    }

    /// Reads through the next `delimiter`, and gives at most `max` bytes, that one included. The
    /// last piece may lack it. Gives `None` at the end of the file.
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) if there are more than `max` bytes. Otherwise as
    /// [`read`](Self::read).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes.
    pub async fn read_until(&self, delimiter: u8, max: usize) -> io::Result<Option<Bytes>> {
        self.read_delimited(
            delimiter,
            |start| start.len() > max,
            |piece| line::copy_piece(piece, max),
        )
        .await
    }

    /// Appends the rest of the file to `buffer`, and gives the byte count.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes, and leaves `buffer` as it was.
    pub async fn read_to_end(&self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let rest = self
            .read_until_enough(|ahead, is_at_end| is_at_end.then(|| Ok(ahead.take_all())))
            .await?;
        let count = rest.len();
        if buffer.is_empty() {
            *buffer = rest.into()
        } else {
            buffer.extend_from_slice(&rest)
        }
        Ok(count)
    }

    /// Like [`read_to_end`](Self::read_to_end), for text.
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) if it is not UTF-8. Otherwise as
    /// [`read`](Self::read).
    ///
    /// # Cancel safety
    ///
    /// As for [`read_to_end`](Self::read_to_end).
    pub async fn read_to_string(&self, text: &mut String) -> io::Result<usize> {
        let mut take = |ahead: &mut Buffer| {
            text.push_str(
                str::from_utf8(ahead.as_slice()).map_err(|error| line::not_utf8("file", error))?,
            );
            Ok(std::mem::take(ahead).len())
        };
        self.read_until_enough(|ahead, is_at_end| is_at_end.then(|| take(ahead))).await
    }

    async fn read_delimited<T>(
        &self,
        delimiter: u8,
        is_too_long: impl Fn(&[u8]) -> bool,
        take: impl Fn(&[u8]) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        if let Some(piece) = self.0.take_piece_out_of_turn(delimiter, &take) {
            return piece.map(Some);
        }
        let mut searched = 0;
        self.read_until_enough(move |ahead, is_at_end| {
            let bytes = ahead.as_slice();
            let found =
                memchr::memchr(delimiter, &bytes[searched..]).map(|index| searched + index + 1);
            searched = bytes.len();
            match found.or((is_at_end || is_too_long(bytes)).then_some(searched))? {
                0 => Some(Ok(None)),
                length => Some(take(&bytes[..length]).inspect(|_| ahead.consume(length)).map(Some)),
            }
        })
        .await
    }

    /// Reads ahead until `step`, which is told whether the file has ended, has what it needs.
    async fn read_until_enough<T>(
        &self,
        mut step: impl FnMut(&mut Buffer, bool) -> Option<io::Result<T>>,
    ) -> io::Result<T> {
        let (mut turn, mut is_at_end) = (self.take_turn().await?, false);
        loop {
            if let Some(outcome) = step(&mut self.0.ahead.lock(), is_at_end) {
                return outcome;
            }
            std::future::poll_fn(|cx| budget::poll_spend(cx)).await;
            if self.0.read_ahead_if_cached()? == 0 {
                let wanted = self.0.ahead.lock().len().clamp(READ_SIZE, MOST_AT_ONCE);
                (turn, is_at_end) = self.read_on_pool(turn, wanted).await?;
            }
        }
    }

    async fn take_turn(&self) -> io::Result<Turn> {
        fork::check()?;
        let turn = self.join_line().await;
        std::future::poll_fn(|cx| budget::poll_spend_little(cx)).await;
        self.0.prepare_to_read()?;
        Ok(turn)
    }

    /// Reads ahead once, and says whether that found the end. The turn goes along, since the read
    /// outlives a wait that is dropped.
    fn read_on_pool(&self, turn: Turn, wanted: usize) -> task::Task<io::Result<(Turn, bool)>> {
        let shared = Arc::clone(&self.0);
        pool::run(Effect::Looks, move || {
            let read = shared.ahead.lock().fill(|bytes| {
                bytes.try_reserve(wanted)?;
                fs::read_appending(shared.fd()?, bytes, wanted, None)
            })?;
            Ok((turn, read.count == 0))
        })
    }
}

impl Shared {
    /// For whoever has just got the turn.
    fn prepare_to_read(&self) -> io::Result<()> {
        self.fd()?;
        if self.is_ahead_stale.load(SeqCst) && self.is_ahead_stale.swap(false, SeqCst) {
            self.unread();
        }
        Ok(())
    }

    /// Gives the holder of the turn bytes that have been read ahead or are cached, if there are
    /// any.
    fn read_at_once(&self, buffer: impl BufMut) -> io::Result<Option<usize>> {
        let mut ahead = self.ahead.lock();
        if !ahead.is_empty() || !buffer.has_remaining_mut() {
            return Ok(Some(ahead.take_into(buffer)));
        }
        drop(ahead);
        let count = read_cached(self.fd()?, buffer.limit(MOST_AT_ONCE));
        budget::spend();
        budget::count_bytes(count);
        Ok((count > 0).then_some(count))
    }

    /// Most lines have been read ahead, and nobody is in line before them.
    #[inline]
    fn take_piece_out_of_turn<T>(
        &self,
        delimiter: u8,
        take: impl Fn(&[u8]) -> io::Result<T>,
    ) -> Option<io::Result<T>> {
        let mut ahead = self.ahead.try_lock()?;
        let is_routine =
            self.claims.load(SeqCst) == 0 && !self.is_ahead_stale.load(SeqCst) && self.fd().is_ok();
        let length = 1 + memchr::memchr(delimiter, ahead.as_slice())
            .filter(|_| is_routine && budget::is_left())?;
        budget::spend_little();
        Some(take(&ahead.as_slice()[..length]).inspect(|_| ahead.consume(length)))
    }

    fn read_ahead_if_cached(&self) -> io::Result<usize> {
        let read = self
            .ahead
            .lock()
            .fill(|bytes| Ok(append_cached(self.fd()?, bytes, MOST_INLINE, None)))?;
        budget::count_bytes(read.count);
        Ok(read.count)
    }
}
