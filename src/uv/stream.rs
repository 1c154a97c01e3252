//! `uv_tcp_t` and `uv_pipe_t`, and the `uv_stream_t` calls on them.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{io, ptr};

use bytes::Bytes;
use libuv_sys2 as libuv;
use socket2::SockAddr;

use super::handle::{Handle, Kind, Locked};
use super::request::{self, Outcome};
use super::shim::shim_handle_promise;
use super::{Code, Interest, Loop, Readable, shim};
use crate::promise::{self, Pending, Resolver};
use crate::sys;

/// A descriptor with a stream of bytes. libuv says when it can be read, and does its writes that
/// must wait.
pub(crate) struct Stream<P: Readable>(Either<P>);

enum Either<P: Readable> {
    Tcp(Handle<StreamKind<P, Tcp>>),
    Pipe(Handle<StreamKind<P, Pipe>>),
}

macro_rules! either {
    ($stream:expr, $handle:ident => $use:expr) => {
        match &$stream.0 {
            Either::Tcp($handle) => $use,
            Either::Pipe($handle) => $use,
        }
    };
}

/// A libuv handle type that begins with a `uv_stream_t`.
trait Family: Send + Sync + 'static {
    type Raw;

    /// # Safety
    ///
    /// It needs the loop's lock, a struct that stays in place until it is closed, and a pollable
    /// descriptor that no other handle has. Then it cannot fail.
    unsafe fn open(
        event_loop: *mut libuv::uv_loop_t,
        raw: *mut Self::Raw,
        fd: RawFd,
        promise: *mut shim_handle_promise,
    );
}

macro_rules! family {
    ($name:ident, $raw:ident, $init:ident, $open:ident) => {
        struct $name;

        impl Family for $name {
            type Raw = libuv::$raw;

            unsafe fn open(
                event_loop: *mut libuv::uv_loop_t,
                raw: *mut Self::Raw,
                fd: RawFd,
                promise: *mut shim_handle_promise,
            ) {
                // SAFETY: the caller keeps the trait's rules.
                unsafe {
                    shim::$init(event_loop, raw, promise);
                    libuv::$open(raw, fd);
                }
            }
        }
    };
}

family!(Tcp, uv_tcp_t, shim_tcp_init, uv_tcp_open);
family!(Pipe, uv_pipe_t, shim_pipe_init, uv_pipe_open);

/// The atomic is used only under the loop's lock.
struct StreamKind<P, F> {
    promise: P,
    /// The write in flight, or null.
    write: AtomicPtr<libuv::uv_write_t>,
    family: PhantomData<F>,
}

impl<P, F> StreamKind<P, F> {
    fn new(promise: P) -> Self {
        Self { promise, write: AtomicPtr::default(), family: PhantomData }
    }
}

type LockedStream<'a, P, F> = Locked<'a, StreamKind<P, F>>;

impl<P: Readable> Stream<P> {
    pub(crate) fn tcp(event_loop: &'static Loop, socket: OwnedFd, promise: P) -> Self {
        Self(Either::Tcp(Handle::new(event_loop, Some(socket), StreamKind::new(promise))))
    }

    /// A Unix socket, a pipe or a terminal, which is non-blocking.
    pub(crate) fn pipe(event_loop: &'static Loop, fd: OwnedFd, promise: P) -> Self {
        Self(Either::Pipe(Handle::new(event_loop, Some(fd), StreamKind::new(promise))))
    }

    /// A duplicate of `fd`, whose flags are left alone. Since it may block, do not
    /// [`write`](Self::write).
    pub(crate) fn foreign(
        event_loop: &'static Loop,
        fd: BorrowedFd<'_>,
        promise: P,
    ) -> io::Result<Self> {
        let handle = Handle::keeping_flags(event_loop, fd, StreamKind::new(promise))?;
        Ok(Self(Either::Pipe(handle)))
    }

    /// A descriptor that is always ready, and that libuv is never shown.
    pub(crate) fn file(event_loop: &'static Loop, fd: OwnedFd, promise: P) -> Self {
        Self(Either::Pipe(Handle::unpollable(event_loop, fd, StreamKind::new(promise))))
    }

    #[inline]
    pub(crate) fn promise(&self) -> &P {
        either!(self, handle => &handle.kind().promise)
    }

