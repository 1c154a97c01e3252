//! Tasks and promises: starting work, and getting its result.

mod background;
mod ending;
mod guarded;
mod handle;
mod priority;
mod promise;
mod shared;
mod spawn;
mod yield_now;

pub use background::{BackgroundOutput, background};
pub(crate) use ending::{Ending, Never};
pub(crate) use guarded::{Guarded, Outcome};
pub use handle::Task;
pub use priority::Priority;
pub use promise::Promise;
pub use shared::Shared;
pub(crate) use spawn::spawn_inline;
pub use spawn::{spawn, spawn_blocking, spawn_local, spawn_with};
pub use yield_now::yield_now;
