//! The TCP services. All connections share one read buffer, and a write is queued only when
//! `uv_try_write` leaves something over.
//!
//! Every `stream` here is the initialised handle of an open connection, and its `data` points to a
//! boxed [`State`]. Both are freed in [`on_closed`]. Callbacks never nest, so each has the state to
//! itself.

use std::convert::Infallible;
use std::ffi::c_int;
use std::os::fd::IntoRawFd;
use std::{io, mem, slice};

use bytes::Bytes;
use libuv_sys2 as uv;

use super::{check, permanent};
use crate::contenders::not_a_contender;
use crate::service::{self, BACKLOG, FrameBuffers, Service};

/// The size that libuv suggests.
const READ_BUFFER_LEN: usize = 64 * 1024;

/// What the listener's `data` points to.
struct Server {
    service: Service,
    /// For a source, the pattern to write. Otherwise the shared read buffer. Never freed.
    buffer: *mut [u8],
}

enum State {
    Echo(*mut [u8]),
    Frames(Box<FrameBuffers>),
    Source(&'static [u8]),
    Sink { buffer: *mut [u8], total: u64 },
}

/// A write that libuv has queued. `repr(C)` lets the callback get here from the request.
#[repr(C)]
struct QueuedWrite {
    request: uv::uv_write_t,
    bytes: Bytes,
}

/// Returns only if it fails.
pub(super) fn serve(service: Service) -> io::Error {
    let Err(error) = listen_and_run(service);
    error
}

fn listen_and_run(service: Service) -> io::Result<Infallible> {
    let buffer = Vec::leak(match service {
        Service::Source { chunk } => service::pattern(chunk),
        Service::Sink { chunk } => vec![0; chunk],
        Service::Echo { .. } | Service::Frames => vec![0; READ_BUFFER_LEN],
        Service::Lines => return Err(not_a_contender()),
    });
    let socket = service::listen()?;
    let address = socket.local_addr()?;
    let listener = permanent::<uv::uv_tcp_t>();
    // SAFETY: the handle and its data are never freed, libuv becomes the socket's only owner, and
    // only this thread uses the default loop.
    unsafe {
        check(uv::uv_tcp_init(uv::uv_default_loop(), listener))?;
        check(uv::uv_tcp_open(listener, socket.into_raw_fd()))?;
        (*listener).data = Box::into_raw(Box::new(Server { service, buffer })).cast();
        check(uv::uv_listen(listener.cast(), BACKLOG, Some(on_connection)))?;
        service::announce(address.port());
        uv::uv_run(uv::uv_default_loop(), uv::uv_run_mode_UV_RUN_DEFAULT);
    }
    Err(io::Error::other("the loop stopped"))
}

unsafe extern "C" fn on_connection(listener: *mut uv::uv_stream_t, status: c_int) {
    check(status).expect("accepting failed");
    // SAFETY: the listener's data is a `Server`, and nothing writes to a source's buffer. The new
    // handle is initialised before any other use, and stays in place until `on_closed`.
    unsafe {
        let Server { service, buffer } = *(*listener).data.cast::<Server>();
        let state = match service {
            Service::Echo { .. } => State::Echo(buffer),
            Service::Lines => unreachable!("refused before listening"),
            Service::Frames => State::Frames(Box::new(FrameBuffers::new())),
            Service::Source { .. } => State::Source(&*buffer),
            Service::Sink { .. } => State::Sink { buffer, total: 0 },
        };
        let handle = Box::into_raw(Box::<uv::uv_tcp_t>::new_uninit()).cast::<uv::uv_tcp_t>();
        check(uv::uv_tcp_init(uv::uv_default_loop(), handle)).expect("no new handle");
        (*handle).data = Box::into_raw(Box::new(state)).cast();
        let stream = handle.cast();
        if check(uv::uv_accept(listener, stream)).and_then(|()| proceed(stream)).is_err() {
            close(stream);
        }
    }
}

unsafe extern "C" fn on_alloc(handle: *mut uv::uv_handle_t, _: usize, out: *mut uv::uv_buf_t) {
    // SAFETY: the handle's data is its `State`, and libuv passes a valid `out`.
    unsafe {
        *out = uv_buffer(match &mut *(*handle).data.cast() {
            State::Echo(buffer) | State::Sink { buffer, .. } => *buffer,
            State::Frames(buffers) => buffers.space(),
            State::Source(_) => unreachable!("a source does not read"),
        });
    }
}

unsafe extern "C" fn on_read(
    stream: *mut uv::uv_stream_t,
    result: isize,
    buffer: *const uv::uv_buf_t,
) {
    // SAFETY: the stream's data is its `State`, and libuv has put `received` bytes in `buffer`.
    unsafe {
        let reply = |bytes: &[u8]| match send(stream, bytes, Bytes::copy_from_slice) {
            Ok(Sent::Whole) => true,
            // Backpressure, as the other contenders have. `on_written` reads on.
            Ok(Sent::Queued) => uv::uv_read_stop(stream) == 0,
            Err(_) => false,
        };
        let stays_open = match (&mut *(*stream).data.cast(), usize::try_from(result)) {
            (_, Ok(0)) => true,
            (State::Echo(_), Ok(received)) => {
                reply(slice::from_raw_parts((*buffer).base.cast(), received))
            }
            (State::Frames(buffers), Ok(received)) => buffers.answer(received).is_ok_and(reply),
            (State::Sink { total, .. }, Ok(received)) => {
                *total += received as u64;
                true
            }
            (State::Sink { total, .. }, Err(_)) => {
                // The send buffer is empty, so this is written before the close.
                reply(&total.to_be_bytes());
                false
            }
            _ => false,
        };
        if !stays_open {
            close(stream);
        }
    }
}

/// Has a source write until the kernel is full, and the other services read.
unsafe fn proceed(stream: *mut uv::uv_stream_t) -> io::Result<()> {
    // SAFETY: the stream is open, and its data is its `State`.
    unsafe {
        let State::Source(pattern) = *(*stream).data.cast() else {
            return check(uv::uv_read_start(stream, Some(on_alloc), Some(on_read)));
        };
        while send(stream, pattern, Bytes::from_static)? == Sent::Whole {}
    }
    Ok(())
}

#[derive(PartialEq)]
enum Sent {
    Whole,
    /// [`on_written`] will follow.
    Queued,
}

/// `retain` keeps whatever the kernel does not take at once.
unsafe fn send<'a>(
    stream: *mut uv::uv_stream_t,
    bytes: &'a [u8],
    retain: impl FnOnce(&'a [u8]) -> Bytes,
) -> io::Result<Sent> {
    // SAFETY: the stream is open, and libuv only reads the bytes, during the call.
    let written = match unsafe { uv::uv_try_write(stream, &uv_buffer(bytes), 1) } {
        uv::uv_errno_t_UV_EAGAIN => 0,
        result => check(result).map(|()| result as usize)?,
    };
    if written == bytes.len() {
        return Ok(Sent::Whole);
    }
    // SAFETY: all zeroes is a valid `uv_write_t`. The request and its bytes stay in place until
    // `on_written` frees them, which libuv calls unless it refuses the write.
    unsafe {
        let write = Box::into_raw(Box::new(QueuedWrite {
            request: mem::zeroed(),
            bytes: retain(&bytes[written..]),
        }));
        let rest = uv_buffer((*write).bytes.as_ref());
        let result = uv::uv_write(write.cast(), stream, &rest, 1, Some(on_written));
        check(result).inspect_err(|_| drop(Box::from_raw(write)))?;
    }
    Ok(Sent::Queued)
}

unsafe extern "C" fn on_written(request: *mut uv::uv_write_t, status: c_int) {
    // SAFETY: `send` boxed the request, and libuv ends a stream's writes before `on_closed`.
    unsafe {
        let stream = Box::from_raw(request.cast::<QueuedWrite>()).request.handle;
        let is_open = uv::uv_is_closing(stream.cast()) == 0;
        if is_open && check(status).and_then(|()| proceed(stream)).is_err() {
            close(stream);
        }
    }
}

unsafe fn close(stream: *mut uv::uv_stream_t) {
    // SAFETY: the stream is open.
    unsafe { uv::uv_close(stream.cast(), Some(on_closed)) };
}

unsafe extern "C" fn on_closed(handle: *mut uv::uv_handle_t) {
    // SAFETY: `on_connection` boxed both, and libuv has finished with them.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<State>()));
        drop(Box::from_raw(handle.cast::<uv::uv_tcp_t>()));
    }
}

fn uv_buffer(bytes: *const [u8]) -> uv::uv_buf_t {
    uv::uv_buf_t { base: bytes.cast_mut().cast(), len: bytes.len() }
}
