//! The error hook: where failures go when no caller is there to receive them.

use std::any::Any;
use std::error::Error;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use crate::lock::lock;

/// What a panic carries.
pub(crate) type Panic = Box<dyn Any + Send>;

type Hook = Arc<dyn Fn(&Unhandled) + Send + Sync>;

static HOOK: Mutex<Option<Hook>> = Mutex::new(None);

/// A failure with no caller to return it to. See [`set_error_hook`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Unhandled {
    /// A panic that nobody awaited, with its message: in a task, a destructor or a waker.
    Panic(String),
    /// The error of a future given to [`background`](crate::background), or of a change to a file
    /// whose task was dropped.
    Background(Box<dyn Error + Send + Sync>),
    /// An error that had no [callback](crate::callback) to handle it, outside `callback::run`.
    Callback(io::Error),
    /// A listener ran out of descriptors or memory. It backs off and carries on.
    Accept(io::Error),
    /// A closed stream gave up on its peer with bytes undelivered, and reset the connection.
    Undelivered(io::Error),
    /// The runtime could not start a thread, reached a limit, or ignored a bad setting.
    Runtime(io::Error),
}

impl fmt::Display for Unhandled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panic(message) => write!(f, "a panic that nobody awaited: {message}"),
            Self::Background(error) => write!(f, "a background task failed: {error}"),
            Self::Callback(error) => write!(f, "an error had no callback to handle it: {error}"),
            Self::Accept(error) => write!(f, "cannot accept connections for now: {error}"),
            Self::Undelivered(error) => write!(f, "a closed stream lost its last bytes: {error}"),
            Self::Runtime(error) => error.fmt(f),
        }
    }
}

impl Error for Unhandled {}

/// Replaces the function that hears of [`Unhandled`] failures. The default prints them to stderr,
/// at most ten a second, and says how many it left out.
///
/// The hook runs on whichever thread meets the failure, with none of this crate's locks held,
/// and may call the rest of this crate. It should not block for long. A panic in it is ignored.
///
/// ```
/// uvtask::set_error_hook(|failure| eprintln!("my server: {failure}"));
/// ```
pub fn set_error_hook(hook: impl Fn(&Unhandled) + Send + Sync + 'static) {
    // The old hook's destructor must not run under the lock.
    let _replaced = lock(&HOOK).replace(Arc::new(hook));
}

/// Gives `failure` to the hook. Never unwinds.
pub(crate) fn report(failure: Unhandled) {
    let hook = lock(&HOOK).clone();
    silence(move || match hook {
        Some(hook) => hook(&failure),
        None => print(&failure),
    });
}

/// Runs the default hook's write, so that a stderr with no reader does not kill the host. That
/// takes a higher layer, so the runtime supplies it as it starts.
pub(crate) static WITHOUT_SIGPIPE: OnceLock<fn(&dyn Fn())> = OnceLock::new();

/// The default hook. A flood of failing clients must not become a flood of output.
pub(crate) fn print(failure: &Unhandled) {
    const EACH_SECOND: usize = 10;
    /// When the present second began, and how many have come in it.
    static RECENT: Mutex<Option<(Instant, usize)>> = Mutex::new(None);

    let mut text = String::new();
    let mut recent = lock(&RECENT);
    if let Some((_, count)) = recent.take_if(|(began, _)| began.elapsed() >= Duration::from_secs(1))
        && count > EACH_SECOND
    {
        text += &format!("uvtask: {} failures were not shown\n", count - EACH_SECOND);
    }
    let (_, count) = recent.get_or_insert_with(|| (Instant::now(), 0));
    *count += 1;
    let count = *count;
    drop(recent);
    if count <= EACH_SECOND {
        text += &format!("uvtask: {failure}\n");
    } else if count == EACH_SECOND + 1 {
        text += "uvtask: further failures in this second are not shown\n";
    }
    let write = || _ = io::stderr().write_all(text.as_bytes());
    WITHOUT_SIGPIPE.get().map_or_else(write, |without_sigpipe| without_sigpipe(&write));
}

pub(crate) fn report_panic(payload: Panic) {
    report(Unhandled::Panic(panic_message(&payload).to_owned()));
    silence(move || drop(payload));
}

/// Runs user code whose panic has no caller to unwind into.
#[inline]
pub(crate) fn contain(code: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(code)) {
        report_panic(payload);
    }
}

pub(crate) fn panic_message(payload: &Panic) -> &str {
    let formatted = || payload.downcast_ref::<String>().map(String::as_str);
    let literal = payload.downcast_ref::<&str>().copied();
    literal.or_else(formatted).unwrap_or("(not a string)")
}

fn silence(code: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(code)) {
        // A payload's destructor can panic too, without end.
        panic::catch_unwind(AssertUnwindSafe(|| drop(payload))).unwrap_or_else(mem::forget);
    }
}
