//! Accepting connections.

use std::ffi::{c_char, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;

use super::boundary::{create, free, given, output, start, status};
use super::names::{address, uvt_addr_t};
use super::stream::{adopt, unix_path};
use super::take::{Returns, Value};
use super::task::uvt_task_t;
use crate::error::invalid_input;
use crate::net::{AnyListener, AnyStream, TcpListener, TcpSocket, UnixListener, lookup_host};

/// Lets other sockets listen on the same port, and share its connections.
pub const UVT_LISTEN_REUSEPORT: u32 = 1;
/// Keeps "::" from taking IPv4 connections too.
pub const UVT_LISTEN_V6ONLY: u32 = 2;

/// A listening TCP or Unix socket. Any threads may use it at once, until it is freed.
pub struct uvt_listener_t {
    listener: AnyListener,
    returns: Returns<AnyStream>,
}

impl uvt_listener_t {
    fn new(listener: AnyListener) -> Self {
        Self { listener, returns: Returns::new() }
    }

    fn close(&self) {
        self.returns.close();
        self.listener.close();
    }
}

/// Listens on `host`, such as "127.0.0.1", or "::" for every address. Port 0 picks a free one. It
/// blocks while a name is looked up. Free the listener with `uvt_listener_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_tcp_listen(
    host: *const c_char,
    port: c_int,
    listener: Option<&mut MaybeUninit<*mut uvt_listener_t>>,
) -> c_int {
    create(listener, || {
        // SAFETY: the caller has a string.
        let listener = TcpListener::bind(unsafe { address(host, port) }?).wait()?;
        Ok(uvt_listener_t::new(AnyListener::Tcp(listener)))
    })
}

/// Like `uvt_tcp_listen`, on the first of the host's addresses, with UVT_LISTEN_ flags. A `backlog`
/// of 0 is the system's largest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_tcp_listen_with(
    host: *const c_char,
    port: c_int,
    backlog: u32,
    flags: u32,
    listener: Option<&mut MaybeUninit<*mut uvt_listener_t>>,
) -> c_int {
    create(listener, || {
        if flags & !(UVT_LISTEN_REUSEPORT | UVT_LISTEN_V6ONLY) != 0 {
            return Err(invalid_input("a flag is unknown"));
        }
        // SAFETY: the caller has a string.
        let (host, port) = unsafe { address(host, port) }?;
        let address = *lookup_host(host, port).wait()?.first().ok_or(io::ErrorKind::NotFound)?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseport(flags & UVT_LISTEN_REUSEPORT != 0)?;
        if address.is_ipv6() {
            socket.set_v6only(flags & UVT_LISTEN_V6ONLY != 0)?;
        }
        socket.bind(address)?;
        Ok(uvt_listener_t::new(AnyListener::Tcp(socket.listen(if backlog == 0 {
            u32::MAX
        } else {
            backlog
        })?)))
    })
}

/// Listens on a Unix socket at `path`, whose file is removed when the listener is closed. A path
/// that starts with "@" is an abstract name. Free the listener with `uvt_listener_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_unix_listen(
    path: *const c_char,
    listener: Option<&mut MaybeUninit<*mut uvt_listener_t>>,
) -> c_int {
    create(listener, || {
        // SAFETY: the caller has a string.
        let path = unsafe { unix_path(path) }?;
        Ok(uvt_listener_t::new(AnyListener::Unix(UnixListener::bind(path).wait()?)))
    })
}

/// Takes over `fd`, a listening TCP or Unix socket, as `uvt_stream_from_fd` does. Free the listener
/// with `uvt_listener_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_listener_from_fd(
    fd: c_int,
    listener: Option<&mut MaybeUninit<*mut uvt_listener_t>>,
) -> c_int {
    let open = |fd: BorrowedFd<'_>| {
        Ok(uvt_listener_t::new(match socket2::SockRef::from(&fd).local_addr()?.is_unix() {
            true => AnyListener::Unix(UnixListener::from_std(fd.try_clone_to_owned()?.into())?),
            false => AnyListener::Tcp(TcpListener::from_std(fd.try_clone_to_owned()?.into())?),
        }))
    };
    // SAFETY: the caller gives up the descriptor.
    create(listener, || unsafe { adopt(fd, open) })
}

/// A task for the next connection, for `uvt_task_take_stream`. No client can make it fail, nor can
/// running out of descriptors. A connection that is not taken goes to the next accept.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_listener_accept(listener: Option<&uvt_listener_t>) -> *mut uvt_task_t {
    start(|| {
        let uvt_listener_t { listener, returns } = given(listener)?;
        let (listener, returns) = (listener.clone(), returns.clone());
        Ok(uvt_task_t::running(
            async move { Ok(Value::Stream(returns.or(listener.accept()).await?)) },
        ))
    })
}

/// The address that it listens on, with the real port. It fails with UVT_EINVAL unless the listener
/// is TCP.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_listener_local_addr(
    listener: Option<&uvt_listener_t>,
    address: Option<&mut MaybeUninit<uvt_addr_t>>,
) -> c_int {
    output(address, || Ok(given(listener)?.listener.local_addr()?.into()))
}

/// Stops listening, and ends pending and later accepts with UVT_ECANCELED. The listener must still
/// be freed.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_listener_close(listener: Option<&uvt_listener_t>) -> c_int {
    status(|| given(listener).map(uvt_listener_t::close))
}

/// Closes the listener and frees it. Its tasks and its connections stay valid. NULL is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_listener_free(listener: Option<Box<uvt_listener_t>>) {
    free(listener, uvt_listener_t::close);
}
