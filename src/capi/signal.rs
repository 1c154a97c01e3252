//! Watching for a signal.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use super::boundary::{create, free, given, start};
use super::take::Value;
use super::task::uvt_task_t;
use crate::signal::{Signal, SignalKind};

/// A watcher of one signal. Any thread may use it.
pub struct uvt_signal_t(Signal);

/// Installs a handler for the signal `number`. At least one of the host's threads must leave it
/// unblocked. Free the watcher with `uvt_signal_free`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_signal_new(
    number: c_int,
    watcher: Option<&mut MaybeUninit<*mut uvt_signal_t>>,
) -> c_int {
    create(watcher, || Signal::new(SignalKind::from_raw(number)).map(uvt_signal_t))
}

/// A task that succeeds at the next delivery. One that comes between two calls is kept.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_signal_recv(watcher: Option<&uvt_signal_t>) -> *mut uvt_task_t {
    start(|| {
        let signal = given(watcher)?.0.clone();
        Ok(uvt_task_t::running(async move { Ok(Value::nothing(signal.recv().await?)) }))
    })
}

/// Ends the watcher's pending tasks with UVT_ECANCELED, and frees it. With a signal's last watcher,
/// its earlier disposition comes back. NULL is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_signal_free(watcher: Option<Box<uvt_signal_t>>) {
    free(watcher, |watcher| watcher.0.stop());
}
