//! From futures and streams to callbacks, and back.

use std::pin::pin;

use futures_core::Stream;
use futures_util::StreamExt;

use super::Handle;
use super::dispatcher::{current, finish, start, step};
use crate::error::Dropped;
use crate::task::{Promise, Task};

/// Calls `callback` with the output of `future`, which need not be `Send`. Clearing the handle
/// drops the future.
///
/// ```
/// use uvtask::callback::{run, when};
///
/// when(uvtask::fs::metadata("/"), |found| assert!(found.unwrap().is_dir()));
/// run().unwrap();
/// ```
#[track_caller]
pub fn when<F>(future: F, callback: impl FnOnce(F::Output) + 'static) -> Handle
where
    F: IntoFuture + 'static,
{
    start(async move {
        let output = future.await;
        finish(|| callback(output)).await;
    })
}

/// Calls `callback` with each item of `stream`, such as a signal, a watcher or a channel's
/// receiver. Its handle can [`pause`](Handle::pause) that, and clearing it drops the stream.
#[track_caller]
pub fn each<S: Stream + 'static>(
    stream: S,
    callback: impl FnMut(&Handle, S::Item) + 'static,
) -> Handle {
    each_then(stream, callback, || ())
}

/// Like [`each`], and calls `at_end` if the stream ends.
#[track_caller]
pub fn each_then<S: Stream + 'static>(
    stream: S,
    mut callback: impl FnMut(&Handle, S::Item) + 'static,
    at_end: impl FnOnce() + 'static,
) -> Handle {
    start(async move {
        let (handle, mut stream) = (current(), pin!(stream));
        while let Some(item) = stream.next().await {
            step(|| callback(&handle, item)).await;
        }
        finish(at_end).await;
    })
}

/// Gives `call` a callback, and returns a task for the value that it is called with. If it is
/// dropped instead, the task ends with [`Dropped`].
///
/// Await the task. Blocking on it with `wait` would keep this thread's callbacks from running.
///
/// ```
/// use uvtask::callback::{promisify, set_immediate};
///
/// let answer = promisify(|done| set_immediate(|| done(42)));
/// assert_eq!(uvtask::block_on(answer), Ok(42));
/// ```
pub fn promisify<T: 'static, R>(
    call: impl FnOnce(Box<dyn FnOnce(T)>) -> R,
) -> Task<Result<T, Dropped>> {
    let (promise, task) = Promise::new();
    call(Box::new(move |value| drop(promise.resolve(value))));
    task
}
