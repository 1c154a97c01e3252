//! Parsing requests: arrays of bulk strings, or inline lines of words, with no quoting.

use std::ops::Range;
use std::{io, mem};

use uvtask::Bytes;

pub(crate) const LARGEST: usize = 1 << 20;
const LONGEST_HEADER: usize = 32;

/// The words of a request, and how many bytes it took.
type Frame = (Vec<Bytes>, usize);

/// `read_frame` shows a request from its start each time that more has come. This keeps its place,
/// so that one that trickles in still takes linear time.
#[derive(Default)]
pub(crate) struct Parser {
    position: usize,
    words: Vec<Range<usize>>,
}

impl Parser {
    pub(crate) fn parse(&mut self, bytes: &[u8]) -> io::Result<Option<Frame>> {
        let frame = if bytes[0] == b'*' { self.array(bytes)? } else { self.inline(bytes) };
        if frame.is_none() && bytes.len() >= LARGEST {
            return Err(too_large());
        }
        Ok(frame)
    }

    fn inline(&mut self, bytes: &[u8]) -> Option<Frame> {
        let Some(offset) = bytes[self.position..].iter().position(|&byte| byte == b'\n') else {
            self.position = bytes.len();
            return None;
        };
        let end = mem::take(&mut self.position) + offset;
        let words = bytes[..end].split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        Some((words.map(Bytes::copy_from_slice).collect(), end + 1))
    }

    fn array(&mut self, bytes: &[u8]) -> io::Result<Option<Frame>> {
        let Some((count, first)) = header(b'*', bytes, 0)? else { return Ok(None) };
        self.position = self.position.max(first);
        while self.words.len() < count {
            let Some((length, start)) = header(b'$', bytes, self.position)? else {
                return Ok(None);
            };
            let end = start + length;
            match bytes.get(end..end + 2) {
                Some(b"\r\n") => self.words.push(start..end),
                Some(_) => return Err(invalid("expected CRLF after a bulk string")),
                None => return Ok(None),
            }
            self.position = end + 2;
        }
        let Self { position, words } = mem::take(self);
        // Each word is its own copy, so that a stored key does not keep its whole request alive.
        let words = words.into_iter().map(|word| Bytes::copy_from_slice(&bytes[word]));
        Ok(Some((words.collect(), position)))
    }
}

/// Reads a line such as `$5\r\n` at `start`, and gives its number and its end.
fn header(marker: u8, bytes: &[u8], start: usize) -> io::Result<Option<(usize, usize)>> {
    let malformed = || invalid(&format!("expected '{}' and a length", char::from(marker)));
    let window = &bytes[start..bytes.len().min(start + LONGEST_HEADER)];
    let Some(length) = window.windows(2).position(|pair| pair == b"\r\n") else {
        return if window.len() < LONGEST_HEADER { Ok(None) } else { Err(malformed()) };
    };
    let digits = window[..length].strip_prefix(&[marker]);
    match digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()) {
        Some(number @ ..=LARGEST) => Ok(Some((number, start + length + 2))),
        Some(_) => Err(too_large()),
        None => Err(malformed()),
    }
}

fn too_large() -> io::Error {
    invalid(&format!("a request may take at most {LARGEST} bytes"))
}

fn invalid(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}
