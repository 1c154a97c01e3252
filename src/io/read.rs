//! [`ByteStream`]'s reading methods.

use std::io;
use std::sync::Arc;

use bytes::Bytes;

use super::buffer::BULK_READ_SIZE;
use super::stream::Core;
use super::{ByteStream, frame, line};
use crate::error::coded;

/// Reading.
///
/// Each of these is a wait: it takes nothing until it completes, so it is safe to drop, as a
/// timeout does. Several tasks may read at once, and each byte goes to one of them. Bytes that came
/// before the connection failed are delivered first, and an error never consumes any.
impl ByteStream {
    /// Waits for bytes and gives all that have come, or `None` at the end of the stream.
    ///
    /// # Errors
    ///
    /// If the connection was reset or closed, or a send that nobody awaited has failed.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes.
    #[inline]
    pub fn recv(&self) -> impl Future<Output = io::Result<Option<Bytes>>> + Send + '_ {
        self.recv_up_to::<BULK_READ_SIZE>()
    }

    /// Like [`recv`](Self::recv), taking about `MOST` bytes from the kernel at a time.
    #[inline]
    pub(crate) fn recv_up_to<const MOST: usize>(
        &self,
    ) -> impl Future<Output = io::Result<Option<Bytes>>> + Send + '_ {
        self.core.receive(|received, fd| {
            if received.buffer.is_empty() && received.fill_up_to(MOST, fd)? == 0 {
                return Ok(None);
            }
            Ok(Some(received.buffer.take_all()))
        })
    }

    /// Waits for bytes and moves some into `buffer`. Gives 0 at the end of the stream, and if
    /// `buffer` is empty.
    ///
    /// # Errors
    ///
    /// As [`recv`](Self::recv).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes.
    pub async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.core.receive(|received, fd| received.read_into(fd, &mut *buffer)).await
    }

    /// Waits until all of `buffer` can be filled, and fills it.
    ///
    /// # Errors
    ///
    /// [`UnexpectedEof`](io::ErrorKind::UnexpectedEof) if the stream ends first; the bytes that did
    /// come can still be read. Otherwise as [`recv`](Self::recv).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes: the stream holds them until all have come.
    pub async fn read_exact(&self, buffer: &mut [u8]) -> io::Result<()> {
        self.core
            .receive(|received, fd| {
                while received.buffer.len() < buffer.len() {
                    if received.fill(fd)? == 0 {
                        let (got, wanted) = (received.buffer.len(), buffer.len());
                        return Err(ended_early(format!("after {got} of {wanted} bytes")).into());
                    }
                }
                received.buffer.take_into(&mut *buffer);
                Ok(())
            })
            .await
    }

    /// Reads a line of at most `max` bytes, and gives it without its `\n` or `\r\n`. The last line
    /// needs no ending. Gives `None` at the end of the stream.
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) if the line is longer than `max` or is not
    /// UTF-8. It stays unread, so [skip](Self::skip_until) it or read it another way. Otherwise as
    /// [`recv`](Self::recv).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes.
    pub async fn read_line(&self, max: usize) -> io::Result<Option<String>> {
        self.core
            .read_delimited(
                b'\n',
                |start| line::is_too_long(start, max),
                |bytes| line::decode(bytes, max),
            )
            .await
    }

    /// Reads through the next `delimiter`, and gives at most `max` bytes, that one included. The
    /// last piece may lack it. Gives `None` at the end of the stream.
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) if there are more than `max` bytes, which stay
    /// unread. Otherwise as [`recv`](Self::recv).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes.
    pub async fn read_until(&self, delimiter: u8, max: usize) -> io::Result<Option<Bytes>> {
        self.core
            .read_delimited(
                delimiter,
                |start| start.len() > max,
                |piece| line::copy_piece(piece, max),
            )
            .await
    }

    /// Discards bytes through the next `delimiter`, however many there are, as after a line that
    /// was too long. Says whether it was found before the end of the stream.
    ///
    /// # Errors
    ///
    /// As [`recv`](Self::recv).
    ///
    /// # Cancel safety
    ///
    /// It discards as it goes, but never past the delimiter, so a second call finishes the job.
    pub async fn skip_until(&self, delimiter: u8) -> io::Result<bool> {
        self.core
            .receive(|received, fd| {
                loop {
                    let found = memchr::memchr(delimiter, received.buffer.as_slice());
                    received.buffer.consume(found.map_or(received.buffer.len(), |index| index + 1));
                    if found.is_some() || received.fill(fd)? == 0 {
                        return Ok(found.is_some());
                    }
                }
            })
            .await
    }

    /// Reads one frame of at most `max` bytes, in any format. Gives `None` if the stream ends
    /// between frames.
    ///
    /// `parse` is shown the bytes that have come, up to `max`, whenever there are new ones. It
    /// returns the frame and how many bytes that took, or `None` if it needs more. It sees a frame
    /// from its start each time, so a parser of large frames should remember how far it got. It
    /// runs with no lock held, but other readers of this stream keep retrying until it returns, so
    /// it should not block.
    ///
    /// # Errors
    ///
    /// The parser's error; [`InvalidData`](io::ErrorKind::InvalidData) if `max` bytes hold no whole
    /// frame; [`UnexpectedEof`](io::ErrorKind::UnexpectedEof) if the stream ends inside one. The
    /// bytes stay unread. Otherwise as [`recv`](Self::recv).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no bytes.
    ///
    /// ```
    /// # async fn next(stream: &uvtask::net::TcpStream) -> std::io::Result<Option<Vec<u8>>> {
    /// // Each frame is a length byte, and then that many bytes.
    /// stream
    ///     .read_frame(256, |bytes| {
    ///         let end = 1 + usize::from(bytes[0]);
    ///         Ok(bytes.get(1..end).map(|body| (body.to_vec(), end)))
    ///     })
    ///     .await
    /// # }
    /// ```
    #[inline]
    pub fn read_frame<T>(
        &self,
        max: usize,
        parse: impl FnMut(&[u8]) -> io::Result<Option<(T, usize)>>,
    ) -> impl Future<Output = io::Result<Option<T>>> {
        frame::read(&self.core, max, parse)
    }

    /// Like [`read`](Self::read), but leaves the bytes to be read again.
    ///
    /// # Errors
    ///
    /// As [`recv`](Self::recv).
    ///
    /// # Cancel safety
    ///
    /// It takes nothing.
    pub async fn peek(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.core
            .receive(|received, fd| {
                if received.buffer.len() < buffer.len() {
                    // Add what has come since, but wait only if there is nothing to show.
                    received.readiness.ready |= !received.buffer.is_empty();
                    if let (Err(stall), true) = (received.fill(fd), received.buffer.is_empty()) {
                        return Err(stall);
                    }
                }
                Ok(received.buffer.peek_into(&mut *buffer))
            })
            .await
    }

    /// Like [`read_line`](Self::read_line), for any bytes, and with the ending.
    #[cfg(feature = "capi")]
    pub(crate) async fn read_raw_line(&self, max: usize) -> io::Result<Option<Bytes>> {
        let take = |bytes: &[u8]| line::trim(bytes, max).map(|_| Bytes::copy_from_slice(bytes));
        self.core.read_delimited(b'\n', |start| line::is_too_long(start, max), take).await
    }

    /// Puts bytes that were read back, `offset` from the front of what is unread. No parser may be
    /// running.
    #[cfg(feature = "capi")]
    pub(crate) fn unread(&self, offset: usize, bytes: &[u8]) {
        let mut received = crate::lock::lock(self.core.inbox());
        if self.core.uv.promise().reclaim(&mut received).is_ok() {
            received.buffer.insert(offset, bytes);
        }
        let readers = received.readiness.waiters.take();
        drop(received);
        readers.wake();
    }

    /// Buffers up to `count` bytes, and gives how many there are: fewer only if the stream has
    /// ended.
    pub(crate) fn read_ahead(&self, count: usize) -> impl Future<Output = io::Result<usize>> {
        self.core.receive(move |received, fd| {
            while received.buffer.len() < count && received.fill(fd)? > 0 {}
            Ok(received.buffer.len())
        })
    }

    /// Waits until a read would not wait: bytes have come, or the stream has ended.
    ///
    /// # Errors
    ///
    /// As [`recv`](Self::recv).
    ///
    /// # Cancel safety
    ///
    /// It takes nothing, not even from the kernel.
    pub async fn readable(&self) -> io::Result<()> {
        self.core
            .receive(|received, fd| match received.buffer.is_empty() {
                true => received.probe(fd).map(drop),
                false => Ok(()),
            })
            .await
    }
}

