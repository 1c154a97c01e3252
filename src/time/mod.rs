//! Sleeping, timeouts and repeating timers.
//!
//! Nothing here fires before its deadline, as [`Instant`](std::time::Instant) measures it. Timers
//! that are due together fire in the order of their deadlines.

mod countdown;
mod interval;
mod queue;
mod sleep;
mod timeout;
mod timer;
pub(crate) mod wheel;

pub use interval::{Interval, interval};
pub(crate) use queue::count;
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Timeout, TimeoutExt, TryTimeout};
pub use timer::Timer;
