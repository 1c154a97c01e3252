//! The one way in from C, and every conversion of a pointer.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;
use std::{io, ptr, slice};

use super::task::uvt_task_t;
use crate::error::invalid_input;
use crate::runtime::{budget, thread};
use crate::uv::Code;
use crate::{fork, hook};

/// Runs one call from C. No panic gets past it.
#[inline]
fn guard<T>(call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    fork::check()?;
    thread::shun_signals();
    // C goes back to its queue between calls, so it needs no budget to be fair.
    budget::refill();
    catch(call)
}

/// Makes an error of a panic.
#[inline]
pub(super) fn catch<T>(call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|payload| Err(io::Error::other(hook::panic_message(&payload).to_owned())))
}

/// For a call that gives a number, or a negative code.
#[inline]
pub(super) fn number(call: impl FnOnce() -> io::Result<c_int>) -> c_int {
    guard(call).unwrap_or_else(|error| Code::of(&error).0)
}

#[inline]
pub(super) fn status(call: impl FnOnce() -> io::Result<()>) -> c_int {
    number(|| call().map(|()| 0))
}

/// For a call with one result, which is written only on success, and is not made if it could not
/// be.
pub(super) fn output<T>(
    out: Option<&mut MaybeUninit<T>>,
    call: impl FnOnce() -> io::Result<T>,
) -> c_int {
    status(|| {
        given(out)?.write(call()?);
        Ok(())
    })
}

/// For a call that makes a handle.
pub(super) fn create<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    call: impl FnOnce() -> io::Result<T>,
) -> c_int {
    output(out, || call().map(hand_out))
}

/// For a call that gives a task. If it cannot start, the task has failed.
#[inline]
pub(super) fn start(call: impl FnOnce() -> io::Result<uvt_task_t>) -> *mut uvt_task_t {
    let task = guard(call).unwrap_or_else(|error| uvt_task_t::finished(Err(error.into())));
    Arc::into_raw(Arc::new(task)).cast_mut()
}

/// Frees a handle. That is also safe in a forked child, which only gives up its own descriptor.
pub(super) fn free<T>(handle: Option<Box<T>>, close: impl FnOnce(&T)) {
    status(|| given(handle.as_deref()).map(close));
    hook::contain(|| drop(handle));
}

pub(super) fn hand_out<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

#[inline]
pub(super) fn given<T>(argument: Option<T>) -> io::Result<T> {
    argument.ok_or_else(|| invalid_input("an argument is NULL"))
}

/// Takes over the caller's reference.
#[inline]
pub(super) unsafe fn own_task(task: *const uvt_task_t) -> io::Result<Arc<uvt_task_t>> {
    // SAFETY: every task that C has came from `Arc::into_raw`.
    given((!task.is_null()).then(|| unsafe { Arc::from_raw(task) }))
}

/// Makes a reference beside the caller's.
pub(super) unsafe fn share_task(task: *const uvt_task_t) -> io::Result<Arc<uvt_task_t>> {
    // SAFETY: the caller's reference is not dropped.
    Ok(Arc::clone(&std::mem::ManuallyDrop::new(unsafe { own_task(task) }?)))
}

/// A null pointer is fine if there are no items.
#[inline]
pub(super) unsafe fn items<'a, T>(start: *const T, count: usize) -> io::Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if start.is_null() || count > isize::MAX as usize / size_of::<T>() {
        return Err(invalid_input("an array is NULL, or longer than memory"));
    }
    // SAFETY: the caller has that many.
    Ok(unsafe { slice::from_raw_parts(start, count) })
}

#[inline]
pub(super) unsafe fn bytes<'a>(data: *const c_void, length: usize) -> io::Result<&'a [u8]> {
    // SAFETY: the caller has that many.
    unsafe { items(data.cast(), length) }
}

pub(super) unsafe fn os_text<'a>(text: *const c_char) -> io::Result<&'a OsStr> {
    // SAFETY: the caller has a string.
    given((!text.is_null()).then(|| OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes())))
}

pub(super) unsafe fn text<'a>(text: *const c_char) -> io::Result<&'a str> {
    // SAFETY: the caller has a string.
    unsafe { os_text(text) }?.to_str().ok_or_else(|| invalid_input("a name is not UTF-8"))
}

/// The strings of an array that ends with a null pointer.
pub(super) unsafe fn os_texts<'a>(list: *const *const c_char) -> io::Result<Vec<&'a OsStr>> {
    given((!list.is_null()).then_some(()))?;
    // SAFETY: nothing is read past the null pointer.
    Ok((0..).map_while(|index| unsafe { os_text(list.add(index).read()) }.ok()).collect())
}

/// C's `int` for a port, since a narrower type would wrap in silence.
pub(super) fn port(port: c_int) -> io::Result<u16> {
    port.try_into().map_err(|_| invalid_input(format!("{port} is not a port")))
}

/// A negative time is no limit.
pub(super) fn limit(milliseconds: i64) -> Duration {
    milliseconds.try_into().map_or(Duration::MAX, Duration::from_millis)
}

/// A copy for `uvt_free`, with a zero byte after it. It is freed unless it is handed out.
pub(super) struct Export<T>(*mut T);

impl<T: Copy> Export<T> {
    #[inline]
    pub(super) fn of(items: &[T]) -> io::Result<Self> {
        let size = size_of_val(items);
        // SAFETY: the new memory has room for the items and one byte more, and C's types'
        // alignment.
        unsafe {
            let start = libc::malloc(size + 1).cast::<T>();
            if start.is_null() {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            ptr::copy_nonoverlapping(items.as_ptr(), start, items.len());
            start.cast::<u8>().add(size).write(0);
            Ok(Self(start))
        }
    }

    #[inline]
    pub(super) fn hand_out<U>(self) -> *mut U {
        std::mem::ManuallyDrop::new(self).0.cast()
    }
}

impl<T> Drop for Export<T> {
    fn drop(&mut self) {
        // SAFETY: it came from `malloc`, and was not handed out.
        unsafe { libc::free(self.0.cast()) };
    }
}

/// A caller's pointer, which is only ever given back.
#[derive(Clone, Copy)]
pub(super) struct Opaque(*mut c_void);

// SAFETY: it is never followed here, and the header says which threads get it.
unsafe impl Send for Opaque {}
// SAFETY: as above.
unsafe impl Sync for Opaque {}

impl Opaque {
    pub(super) fn new(pointer: *mut c_void) -> Self {
        Self(pointer)
    }

    pub(super) fn get(self) -> *mut c_void {
        self.0
    }
}

/// Frees bytes, a string or an array that this library handed out. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_free(memory: *mut c_void) {
    // SAFETY: it is an `Export` that was handed out.
    unsafe { libc::free(memory) };
}