impl Core {
    /// Gives `take` the bytes through `delimiter`, through the end of the stream, or as soon as
    /// they are too long. They are consumed if it succeeds.
    fn read_delimited<T>(
        self: &Arc<Self>,
        delimiter: u8,
        is_too_long: impl Fn(&[u8]) -> bool,
        take: impl Fn(&[u8]) -> io::Result<T>,
    ) -> impl Future<Output = io::Result<Option<T>>> {
        // A position in the whole stream, since other readers may take bytes meanwhile.
        let mut searched_to = 0_u64;
        self.receive(move |received, fd| {
            let length = loop {
                let (bytes, position) = (received.buffer.as_slice(), received.buffer.position());
                let skip = searched_to.saturating_sub(position) as usize;
                if let Some(index) = memchr::memchr(delimiter, &bytes[skip..]) {
                    break skip + index + 1;
                }
                let length = bytes.len();
                searched_to = position + length as u64;
                if is_too_long(bytes) || received.fill(fd)? == 0 {
                    break length;
                }
            };
            if length == 0 {
                return Ok(None);
            }
            let piece = take(&received.buffer.as_slice()[..length])?;
            received.buffer.consume(length);
            Ok(Some(piece))
        })
    }
}

pub(super) fn over_limit(what: &str, max: usize) -> io::Error {
    let message = format!("the {what} is longer than the limit of {max} bytes");
    coded(io::ErrorKind::InvalidData, -libc::EMSGSIZE, message)
}

pub(crate) fn ended_early(place: String) -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, format!("the stream ended {place}"))
}
