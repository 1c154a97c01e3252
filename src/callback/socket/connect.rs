//! Making a connection.

use std::io;
use std::path::Path;

use super::Socket;
use crate::callback::{Handle, when};
use crate::net::{TcpStream, ToSocketAddrs, UnixStream};

/// Connects as [`TcpStream::connect`] does, and gives `callback` the socket or the error. Clearing
/// the handle abandons that.
#[track_caller]
pub fn connect(
    address: impl ToSocketAddrs,
    callback: impl FnOnce(io::Result<Socket>) + 'static,
) -> Handle {
    when(TcpStream::connect(address), |stream| callback(stream.map(Socket::from)))
}

/// Like [`connect`], to the Unix socket at `path`.
#[track_caller]
pub fn connect_unix(
    path: impl AsRef<Path>,
    callback: impl FnOnce(io::Result<Socket>) + 'static,
) -> Handle {
    when(UnixStream::connect(path), |stream| callback(stream.map(Socket::from)))
}
