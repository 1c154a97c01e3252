//! Tasks that nobody awaits.

use std::error::Error;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::ending::{Ending, Never};
use crate::hook::{self, Unhandled};

/// Runs `future` on the workers with no handle to it. An `Err` or a panic goes to the
/// [error hook](crate::set_error_hook).
///
/// # Panics
///
/// In a child forked after the runtime's first use.
///
/// ```
/// uvtask::background(async {
///     uvtask::net::lookup_host("127.0.0.1", 80).await?;
///     std::io::Result::Ok(())
/// });
/// ```
#[track_caller]
pub fn background<F>(future: F)
where
    F: Future<Output: BackgroundOutput> + Send + 'static,
{
    super::spawn(Reporting { future }).detach();
}

pin_project! {
    // An `async` block would hold the future twice: as its capture, and as what it awaits.
    struct Reporting<F> {
        #[pin]
        future: F,
    }
}

impl<F: Future<Output: BackgroundOutput>> Future for Reporting<F> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.project().future.poll(cx).map(|output| {
            if let Some(error) = output.into_error() {
                hook::report(Unhandled::Background(error));
            }
        })
    }
}

/// What a [`background`] task may end with: `()`, a `Result`, or nothing because it loops for ever.
/// It is sealed.
#[diagnostic::on_unimplemented(note = "end the task with `;`, or with a `Result`")]
pub trait BackgroundOutput: Ending {
    /// The error to report, if there is one.
    fn into_error(self) -> Option<Box<dyn Error + Send + Sync>>;
}

impl BackgroundOutput for () {
    fn into_error(self) -> Option<Box<dyn Error + Send + Sync>> {
        None
    }
}

impl<T, E: Into<Box<dyn Error + Send + Sync>>> BackgroundOutput for Result<T, E> {
    fn into_error(self) -> Option<Box<dyn Error + Send + Sync>> {
        self.err().map(Into::into)
    }
}

#[doc(hidden)]
impl BackgroundOutput for Never {
    fn into_error(self) -> Option<Box<dyn Error + Send + Sync>> {
        self
    }
}
