//! Whole files.

use std::ffi::{c_char, c_void};

use super::boundary::{bytes, os_text, start};
use super::take::Value;
use super::task::uvt_task_t;
use crate::fs;

/// Reads the whole file at `path`, for `uvt_task_take_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_fs_read(path: *const c_char) -> *mut uvt_task_t {
    // SAFETY: the caller has a string.
    start(|| Ok(uvt_task_t::of(fs::read(unsafe { os_text(path) }?), Value::Bytes)))
}

/// Makes a copy of `data` all that the file at `path` holds, and creates that if need be. It runs
/// on if its task is freed, and its error then goes to the error hook.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_fs_write(
    path: *const c_char,
    data: *const c_void,
    length: usize,
) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has a string, and that many bytes.
        let writing = unsafe { fs::write(os_text(path)?, bytes(data, length)?) };
        // Not taken out early, so that an error that nobody sees still reaches the hook.
        Ok(uvt_task_t::running(async { Ok(Value::nothing(writing.await?)) }))
    })
}
