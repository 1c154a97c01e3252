//! What describes one line of the table.

use crate::contenders::Contender;
use crate::load::Load;
use crate::sample::Sample;
use crate::window::Timing;
use crate::workload::Workload;

/// One line of the table. A row has one or more.
#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub(crate) row: &'static str,
    /// Identifies the case on the command line.
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    pub(crate) work: Work,
    pub(crate) setup: Setup,
    pub(crate) unit: Unit,
    pub(crate) contenders: &'static [Contender],
    /// uvtask's ratio is taken against whichever of these has the best median.
    pub(crate) reference: &'static [Contender],
    pub(crate) target: Target,
    /// The flags can lengthen a measurement, but not make it shorter than this.
    pub(crate) least: Timing,
}

impl Case {
    pub(crate) fn is_numbered(&self) -> bool {
        self.row.parse::<u32>().is_ok()
    }
}

/// What the contender's process does.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    /// Serves a load generator.
    Served(Load),
    InProcess(Workload),
}

/// A departure from default settings.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Setup {
    Default,
    /// Affects only uvtask.
    NoBusyPoll,
    /// The contender and the load generator share one core.
    OneCore,
    /// This many worker threads, for uvtask and for tokio's multi-thread scheduler.
    Workers(usize),
    /// uvtask's server is `echo.c`, on the C library.
    ThroughC,
    /// uvtask's sockets and files are used through tokio's traits.
    ThroughCompat,
    /// uvtask's sockets are used by tasks on tokio's multi-thread executor.
    OnTokio,
    /// The same, on its current-thread executor.
    OnTokioCurrent,
}

/// How a sample becomes a figure.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    /// Operations a second.
    Rate(&'static str),
    /// Elapsed nanoseconds an operation.
    Time(&'static str),
    /// Nanoseconds of CPU an operation.
    Cpu(&'static str),
    /// The sample's own reading, where less is better.
    Reading(&'static str),
}

impl Unit {
    pub(crate) fn label(self) -> &'static str {
        let (Self::Rate(label) | Self::Time(label) | Self::Cpu(label) | Self::Reading(label)) =
            self;
        label
    }

    pub(crate) fn figure(self, sample: &Sample) -> f64 {
        match self {
            Self::Rate(_) => sample.operations / sample.seconds,
            Self::Time(_) => sample.seconds * 1e9 / sample.operations,
            Self::Cpu(_) => sample.cpu_nanos_per_operation(),
            Self::Reading(_) => sample.reading,
        }
    }

    /// How many times better `figure` is than `other`.
    pub(crate) fn advantage(self, figure: f64, other: f64) -> f64 {
        match self {
            Self::Rate(_) => figure / other,
            _ => other / figure,
        }
    }
}

/// What uvtask has to reach.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// The case is there to explain another.
    None,
    /// The least ratio of medians.
    Ratio(f64),
    /// A ratio of 1 lies within the spread, or below it.
    Level,
    /// The greatest median, in the case's unit.
    AtMost(f64),
}
