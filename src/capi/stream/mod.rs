//! Byte streams: making them, writing, and closing.

mod ledger;
mod open;
mod options;
mod read;
mod turns;

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

pub(super) use open::{adopt, unix_path};
pub(super) use read::Received;

use super::boundary::{bytes, free, given, output, start, status};
use super::take::Value;
use super::task::uvt_task_t;
use crate::lock::lock;
use crate::net::AnyStream;

/// A TCP or Unix connection, a pipe or a standard stream. Any threads may use it at once, until it
/// is freed.
pub struct uvt_stream_t(Arc<Shared>);

struct Shared {
    stream: AnyStream,
    turns: Mutex<turns::Turns>,
}

impl Shared {
    /// The stream itself would still give what it has buffered.
    fn without_reads(&self) -> &AnyStream {
        lock(&self.turns).is_closed = true;
        &self.stream
    }
}

impl uvt_stream_t {
    pub(super) fn new(stream: AnyStream) -> Self {
        Self(Arc::new(Shared { stream, turns: Mutex::default() }))
    }
}

#[inline]
fn inner(stream: Option<&uvt_stream_t>) -> std::io::Result<&AnyStream> {
    Ok(&given(stream)?.0.stream)
}

/// Sends a copy of `data`, whole and in call order. The task succeeds once it is in the kernel, and
/// may be freed at once. With 64 MiB queued for a slow peer, the stream fails with UVT_ENOBUFS;
/// wait for a send, or for `uvt_stream_writable`, to avoid that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_stream_send(
    stream: Option<&uvt_stream_t>,
    data: *const c_void,
    length: usize,
) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has that many bytes.
        let data = unsafe { bytes(data, length) }?;
        Ok(uvt_task_t::of(inner(stream)?.send(data), Value::nothing))
    })
}

/// A task that succeeds once less than 64 KiB is queued.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_writable(stream: Option<&uvt_stream_t>) -> *mut uvt_task_t {
    start(|| {
        let shared = Arc::clone(&given(stream)?.0);
        Ok(uvt_task_t::started(async move { Ok(Value::nothing(shared.stream.writable().await?)) }))
    })
}

/// How many bytes have been sent, and are not yet in the kernel.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_queued_bytes(
    stream: Option<&uvt_stream_t>,
    count: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    output(count, || Ok(inner(stream)?.queued_bytes()))
}

/// Ends the writing side once everything before it is out. Reading goes on. A pipe is closed. The
/// task may be freed at once.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_shutdown(stream: Option<&uvt_stream_t>) -> *mut uvt_task_t {
    start(|| Ok(uvt_task_t::of(inner(stream)?.shutdown(), Value::nothing)))
}

/// Ends reads, `uvt_stream_writable` and later sends with UVT_ECANCELED. What has been sent is
/// still delivered, and those sends stay pending meanwhile; `uvt_drain` waits for that. A peer that
/// goes on writing is reset 2 s after it has all. The stream must still be freed.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_close(stream: Option<&uvt_stream_t>) -> c_int {
    status(|| given(stream).map(|stream| stream.0.without_reads().close().detach()))
}

/// Like `uvt_stream_close`, but pending sends end too, what they had queued is lost, and a TCP peer
/// sees a reset.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_reset(stream: Option<&uvt_stream_t>) -> c_int {
    status(|| given(stream).map(|stream| stream.0.without_reads().close_reset()))
}

/// Closes the stream, unless it is a standard one, and frees it. Its tasks stay valid. NULL is
/// ignored.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_free(stream: Option<Box<uvt_stream_t>>) {
    free(stream, |stream| {
        // With no task to end, dropping it closes it.
        if Arc::strong_count(&stream.0) > 1 && !stream.0.stream.is_standard() {
            stream.0.without_reads().close().detach();
        }
    });
}
