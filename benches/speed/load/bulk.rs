//! One connection that carries as much as it can. An operation is one MiB.

use std::io::{self, Read, Write};
use std::net::Shutdown;

use super::{Server, http, read_some, verify};
use crate::sample::Sample;
use crate::service;
use crate::window::{Timing, Window};

const READ_BUFFER_LEN: usize = 256 * 1024;
/// Several of a server's reads, so that it is never short of input.
pub(super) const ECHOED_LEN: usize = 256 * 1024;
/// How much is checked at each end of a read. Checking it all would make the generator the limit.
const CHECKED_LEN: usize = 32;

pub(super) fn download(server: &Server, chunk: usize, timing: Timing) -> io::Result<Sample> {
    let pattern = service::pattern(chunk);
    let mut buffer = vec![0; READ_BUFFER_LEN];
    let mut total = 0;
    let stream = server.connect()?;
    let mut window = server.window(timing)?;
    while window.is_open() {
        let bytes = read_some(&stream, &mut buffer)?;
        verify_ends(bytes, &pattern, total)?;
        total += bytes.len();
        window.count(bytes.len());
    }
    Ok(finish_in_mebibytes(window))
}

pub(super) fn upload(server: &Server, chunk: usize, timing: Timing) -> io::Result<Sample> {
    let pattern = service::pattern(chunk);
    let mut total = 0;
    let mut stream = server.connect()?;
    let mut window = server.window(timing)?;
    while window.is_open() {
        stream.write_all(&pattern)?;
        total += chunk as u64;
        window.count(chunk);
    }
    let sample = finish_in_mebibytes(window);

    stream.shutdown(Shutdown::Write)?;
    let mut receipt = [0; size_of::<u64>()];
    stream.read_exact(&mut receipt)?;
    verify(u64::from_be_bytes(receipt) == total)?;
    Ok(sample)
}

/// Counts the bodies' bytes.
pub(super) fn pages(server: &Server, len: usize, timing: Timing) -> io::Result<Sample> {
    let (expected_head, pattern) = (http::head(len), service::pattern(len));
    let mut head = vec![0; expected_head.len()];
    let mut buffer = vec![0; READ_BUFFER_LEN];
    let mut stream = server.connect()?;
    let mut window = server.window(timing)?;
    while window.is_open() {
        stream.write_all(http::REQUEST)?;
        stream.read_exact(&mut head)?;
        verify(http::starts_with(&expected_head, &head))?;
        let mut total = 0;
        while total < len {
            let bytes = read_some(&stream, &mut buffer)?;
            verify_ends(bytes, &pattern, total)?;
            total += bytes.len();
        }
        verify(total == len)?;
        window.count(len);
    }
    Ok(finish_in_mebibytes(window))
}

/// Counts the bytes that come back. With a `message_len`, each message waits for the last one's echo.
pub(super) fn echo(
    server: &Server,
    message_len: Option<usize>,
    timing: Timing,
) -> io::Result<Sample> {
    let len = message_len.unwrap_or(ECHOED_LEN);
    let pattern = service::pattern(len);
    let mut buffer = vec![0; READ_BUFFER_LEN];
    let (mut sent, mut received) = (0, 0);
    let stream = server.connect()?;
    let mut window = server.window(timing)?;
    while window.is_open() {
        if message_len.is_none() || sent % len != 0 || received == sent {
            // A send that waited would deadlock with a server that waits for this side to read.
            match stream.send_with_flags(&pattern[sent % len..], libc::MSG_DONTWAIT) {
                Ok(written) => sent += written,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
        let bytes = read_some(&stream, &mut buffer)?;
        verify_ends(bytes, &pattern, received)?;
        received += bytes.len();
        verify(received <= sent)?;
        window.count(bytes.len());
    }
    Ok(finish_in_mebibytes(window))
}

/// Checks bytes that start at `offset` in a stream that repeats `pattern`.
fn verify_ends(bytes: &[u8], pattern: &[u8], offset: usize) -> io::Result<()> {
    let checked = CHECKED_LEN.min(bytes.len());
    let mut ends = (0..checked).chain(bytes.len() - checked..bytes.len());
    verify(ends.all(|index| bytes[index] == pattern[(offset + index) % pattern.len()]))
}

fn finish_in_mebibytes(window: Window) -> Sample {
    let mut sample = window.finish();
    sample.operations /= f64::from(1 << 20);
    sample
}
