//! Tasks made of other tasks.

use std::future::pending;
use std::sync::Arc;
use std::{io, mem};

use futures_util::future::Either;
use futures_util::stream::{FuturesUnordered, StreamExt};

use super::boundary::{items, limit, own_task, share_task, start};
use super::take::Value;
use super::task::{Failure, Observer, uvt_task_t};
use crate::combine::{race_all, try_concurrently_all};
use crate::error::invalid_input;
use crate::runtime;
use crate::time::TimeoutExt;

/// Takes over one reference to `task`, and gives a task that ends as that does, with its result, or
/// else with UVT_ETIMEDOUT after `timeout_ms`. Then, once the new task is waited for, polled or
/// given a callback, that reference is freed, so a read loses nothing, and work runs on. A negative
/// timeout is none. Cancelling the new task cancels `task`. Timeouts, races and `uvt_task_all` nest
/// at most 128 deep, and past that fail with UVT_EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_task_timeout(
    task: *mut uvt_task_t,
    timeout_ms: i64,
) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller gives up a reference.
        let task = unsafe { own_task(task) }?;
        runtime::event_loop()?;
        let result = result_of(Arc::clone(&task), |value| mem::replace(value, Value::Taken));
        if timeout_ms <= 0 {
            return uvt_task_t::wrapping(
                task,
                async move { result.timeout(limit(timeout_ms)).await? },
            );
        }
        // These are polled in the order in which they were woken, so a late look finds which
        // stirred first.
        let expiry = async move { pending().timeout(limit(timeout_ms)).await? };
        let mut rivals = FuturesUnordered::from_iter([Either::Left(result), Either::Right(expiry)]);
        uvt_task_t::wrapping(task, async move { rivals.select_next_some().await })
    })
}

/// Waits for `task`, and gives its failure, or what `on_success` makes of its value.
async fn result_of<T>(
    task: Arc<uvt_task_t>,
    on_success: fn(&mut Value) -> T,
) -> Result<T, Failure> {
    Observer::new(&*task).await;
    task.with_outcome(|outcome| outcome.as_mut().map(on_success).map_err(|failure| failure.copy()))?
}

/// A task that succeeds once any of `tasks` has ended, well or not. `uvt_task_take_int` gives that
/// one's index. The caller keeps its references, and the others go on. Of several that have ended
/// before the call, it picks any. With no task it fails with UVT_EINVAL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_task_race(
    tasks: *const *mut uvt_task_t,
    count: usize,
) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has that many tasks.
        let tasks = unsafe { share_all(tasks, count) }?;
        let runner = |(task, index)| async move {
            Observer::new(task).await;
            index
        };
        uvt_task_t::made_of(tasks, |tasks| async move {
            let race = race_all(tasks.into_iter().zip(0..).map(runner));
            Ok(Value::Number(race.await.ok_or_else(|| invalid_input("there is no task to race"))?))
        })
    })
}

/// A task that succeeds once all of `tasks` have, or fails as soon as one does. The caller keeps
/// its references, and takes the results from those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_task_all(
    tasks: *const *mut uvt_task_t,
    count: usize,
) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has that many tasks.
        uvt_task_t::made_of(unsafe { share_all(tasks, count) }?, |tasks| {
            let all = try_concurrently_all(tasks.into_iter().map(|task| result_of(task, |_| ())));
            async { all.await.map(Value::nothing) }
        })
    })
}

unsafe fn share_all(
    tasks: *const *mut uvt_task_t,
    count: usize,
) -> io::Result<Vec<Arc<uvt_task_t>>> {
    // SAFETY: the caller has that many tasks.
    unsafe { items(tasks, count)?.iter().map(|&task| share_task(task)).collect() }
}
