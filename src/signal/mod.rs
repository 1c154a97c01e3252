//! Waiting for signals.

mod dispositions;
mod kind;
mod line;
mod watcher;

use std::io;

use once_cell::sync::OnceCell;

pub use kind::SignalKind;
pub(crate) use line::describe_all;
pub use watcher::Signal;

/// Waits for Ctrl-C (`SIGINT`).
///
/// The first call, not its first poll, installs the handler, which stays for the life of the
/// process. It latches: once Ctrl-C has been pressed, every present and later call ends at once. To
/// tell one press from the next, use a [`Signal`].
///
/// # Errors
///
/// If the handler cannot be installed.
///
/// # Cancel safety
///
/// It takes nothing.
///
/// ```no_run
/// uvtask::block_on(uvtask::signal::ctrl_c())?;
/// # std::io::Result::Ok(())
/// ```
pub fn ctrl_c() -> impl Future<Output = io::Result<()>> + Send + 'static {
    static WATCHER: OnceCell<Signal> = OnceCell::new();
    // Made outside the cell's lock, since making one can run other tasks' wakers.
    let make = || Signal::new(SignalKind::Interrupt).map(|signal| WATCHER.get_or_init(|| signal));
    let watcher = crate::fork::check().and_then(|()| WATCHER.get().map_or_else(make, Ok));
    async move { Ok(watcher?.first_delivery().await?) }
}
