//! Why a stream refuses an operation. Unlike an `io::Error`, it can be kept and given out again.

use std::io;

use crate::error::{closed, coded};
use crate::uv::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Code(Code),
    Closed,
    ShutDown,
    /// A `write_all` was dropped with part of its bytes sent.
    Abandoned,
}

impl From<&io::Error> for Fault {
    fn from(error: &io::Error) -> Self {
        Self::Code(Code::of(error))
    }
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        let broken_pipe = |message| coded(io::ErrorKind::BrokenPipe, -libc::EPIPE, message);
        match fault {
            Fault::Closed | Fault::Code(Code::CANCELLED) => closed("stream"),
            Fault::Code(code) => code.into(),
            Fault::ShutDown => broken_pipe("the stream was shut down for writing"),
            Fault::Abandoned => {
                broken_pipe("an earlier write_all was dropped midway, which broke the stream")
            }
        }
    }
}
