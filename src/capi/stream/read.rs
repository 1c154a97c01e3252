//! Reading. Bytes that a task has received and nobody has taken go back to the stream.

use std::io;
use std::sync::Arc;

use bytes::Bytes;

use super::{Shared, uvt_stream_t};
use crate::capi::boundary::{given, start};
use crate::capi::take::Value;
use crate::capi::task::{Failure, Outcome, uvt_task_t};
use crate::io::line;
use crate::lock::lock;

const ENDED: Outcome = Err(Failure::new(libuv_sys2::uv_errno_t_UV_EOF));

/// Keeps pieces in their order, in whatever order they come back.
#[derive(Default)]
pub(super) struct Ledger {
    reads: u64,
    /// The number and length of each piece that has come back since the last read.
    returned: Vec<(u64, usize)>,
}

pub(in crate::capi) struct Received {
    bytes: Bytes,
    /// How many of them are shown: not a line's ending.
    length: usize,
    number: u64,
    /// `None` once they are taken.
    source: Option<Arc<Shared>>,
}

impl Received {
    #[inline]
    fn new(source: Arc<Shared>, bytes: Bytes) -> Self {
        let mut ledger = lock(&source.ledger);
        ledger.reads += 1;
        ledger.returned.clear();
        let number = ledger.reads;
        drop(ledger);
        Self { length: bytes.len(), bytes, number, source: Some(source) }
    }

    pub(in crate::capi) fn as_slice(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub(in crate::capi) fn keep(&mut self) {
        self.source = None;
    }
}

impl Drop for Received {
    #[inline]
    fn drop(&mut self) {
        let Some(source) = &self.source else { return };
        let mut ledger = lock(&source.ledger);
        let before = ledger
            .returned
            .iter()
            .filter(|(number, _)| *number < self.number)
            .map(|(_, length)| length)
            .sum();
        ledger.returned.push((self.number, self.bytes.len()));
        source.stream.unread(before, &self.bytes);
    }
}

/// A task for whatever bytes come next, for `uvt_task_take_bytes`. At the end of the stream it fails with UVT_EOF. Bytes that
/// are not taken stay in the stream.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_recv(stream: Option<&uvt_stream_t>) -> *mut uvt_task_t {
    start(|| {
        let shared = Arc::clone(&given(stream)?.0);
        Ok(uvt_task_t::running(async move {
            let Some(bytes) = shared.stream.recv().await? else { return ENDED };
            Ok(Value::Received(Received::new(shared, bytes)))
        }))
    })
}

/// Like `uvt_stream_recv`, for one line, without its "\n" or "\r\n". The last line needs no ending. One that is longer than `max`
/// fails the task with UVT_EMSGSIZE, and stays in the stream.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_read_line(
    stream: Option<&uvt_stream_t>,
    max: usize,
) -> *mut uvt_task_t {
    start(|| {
        let shared = Arc::clone(&given(stream)?.0);
        Ok(uvt_task_t::running(async move {
            let Some(bytes) = shared.stream.read_raw_line(max).await? else { return ENDED };
            let mut received = Received::new(shared, bytes);
            received.length = line::trim(&received.bytes, max)?.len();
            Ok(Value::Received(received))
        }))
    })
}

/// Like `uvt_stream_recv`, for exactly `length` bytes. If the stream ends first, the task fails with UVT_EOF, and those that did
/// come stay in the stream. Memory is taken only as they come.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_read_exact(
    stream: Option<&uvt_stream_t>,
    length: usize,
) -> *mut uvt_task_t {
    start(|| {
        let shared = Arc::clone(&given(stream)?.0);
        Ok(uvt_task_t::running(async move {
            if shared.stream.read_ahead(length).await? < length {
                return ENDED;
            }
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(length).map_err(io::Error::from)?;
            bytes.resize(length, 0);
            shared.stream.read_exact(&mut bytes).await?;
            Ok(Value::Received(Received::new(shared, bytes.into())))
        }))
    })
}
