//! The ways to get a stream.

use std::ffi::{OsString, c_char, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::{Arc, OnceLock};

use super::uvt_stream_t;
use crate::capi::boundary::{create, given, hand_out, os_text, start};
use crate::capi::names::address;
use crate::capi::take::Value;
use crate::capi::task::uvt_task_t;
use crate::error::invalid_input;
use crate::io::{ByteStream, pipe, stderr, stdin, stdout};
use crate::net::{AnyStream, TcpStream, UnixStream};
use crate::runtime;
use crate::sys::descriptor::Identity;

/// Connects to `host`, a name or an IP address, and tries each of its addresses. The task is for
/// `uvt_task_take_stream`, and has no time limit of its own. The stream has nodelay on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_tcp_connect(host: *const c_char, port: c_int) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has a string.
        let connecting = TcpStream::connect(unsafe { address(host, port) }?);
        Ok(uvt_task_t::of(connecting, |stream| Value::stream(AnyStream::Tcp(stream))))
    })
}

/// Like `uvt_tcp_connect`, to the Unix socket at `path`. One that starts with "@" is an abstract
/// name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_unix_connect(path: *const c_char) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has a string.
        let connecting = UnixStream::connect(unsafe { unix_path(path) }?);
        Ok(uvt_task_t::of(connecting, |stream| Value::stream(AnyStream::Unix(stream))))
    })
}

/// A C string cannot have the NUL that an abstract name starts with.
pub(in crate::capi) unsafe fn unix_path(path: *const c_char) -> io::Result<OsString> {
    // SAFETY: the caller has a string.
    let mut bytes = unsafe { os_text(path) }?.as_bytes().to_vec();
    if let Some(first @ b'@') = bytes.first_mut() {
        *first = 0;
    }
    Ok(OsString::from_vec(bytes))
}

fn make_two(
    one: Option<&mut MaybeUninit<*mut uvt_stream_t>>,
    other: Option<&mut MaybeUninit<*mut uvt_stream_t>>,
    make: fn() -> io::Result<[AnyStream; 2]>,
) -> c_int {
    create(one, || {
        let (other, [first, second]) = (given(other)?, make()?.map(uvt_stream_t::new));
        other.write(hand_out(second));
        Ok(first)
    })
}

/// Makes two Unix streams that are connected to each other. Free both with `uvt_stream_free`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_unix_pair(
    one: Option<&mut MaybeUninit<*mut uvt_stream_t>>,
    other: Option<&mut MaybeUninit<*mut uvt_stream_t>>,
) -> c_int {
    make_two(one, other, || Ok(<[_; 2]>::from(UnixStream::pair()?).map(AnyStream::Unix)))
}

/// Makes a pipe. Free both ends with `uvt_stream_free`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_pipe(
    reader: Option<&mut MaybeUninit<*mut uvt_stream_t>>,
    writer: Option<&mut MaybeUninit<*mut uvt_stream_t>>,
) -> c_int {
    make_two(reader, writer, || Ok(<[_; 2]>::from(pipe()?).map(AnyStream::Other)))
}

/// A stream for standard input, output or error: 0, 1 or 2. The descriptor's flags are left alone,
/// so stdio works beside it. Free it with `uvt_stream_free`, which leaves the descriptor open.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_stdio(
    fd: c_int,
    stream: Option<&mut MaybeUninit<*mut uvt_stream_t>>,
) -> c_int {
    create(stream, || {
        // Handles of one descriptor share its buffer, so they must share the order of its reads
        // too.
        static STANDARD: [OnceLock<uvt_stream_t>; 3] = [const { OnceLock::new() }; 3];
        let Ok(index @ 0..3) = usize::try_from(fd) else {
            return Err(invalid_input("the standard streams are 0, 1 and 2"));
        };
        runtime::event_loop()?;
        let open = || uvt_stream_t::new(AnyStream::Other([stdin, stdout, stderr][index]()));
        Ok(uvt_stream_t(Arc::clone(&STANDARD[index].get_or_init(open).0)))
    })
}

/// Takes over `fd`: a connected socket, a pipe, a terminal or a file. On success it is no longer
/// the caller's, and its number is closed. A socket is made non-blocking. Free the stream with
/// `uvt_stream_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_stream_from_fd(
    fd: c_int,
    stream: Option<&mut MaybeUninit<*mut uvt_stream_t>>,
) -> c_int {
    let open = |fd: BorrowedFd<'_>| {
        let socket = socket2::SockRef::from(&fd);
        Ok(uvt_stream_t::new(match socket.local_addr() {
            Ok(address) if address.is_unix() => {
                AnyStream::Unix(UnixStream::from_std(fd.try_clone_to_owned()?.into())?)
            }
            Ok(_) => AnyStream::Tcp(TcpStream::from_std(fd.try_clone_to_owned()?.into())?),
            Err(_) => AnyStream::Other(ByteStream::from_fd(fd)?),
        }))
    };
    // SAFETY: the caller gives up the descriptor.
    create(stream, || unsafe { adopt(fd, open) })
}

/// Has `open` make a handle from a duplicate of `fd`, and closes `fd` only if that succeeds.
pub(in crate::capi) unsafe fn adopt<T>(
    fd: c_int,
    open: impl FnOnce(BorrowedFd<'_>) -> io::Result<T>,
) -> io::Result<T> {
    Identity::of(fd)?;
    // SAFETY: it is open, and is the caller's to give.
    unsafe { open(BorrowedFd::borrow_raw(fd)).inspect(|_| drop(OwnedFd::from_raw_fd(fd))) }
}
