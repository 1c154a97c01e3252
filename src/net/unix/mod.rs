//! Unix sockets.
//!
//! They are made and bound directly: libuv can cut a long path short, and misreports a missing
//! directory.

mod listener;
mod stream;

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use listener::UnixListener;
use socket2::{Domain, SockAddr, Socket, Type};
pub use stream::{Credentials, UnixStream};

use crate::error::{coded, invalid_input};
use crate::{fork, sys};

/// The address of `path`, or, if that starts with a NUL, of the abstract name after it.
fn address(path: &Path) -> io::Result<SockAddr> {
    match path.as_os_str().as_bytes() {
        [] => Err(invalid_input("the path is empty")),
        bytes @ [1..=255, ..] if bytes.contains(&0) => {
            Err(invalid_input("the path has a NUL in it"))
        }
        bytes => SockAddr::unix(path).map_err(|_| {
            let message = format!("{} bytes are too long for a socket's path", bytes.len());
            coded(io::ErrorKind::InvalidInput, -libc::ENAMETOOLONG, message)
        }),
    }
}

fn new_socket() -> io::Result<Socket> {
    // The loop comes first, so that the socket cannot get the number of a closed standard stream.
    crate::runtime::event_loop()?;
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    sys::socket::adopt(&socket).map(|()| socket)
}

/// Checks a descriptor from elsewhere, since libuv aborts on one that cannot be polled.
fn adopt(socket: Socket, is_listener: bool) -> io::Result<Socket> {
    fork::check()?;
    if socket.r#type()? != Type::STREAM || !socket.local_addr()?.is_unix() {
        return Err(invalid_input("the descriptor is not a Unix stream socket"));
    }
    match (sys::socket::is_listener(&socket), is_listener) {
        (true, false) => Err(invalid_input("the socket is a listener, not a connection")),
        (false, true) => Err(invalid_input("the socket is not listening")),
        _ => sys::socket::adopt(&socket).map(|()| socket),
    }
}
