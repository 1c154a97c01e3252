//! Looking at the runtime from outside. Nothing here needs a worker, or the loop's lock.

mod dump;
mod metrics;

pub use dump::{Dump, TaskInfo, dump};
pub use metrics::{Metrics, metrics};
