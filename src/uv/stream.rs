//! `uv_tcp_t`, and the `uv_stream_t` calls on it.

use std::ffi::c_int;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use bytes::Bytes;
use libuv_sys2 as libuv;
use socket2::SockAddr;

use super::handle::{Handle, Kind, Locked};
use super::request::{self, Outcome};
use super::{Code, Interest, Loop, Readable, shim};
use crate::promise::{self, Pending};
use crate::sys;

/// A TCP socket. libuv says when it can be read, and does its writes that must wait.
pub(crate) struct Stream<P: Readable>(Handle<StreamKind<P>>);

/// The atomics are used only under the loop's lock.
struct StreamKind<P> {
    promise: P,
    /// The write in flight, or null.
    write: AtomicPtr<libuv::uv_write_t>,
    /// Set while the release waits for that write's callback.
    releasing: AtomicBool,
}

type LockedStream<'a, P> = Locked<'a, StreamKind<P>>;

impl<P: Readable> Stream<P> {
    pub(crate) fn tcp(event_loop: &'static Loop, socket: OwnedFd, promise: P) -> Self {
        let kind = StreamKind { promise, write: AtomicPtr::default(), releasing: false.into() };
        Self(Handle::new(event_loop, Some(socket), kind))
    }

    #[inline]
    pub(crate) fn promise(&self) -> &P {
        &self.0.kind().promise
    }

    #[inline]
    pub(crate) fn fd(&self) -> BorrowedFd<'_> {
        self.0.fd()
    }

    /// Connects, and gives the stream back only then, since libuv misreports a connect that
    /// overlaps other calls. Dropping the future closes the socket.
    pub(crate) async fn connect(self, address: SocketAddr) -> Result<Self, Code> {
        let (promise, pending) = promise::pair();
        self.0.submit(move |stream| match stream.open() {
            Err(code) => request::finish(stream.held, promise, Err(code), ()),
            Ok(tcp) => {
                let (request, data) = request::new(move |_, outcome| {
                    // SAFETY: the shim resolves this request under the lock.
                    request::finish(unsafe { Loop::held() }, promise, outcome, ());
                });
                let address = SockAddr::from(address);
                // SAFETY: the lock is held, the handle is open, and libuv keeps no address.
                unsafe { shim::shim_tcp_connect(request, tcp, address.as_ptr().cast(), data) };
            }
        });
        pending.await.map(|()| self)
    }

    /// Resolves the promise in each turn that finds the stream readable, until it says stop.
    pub(crate) fn watch(&self) {
        self.0.submit(start_reading);
    }

    /// Writes all of `bytes`, as the kernel makes room. Wait for the result before the next write.
    pub(crate) fn write(&self, bytes: Bytes) -> Pending<Outcome> {
        let (promise, pending) = promise::pair();
        self.0.submit(move |stream| {
            let busy = !stream.kind().write.load(Relaxed).is_null();
            let raw = match stream.open() {
                Ok(_) if busy => Err(Code(libuv::uv_errno_t_UV_EALREADY)),
                opened => opened,
            };
            let raw = match raw {
                Ok(raw) => raw.cast(),
                Err(code) => return request::finish(stream.held, promise, Err(code), bytes),
            };
            let buffer =
                libuv::uv_buf_t { base: bytes.as_ptr().cast_mut().cast(), len: bytes.len() };
            let pointer = stream.pointer();
            let (request, data) = request::new(move |_, outcome| {
                // SAFETY: the shim resolves a write under the lock, before the close callback.
                let stream = unsafe { pointer.locked(Loop::held()) };
                end_write(stream);
                request::finish(stream.held, promise, outcome, bytes);
            });
            stream.kind().write.store(request, Relaxed);
            stream.held.writes_in_flight.update(|count| count + 1);
            // SAFETY: the lock is held, the handle is open, and the request owns the bytes.
            sys::sigpipe::suppress(|| unsafe { shim::shim_write(request, raw, &buffer, data) });
        });
        pending
    }

    /// Cancels any write and closes the socket, but keeps the descriptor's number.
    pub(crate) fn release(&self) {
        self.0.submit(|stream| {
            let write = stream.kind().write.load(Relaxed);
            if write.is_null() {
                return release(stream);
            }
            stream.kind().releasing.store(true, Relaxed);
            // SAFETY: the lock is held, and the request's callback has not run.
            unsafe { libuv::uv_cancel(write.cast()) };
        });
    }
}

impl<P: Readable> Kind for StreamKind<P> {
    type Raw = libuv::uv_tcp_t;

    const OWNS_FD: bool = true;

    fn init(stream: Locked<'_, Self>) -> c_int {
        // SAFETY: the lock is held, and the struct stays in place until it is closed. Both calls
        // succeed for an open socket that no other handle has.
        unsafe {
            shim::shim_tcp_init(stream.held.raw, stream.raw(), stream.promise());
            libuv::uv_tcp_open(stream.raw(), stream.fd().as_raw_fd());
        }
        0
    }

    #[inline]
    fn resolve(stream: Locked<'_, Self>, status: c_int) {
        // libuv reads nothing, so the only other status is a hang-up, which reading will report.
        let libuv_stopped = status != libuv::uv_errno_t_UV_ENOBUFS;
        match stream.kind().promise.resolve(stream.fd(), Ok(()), stream.held) {
            Interest::Stop => stop_reading(stream),
            Interest::Keep if libuv_stopped => start_reading(stream),
            Interest::Keep => {}
        }
    }
}

fn start_reading<P: Readable>(stream: LockedStream<'_, P>) {
    // SAFETY: the lock is held and the handle is open.
    let start = |raw: *mut libuv::uv_tcp_t| unsafe { shim::shim_read_start(raw.cast()) };
    let started = stream.open().map(start).and_then(Code::check_start);
    if started.is_err() {
        stream.kind().promise.resolve(stream.fd(), started, stream.held);
    }
}

fn stop_reading<P: Readable>(stream: LockedStream<'_, P>) {
    if stream.is_open() {
        // SAFETY: the lock is held and the handle is open.
        unsafe { libuv::uv_read_stop(stream.raw().cast()) };
    }
}

fn end_write<P: Readable>(stream: LockedStream<'_, P>) {
    stream.kind().write.store(ptr::null_mut(), Relaxed);
    stream.held.writes_in_flight.update(|count| count - 1);
    if stream.kind().releasing.load(Relaxed) {
        release(stream);
    }
}

fn release<P: Readable>(stream: LockedStream<'_, P>) {
    stop_reading(stream);
    // SAFETY: reading is stopped and no write is in flight. If one has just ended, libuv stops
    // watching for room right after its callback, before it next talks to epoll.
    unsafe { stream.release() };
}
