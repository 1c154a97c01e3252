//! What counts as a line, or a delimited piece, for streams and files alike.

use std::io;

use bytes::Bytes;

use super::read::over_limit;
use crate::error::coded;

/// Whether an unfinished line is over `max` already. One byte too many may be the start of its
/// ending.
pub(crate) fn is_too_long(start: &[u8], max: usize) -> bool {
    start.strip_suffix(b"\r").unwrap_or(start).len() > max
}

/// `line` without its `\n` or `\r\n`, unless that is over `max`.
pub(crate) fn trim(line: &[u8], max: usize) -> io::Result<&[u8]> {
    let line =
        line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line));
    if line.len() > max { Err(over_limit("line", max)) } else { Ok(line) }
}

/// The text of `line`, [trimmed](trim).
pub(crate) fn decode(line: &[u8], max: usize) -> io::Result<String> {
    str::from_utf8(trim(line, max)?).map(str::to_owned).map_err(|error| not_utf8("line", error))
}

/// `piece`, which ends with its delimiter, unless it is over `max`.
pub(crate) fn copy_piece(piece: &[u8], max: usize) -> io::Result<Bytes> {
    match piece.len() > max {
        true => Err(over_limit("piece up to the delimiter", max)),
        false => Ok(Bytes::copy_from_slice(piece)),
    }
}

pub(crate) fn not_utf8(what: &str, error: std::str::Utf8Error) -> io::Error {
    coded(io::ErrorKind::InvalidData, -libc::EILSEQ, format!("the {what} is not UTF-8: {error}"))
}
