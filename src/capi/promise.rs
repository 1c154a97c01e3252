//! Tasks that the caller finishes: by hand, or with a function on the pool.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use super::boundary::{Opaque, create, free, given, start, status};
use super::take::Value;
use super::task::{Failure, uvt_task_t};
use crate::error::invalid_input;
use crate::task::{Promise, spawn_blocking};
use crate::uv::Code;

/// The giving half of a task. Any thread may settle it, once.
pub struct uvt_promise_t(Promise<Result<Opaque, c_int>>);

impl uvt_promise_t {
    fn settle(promise: Option<&Self>, result: Result<Opaque, c_int>) -> std::io::Result<()> {
        Ok(given(promise)?.0.resolve(result).map_err(|_| Code(-libc::EALREADY))?)
    }
}

/// Makes a promise and its task. Free them with `uvt_promise_free` and `uvt_task_free`, in any
/// order.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_promise_new(
    promise: Option<&mut MaybeUninit<*mut uvt_promise_t>>,
    task: Option<&mut MaybeUninit<*mut uvt_task_t>>,
) -> c_int {
    create(promise, || {
        let (task, (promise, result)) = (given(task)?, Promise::<Result<Opaque, c_int>>::new());
        task.write(start(|| {
            Ok(uvt_task_t::running(async {
                result.await?.map(Value::Pointer).map_err(Failure::new)
            }))
        }));
        Ok(uvt_promise_t(promise))
    })
}

/// Ends the promise's task with `value`, for `uvt_task_take_pointer`. It fails with UVT_EALREADY if
/// it has been settled.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_promise_resolve(
    promise: Option<&uvt_promise_t>,
    value: *mut c_void,
) -> c_int {
    status(|| uvt_promise_t::settle(promise, Ok(Opaque::new(value))))
}

/// Like `uvt_promise_resolve`, but fails the task with `code`, which must be negative.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_promise_reject(promise: Option<&uvt_promise_t>, code: c_int) -> c_int {
    status(|| match code {
        ..0 => uvt_promise_t::settle(promise, Err(code)),
        _ => Err(invalid_input("an error's code is negative")),
    })
}

/// Frees the promise. If it has not been settled, its task ends with UVT_ECANCELED. NULL is
/// ignored.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_promise_free(promise: Option<Box<uvt_promise_t>>) {
    free(promise, |_| ());
}

/// A function that may block. A negative result fails its task with that code; any other is for
/// `uvt_task_take_int`.
pub type uvt_work_t = Option<unsafe extern "C" fn(context: *mut c_void) -> c_int>;

/// Calls `work` on a thread of the blocking pool. `context` must stay valid until the task has
/// ended, even if it is cancelled; freeing the task, or a timeout, does not stop the work. It runs
/// with asynchronous signals blocked, which a child of `system` or `popen` would inherit;
/// `uvt_spawn` clears them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_queue_work(work: uvt_work_t, context: *mut c_void) -> *mut uvt_task_t {
    start(|| {
        let (work, context) = (given(work)?, Opaque::new(context));
        // SAFETY: the caller gave this function and context.
        Ok(uvt_task_t::working(spawn_blocking(move || unsafe { work(context.get()) })))
    })
}

/// Whether the task of the work that is calling has been cancelled, so that long work can end
/// early.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_is_cancelled() -> bool {
    crate::is_cancelled()
}
