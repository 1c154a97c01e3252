//! The library as a whole: its version, its errors, its settings and its state.

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::time::Duration;

use super::boundary::{Export, Opaque, given, items, limit, output, status};
use super::deferral::call_when_unlocked;
use super::task::UVT_PENDING;
use crate::error::invalid_input;
use crate::hook::{self, Unhandled};
use crate::uv::Code;
use crate::{Config, drain, dump, metrics};

/// The library's version, such as "0.1.0". The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The name of a code, such as "ECONNREFUSED". The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_err_name(code: c_int) -> *const c_char {
    match code {
        0 => c"OK",
        UVT_PENDING => c"PENDING",
        _ => Code(code).c_name(),
    }
    .as_ptr()
}

/// What a code means, such as "connection refused". The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_strerror(code: c_int) -> *const c_char {
    match code {
        0 => c"success",
        UVT_PENDING => c"not finished yet",
        _ => Code(code).c_message(),
    }
    .as_ptr()
}

/// Blocks until exit would cut no stream or file short, or fails with UVT_ETIMEDOUT. A negative
/// timeout is none. Exit itself waits for nothing.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_drain(timeout_ms: i64) -> c_int {
    status(|| Ok(drain(limit(timeout_ms))?))
}

/// Hears of a failure that has no caller, with its code. The message is lent until the call
/// returns.
pub type uvt_error_hook_t =
    Option<unsafe extern "C" fn(code: c_int, message: *const c_char, context: *mut c_void)>;

/// Replaces the default hook, which prints to stderr; NULL brings that back. The hook is called on
/// whichever thread meets the failure, also on several at once, and should not block. A call that
/// is under way may outlast this one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_set_error_hook(hook: uvt_error_hook_t, context: *mut c_void) -> c_int {
    let context = Opaque::new(context);
    status(|| {
        hook::set_error_hook(move |failure| {
            let Some(hook) = hook else { return hook::print(failure) };
            let message = CString::new(failure.to_string().replace('\0', " ")).unwrap_or_default();
            let code = code_of(failure);
            // SAFETY: the caller gave this function and context, and the message outlives the call.
            call_when_unlocked(move || unsafe { hook(code, message.as_ptr(), context.get()) });
        });
        Ok(())
    })
}

fn code_of(failure: &Unhandled) -> c_int {
    let error = match failure {
        Unhandled::Panic(_) => None,
        Unhandled::Background(error) => error.downcast_ref(),
        Unhandled::Callback(error)
        | Unhandled::Accept(error)
        | Unhandled::Undelivered(error)
        | Unhandled::Runtime(error) => Some(error),
    };
    error.map_or(libuv_sys2::uv_errno_t_UV_UNKNOWN, |error| Code::of(error).0)
}

/// Threads that run the library's own tasks. The default is the number of cores.
pub const UVT_SETTING_WORKERS: c_int = 1;
/// How many pieces of work and file calls run at once. The default is 512.
pub const UVT_SETTING_MAX_BLOCKING_THREADS: c_int = 2;
/// The bytes that one stream's queued sends may hold. The default is 64 MiB.
pub const UVT_SETTING_SEND_QUEUE_LIMIT: c_int = 3;
/// Whether to poll for up to 50 microseconds before sleeping, while waits are that short. The
/// default is 1.
pub const UVT_SETTING_BUSY_POLL: c_int = 4;
/// Whether to count UVT_METRIC_IDLE_NS. The default is 0.
pub const UVT_SETTING_IDLE_TIME_ACCOUNTING: c_int = 5;
/// Whether to keep a sampling profiler from waking the loop. The default is 0.
pub const UVT_SETTING_BLOCK_SIGPROF: c_int = 6;

/// One setting, by its UVT_SETTING_ name.
#[repr(C)]
pub struct uvt_setting_t {
    pub name: c_int,
    pub value: usize,
}

/// Applies `count` settings. It works once, before anything else is used, and otherwise fails with
/// UVT_EALREADY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_configure(settings: *const uvt_setting_t, count: usize) -> c_int {
    let set = |config: Config, &uvt_setting_t { name, value }: &uvt_setting_t| {
        Ok(match name {
            UVT_SETTING_WORKERS => config.workers(value),
            UVT_SETTING_MAX_BLOCKING_THREADS => config.max_blocking_threads(value),
            UVT_SETTING_SEND_QUEUE_LIMIT => config.send_queue_limit(value),
            UVT_SETTING_BUSY_POLL => config.busy_poll(value != 0),
            UVT_SETTING_IDLE_TIME_ACCOUNTING => config.idle_time_accounting(value != 0),
            UVT_SETTING_BLOCK_SIGPROF => config.block_sigprof(value != 0),
            _ => return Err(invalid_input(format!("{name} is no setting"))),
        })
    };
    status(|| {
        // SAFETY: the caller has that many.
        unsafe { items(settings, count) }?.iter().try_fold(Config::new(), set)?.apply()
    })
}

/// Turns of the loop so far.
pub const UVT_METRIC_LOOP_TURNS: c_int = 1;
/// How long the loop has slept, with UVT_SETTING_IDLE_TIME_ACCOUNTING.
pub const UVT_METRIC_IDLE_NS: c_int = 2;
/// The longest that nobody has been driving the loop.
pub const UVT_METRIC_MAX_LOOP_DELAY_NS: c_int = 3;
/// Streams, listeners, sockets, children and watched signals.
pub const UVT_METRIC_HANDLES: c_int = 4;
/// Bytes that are sent but not yet in the kernel.
pub const UVT_METRIC_QUEUED_BYTES: c_int = 5;
/// Timers that are being waited for.
pub const UVT_METRIC_TIMERS: c_int = 6;
/// Threads for work, files and lookups.
pub const UVT_METRIC_POOL_THREADS: c_int = 7;
/// Jobs that wait for one of those.
pub const UVT_METRIC_POOL_BACKLOG: c_int = 8;

/// One figure, by its UVT_METRIC_ name.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_metric(name: c_int, value: Option<&mut MaybeUninit<u64>>) -> c_int {
    let nanoseconds = |time: Duration| time.as_nanos() as u64;
    output(value, || {
        let all = metrics();
        given(match name {
            UVT_METRIC_LOOP_TURNS => Some(all.loop_turns),
            UVT_METRIC_IDLE_NS => Some(all.idle_time.map_or(0, nanoseconds)),
            UVT_METRIC_MAX_LOOP_DELAY_NS => Some(nanoseconds(all.max_loop_delay)),
            UVT_METRIC_HANDLES => Some(all.handles as u64),
            UVT_METRIC_QUEUED_BYTES => Some(all.queued_bytes as u64),
            UVT_METRIC_TIMERS => Some(all.timers as u64),
            UVT_METRIC_POOL_THREADS => Some(all.pool_threads as u64),
            UVT_METRIC_POOL_BACKLOG => Some(all.pool_backlog as u64),
            _ => None,
        })
    })
}

/// Describes all that is alive, for finding a hang or a leak. Free the text with `uvt_free`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_dump(text: Option<&mut MaybeUninit<*mut c_char>>) -> c_int {
    output(text, || Ok(Export::of(dump().to_string().as_bytes())?.hand_out()))
}
