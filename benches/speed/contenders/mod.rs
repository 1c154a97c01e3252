//! The systems under comparison.

mod libuv;
mod node;
mod smol;
mod tokio;
mod uvtask;

use std::io;
use std::time::Duration;

use crate::case::Case;
use crate::runtime::{run, run_with_toolkit};
use crate::sample::Sample;
use crate::window::Timing;

/// One column of the table.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contender {
    Uvtask,
    /// tokio's default, multi-thread scheduler.
    Tokio,
    TokioCurrent,
    Smol,
    Libuv,
    Node,
}

impl Contender {
    pub(crate) const ALL: [Self; 6] =
        [Self::Uvtask, Self::Tokio, Self::TokioCurrent, Self::Smol, Self::Libuv, Self::Node];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Uvtask => "uvtask",
            Self::Tokio => "tokio",
            Self::TokioCurrent => "tokio-current",
            Self::Smol => "smol",
            Self::Libuv => "libuv",
            Self::Node => "node",
        }
    }

    pub(crate) fn is_installed(self) -> bool {
        self != Self::Node || node::is_installed()
    }

    pub(crate) fn least_warm_up(self) -> Duration {
        match self {
            Self::Node => node::JIT_WARM_UP,
            _ => Duration::ZERO,
        }
    }

    /// Does the case's work in this process. A server returns only if it fails.
    pub(crate) fn run(self, case: &Case, timing: Timing) -> io::Result<Sample> {
        let work = case.work;
        match self {
            Self::Uvtask => uvtask::run(case, timing),
            Self::Tokio => run_with_toolkit(tokio::Tokio::multi_thread(case.setup)?, work, timing),
            Self::TokioCurrent => run_with_toolkit(tokio::Tokio::current_thread()?, work, timing),
            Self::Smol => run(smol::Smol::suited_to(work)?, work, timing),
            Self::Libuv => libuv::run(work, timing),
            Self::Node => node::run(work, timing),
        }
    }
}

pub(crate) fn not_a_contender() -> io::Error {
    io::Error::other("this contender does not take part in this case")
}
