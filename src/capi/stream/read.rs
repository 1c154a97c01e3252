//! Reading. Bytes that a task has received and nobody has taken go back to the stream.

use std::sync::Arc;

use super::ledger::Piece;
use super::turns::{Ticket, Want};
use super::{Shared, uvt_stream_t};
use crate::capi::boundary::{given, start};
use crate::capi::take::Value;
use crate::capi::task::{Failure, Outcome, uvt_task_t};
use crate::io::line;
use crate::lock::lock;

const ENDED: Outcome = Err(Failure::new(libuv_sys2::uv_errno_t_UV_EOF));

pub(in crate::capi) struct Received {
    piece: Piece,
    /// How many of its bytes are shown: not a line's ending.
    length: usize,
    /// `None` once they are taken.
    source: Option<Arc<Shared>>,
}

impl Received {
    pub(in crate::capi) fn as_slice(&self) -> &[u8] {
        &self.piece.bytes[..self.length]
    }

    pub(in crate::capi) fn keep(&mut self) {
        self.source = None;
    }
}

impl Drop for Received {
    #[inline]
    fn drop(&mut self) {
        if let Some(source) = &self.source {
            lock(&source.turns).ledger.give_back(&self.piece, &source.stream);
        }
    }
}

#[inline]
fn read(stream: Option<&uvt_stream_t>, want: Want) -> *mut uvt_task_t {
    start(|| {
        let ticket = Ticket::new(Arc::clone(&given(stream)?.0), want);
        Ok(uvt_task_t::running(async move {
            let Some((piece, source)) = ticket.serve().await? else { return ENDED };
            let mut received = Received { length: piece.bytes.len(), piece, source: Some(source) };
            if let Want::Line { max } = want {
                received.length = line::trim(&received.piece.bytes, max)?.len();
            }
            Ok(Value::Received(received))
        }))
    })
}

/// A task for whatever bytes come next, for `uvt_task_take_bytes`. At the end of the stream it
/// fails with UVT_EOF. Bytes that are not taken stay in the stream. Reads are served in the order
/// of their calls, so free one that is no longer wanted.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_recv(stream: Option<&uvt_stream_t>) -> *mut uvt_task_t {
    read(stream, Want::Any)
}

/// Like `uvt_stream_recv`, for one line, without its "\n" or "\r\n". The last line needs no ending.
/// One that is longer than `max` fails the task with UVT_EMSGSIZE, and stays in the stream.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_read_line(
    stream: Option<&uvt_stream_t>,
    max: usize,
) -> *mut uvt_task_t {
    read(stream, Want::Line { max })
}

/// Like `uvt_stream_recv`, for exactly `length` bytes. If the stream ends first, the task fails
/// with UVT_EOF, and those that did come stay in the stream. Memory is taken only as they come.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stream_read_exact(
    stream: Option<&uvt_stream_t>,
    length: usize,
) -> *mut uvt_task_t {
    read(stream, Want::Exactly(length))
}
