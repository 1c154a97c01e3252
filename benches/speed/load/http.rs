//! Just enough of HTTP to ask hyper for a page. Its replies differ only in their date.

pub(super) const REQUEST: &[u8] = b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n";
const WILDCARD: u8 = b'?';

/// The head of a reply, for [`starts_with`].
pub(super) fn head(body_len: usize) -> Vec<u8> {
    let date = "???, ?? ??? ???? ??:??:?? GMT";
    format!("HTTP/1.1 200 OK\r\ncontent-length: {body_len}\r\ndate: {date}\r\n\r\n").into()
}

/// Whether `expected` starts with `bytes`, whatever the date.
pub(super) fn starts_with(expected: &[u8], bytes: &[u8]) -> bool {
    // Without an early exit it is vectorised, which keeps the generator light.
    let agree = |all, (&due, &byte)| all & ((due == byte) | (due == WILDCARD));
    bytes.len() <= expected.len() && expected.iter().zip(bytes).fold(true, agree)
}