    #[inline]
    pub(crate) fn fd(&self) -> BorrowedFd<'_> {
        either!(self, handle => handle.fd())
    }

    /// Connects, and gives the stream back only then, since libuv misreports a connect that
    /// overlaps other calls. Dropping the future closes the socket.
    pub(crate) async fn connect(self, address: SocketAddr) -> Result<Self, Code> {
        let (promise, pending) = promise::pair();
        let Either::Tcp(handle) = &self.0 else {
            unreachable!("only TCP sockets are connected here")
        };
        handle.submit(move |stream| match stream.open() {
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

    /// Shows libuv the descriptor now, so that it will not make it non-blocking later.
    pub(crate) fn open_now(&self) {
        let _unless_released =
            either!(self, handle => handle.submit_and_wait(|stream| stream.open().map(drop)));
    }

    /// Resolves the promise in each turn that finds the stream readable, until it says stop.
    pub(crate) fn watch(&self) {
        either!(self, handle => handle.submit(start_reading));
    }

    /// Writes all of `bytes`, as the kernel makes room. Wait for the result before the next write.
    pub(crate) fn write(&self, bytes: Bytes) -> Pending<Outcome> {
        let (promise, pending) = promise::pair();
        either!(self, handle => handle.submit(move |stream| start_write(stream, bytes, promise)));
        pending
    }

    /// Cancels any write and closes the socket, but keeps the descriptor's number.
    pub(crate) fn release(&self) {
        either!(self, handle => handle.submit(release_after_write));
    }
}

impl<P: Readable, F: Family> Kind for StreamKind<P, F> {
    type Raw = F::Raw;

    const OWNS_FD: bool = true;

    fn init(stream: Locked<'_, Self>) -> c_int {
        // SAFETY: the lock is held, the struct stays in place, and the descriptor is this handle's.
        unsafe {
            F::open(stream.held.raw, stream.raw(), stream.fd().as_raw_fd(), stream.promise())
        };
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

fn start_reading<P: Readable, F: Family>(stream: LockedStream<'_, P, F>) {
    // SAFETY: the lock is held and the handle is open.
    let start = |raw: *mut F::Raw| unsafe { shim::shim_read_start(raw.cast()) };
    let started = stream.open().map(start).and_then(Code::check_start);
    if started.is_err() {
        stream.kind().promise.resolve(stream.fd(), started, stream.held);
    }
}

fn stop_reading<P: Readable, F: Family>(stream: LockedStream<'_, P, F>) {
    if stream.is_open() {
        // SAFETY: the lock is held and the handle is open.
        unsafe { libuv::uv_read_stop(stream.raw().cast()) };
    }
}

fn start_write<P: Readable, F: Family>(
    stream: LockedStream<'_, P, F>,
    bytes: Bytes,
    promise: Resolver<Outcome>,
) {
    let busy = !stream.kind().write.load(Relaxed).is_null();
    let raw = match stream.open() {
        Ok(_) if busy => Err(Code(libuv::uv_errno_t_UV_EALREADY)),
        opened => opened,
    };
    let raw = match raw {
        Ok(raw) => raw.cast(),
        Err(code) => return request::finish(stream.held, promise, Err(code), bytes),
    };
    let buffer = libuv::uv_buf_t { base: bytes.as_ptr().cast_mut().cast(), len: bytes.len() };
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
}

fn end_write<P: Readable, F: Family>(stream: LockedStream<'_, P, F>) {
    stream.kind().write.store(ptr::null_mut(), Relaxed);
    stream.held.writes_in_flight.update(|count| count - 1);
    if stream.is_releasing().get() {
        release(stream);
    }
}

fn release_after_write<P: Readable, F: Family>(stream: LockedStream<'_, P, F>) {
    let write = stream.kind().write.load(Relaxed);
    if write.is_null() {
        return release(stream);
    }
    stream.is_releasing().set(true);
    // SAFETY: the lock is held, and the request's callback has not run.
    unsafe { libuv::uv_cancel(write.cast()) };
}

fn release<P: Readable, F: Family>(stream: LockedStream<'_, P, F>) {
    stop_reading(stream);
    // SAFETY: reading is stopped and no write is in flight. If one has just ended, libuv stops
    // watching for room right after its callback, before it next talks to epoll.
    unsafe { stream.release() };
}
