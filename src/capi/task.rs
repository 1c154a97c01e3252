//! A task that any number of C callers can observe. Whoever observes it polls it.

use std::borrow::Borrow;
use std::ffi::{c_char, c_int};
use std::io;
use std::mem::{self, MaybeUninit};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker, ready};

use super::audience::Audience;
use super::boundary::{Export, catch, given, limit, number, output, own_task, share_task, status};
use super::deferral::Deferral;
use super::take::Value;
use crate::error::invalid_input;
use crate::lock::lock;
use crate::runtime;
use crate::runtime::choice::{self, Stage};
use crate::task::Task;
use crate::time::TimeoutExt;
use crate::uv::Code;
use crate::waiters::Place;

/// What a wait or a poll gives while a task has not ended. No operation ends with it.
pub const UVT_PENDING: c_int = 1;

pub(super) type Outcome = Result<Value, Failure>;

pub(super) struct Failure {
    pub(super) code: c_int,
    cause: Option<Arc<io::Error>>,
}

impl Failure {
    pub(super) const fn new(code: c_int) -> Self {
        Self { code, cause: None }
    }

    pub(super) fn copy(&self) -> Self {
        Self { code: self.code, cause: self.cause.clone() }
    }
}

impl<E: Into<io::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        Self { code: Code::of(&error).0, cause: Some(Arc::new(error)) }
    }
}

/// The result of an operation, now or to come. It is reference-counted, and may be used from any
/// threads at once.
pub struct uvt_task_t {
    state: Mutex<State>,
    /// How many levels of tasks it is made of.
    depth: usize,
}

/// Polling a task, or dropping it, takes stack for each level.
const MAX_DEPTH: usize = 128;

/// The fields are in the order in which they must be released.
struct Locked<'a> {
    state: MutexGuard<'a, State>,
    _hook: Deferral,
}

type Operation = Pin<Box<dyn Future<Output = Outcome> + Send>>;

struct State {
    progress: Progress,
    /// Whether anybody has been told how it ended, after which that cannot change.
    is_told: bool,
    audience: Audience,
}

enum Progress {
    Running(Operation),
    /// It stands for that other task, so it passes a cancellation on.
    Wrapping(Operation, Arc<uvt_task_t>),
    /// A caller's function, which uses its memory until it returns.
    Working(Task<c_int>),
    /// Cancelled, but such a function has yet to return.
    Stopping(Operation),
    Ended(Outcome),
}

const CANCELLED: Outcome = Err(Failure::new(Code::CANCELLED.0));

impl uvt_task_t {
    fn new(progress: Progress) -> Self {
        runtime::watch_for_forks();
        Self {
            state: Mutex::new(State { progress, is_told: false, audience: Audience::Nobody }),
            depth: 0,
        }
    }

    #[inline]
    fn lock(&self) -> Locked<'_> {
        Locked { _hook: Deferral::new(), state: lock(&self.state) }
    }

    /// For a `future` that must see what happens from the call on, and in which order.
    pub(super) fn started(future: impl Future<Output = Outcome> + Send + 'static) -> Self {
        Self::new(Progress::after_a_poll(Box::pin(future), Progress::Running))
    }

    /// Like [`started`](Self::started), for a `future` that waits for `parts`.
    pub(super) fn made_of<F: Future<Output = Outcome> + Send + 'static>(
        parts: Vec<Arc<Self>>,
        future: impl FnOnce(Vec<Arc<Self>>) -> F,
    ) -> io::Result<Self> {
        let depth = depth_above(&parts)?;
        Ok(Self { depth, ..Self::started(future(parts)) })
    }

    /// Like [`started`](Self::started), for a `future` that stands for `inner`.
    pub(super) fn wrapping(
        inner: Arc<Self>,
        future: impl Future<Output = Outcome> + Send + 'static,
    ) -> io::Result<Self> {
        let depth = depth_above([&inner])?;
        let progress =
            Progress::after_a_poll(Box::pin(future), |future| Progress::Wrapping(future, inner));
        Ok(Self { depth, ..Self::new(progress) })
    }

    pub(super) fn finished(outcome: Outcome) -> Self {
        Self::new(Progress::Ended(outcome))
    }

    #[inline]
    pub(super) fn running(future: impl Future<Output = Outcome> + Send + 'static) -> Self {
        Self::new(Progress::Running(Box::pin(future)))
    }

    pub(super) fn working(work: Task<c_int>) -> Self {
        Self::new(Progress::Working(work))
    }

    /// For a request, with `convert` to make its value.
    #[inline]
    pub(super) fn of<T: Send + 'static>(
        request: Task<io::Result<T>>,
        convert: fn(T) -> Value,
    ) -> Self {
        match request.is_finished() {
            true => Self::finished(request.wait().map(convert).map_err(Failure::from)),
            false => Self::running(async move { Ok(convert(request.await?)) }),
        }
    }

    /// Gives its status. A caller that stops polling with a `place` must [`leave`](Self::leave).
    #[inline]
    fn poll(&self, place: &mut Option<Place>, waker: &Waker) -> Poll<c_int> {
        let mut locked = self.lock();
        let State { progress, is_told, audience } = &mut *locked.state;
        if !matches!(progress, Progress::Ended(_)) {
            let mut cx = Context::from_waker(audience.join(place, waker));
            // A panic ends the task, so that its callbacks still run.
            let poll = catch(|| Ok(progress.poll(&mut cx)));
            *progress = Progress::Ended(ready!(
                poll.unwrap_or_else(|error| Poll::Ready(Err(error.into())))
            ));
            audience.tell_the_rest(place);
        }
        // Its end has emptied the list.
        (*place, *is_told) = (None, true);
        Poll::Ready(if let Progress::Ended(Err(failure)) = progress { failure.code } else { 0 })
    }

    fn leave(&self, place: &mut Option<Place>) {
        lock(&self.state).audience.leave(place);
    }

    fn poll_now(&self) -> Poll<c_int> {
        let mut observer = Observer::new(self);
        choice::during(Stage::LastTry, || observer.poll_with(Waker::noop()))
    }

    /// Says whether it has yet to end.
    pub(super) fn cancel(&self) -> bool {
        let mut locked = self.lock();
        let State { progress, is_told: false, audience } = &mut *locked.state else {
            return false;
        };
        match mem::replace(progress, Progress::Ended(CANCELLED)) {
            Progress::Working(work) => *progress = Progress::stopping(work.cancel()),
            Progress::Wrapping(_, inner) if inner.cancel() => {
                *progress = Progress::stopping(Observer::new(inner))
            }
            stopping @ Progress::Stopping(_) => *progress = stopping,
            abandoned => drop(abandoned),
        }
        audience.wake();
        matches!(progress, Progress::Stopping(_))
    }

    /// Shows `use_it` how the task has ended. It fails with `EAGAIN` if it has not.
    #[inline]
    pub(super) fn with_outcome<T>(&self, use_it: impl FnOnce(&mut Outcome) -> T) -> io::Result<T> {
        let mut locked = self.lock();
        if !locked.state.is_told {
            drop(locked);
            let _ = self.poll_now();
            locked = self.lock();
        }
        match &mut locked.state.progress {
            Progress::Ended(outcome) => Ok(use_it(outcome)),
            _ => Err(io::ErrorKind::WouldBlock.into()),
        }
    }
}

fn depth_above<'a>(parts: impl IntoIterator<Item = &'a Arc<uvt_task_t>>) -> io::Result<usize> {
    match parts.into_iter().map(|part| part.depth).max().unwrap_or(0) {
        MAX_DEPTH => Err(invalid_input(format!("tasks are nested more than {MAX_DEPTH} deep"))),
        deepest => Ok(deepest + 1),
    }
}

impl Progress {
    fn after_a_poll(mut future: Operation, pending: impl FnOnce(Operation) -> Self) -> Self {
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => Self::Ended(outcome),
            Poll::Pending => pending(future),
        }
    }

    fn stopping(wait: impl Future + Send + 'static) -> Self {
        Self::Stopping(Box::pin(async {
            wait.await;
            CANCELLED
        }))
    }

    #[inline]
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Outcome> {
        match self {
            Self::Running(future) | Self::Wrapping(future, _) | Self::Stopping(future) => {
                future.as_mut().poll(cx)
            }
            Self::Working(work) => Pin::new(work).poll(cx).map(|result| match result {
                ..0 => Err(Failure::new(result)),
                _ => Ok(Value::Number(result.into())),
            }),
            Self::Ended(_) => Poll::Pending,
        }
    }
}

/// One wait for a task's status.
pub(super) struct Observer<T: Borrow<uvt_task_t>> {
    pub(super) task: T,
    place: Option<Place>,
}

impl<T: Borrow<uvt_task_t>> Observer<T> {
    pub(super) fn new(task: T) -> Self {
        Self { task, place: None }
    }

    #[inline]
    pub(super) fn poll_with(&mut self, waker: &Waker) -> Poll<c_int> {
        self.task.borrow().poll(&mut self.place, waker)
    }
}

impl<T: Borrow<uvt_task_t> + Unpin> Future for Observer<T> {
    type Output = c_int;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<c_int> {
        self.poll_with(cx.waker())
    }
}

impl<T: Borrow<uvt_task_t>> Drop for Observer<T> {
    #[inline]
    fn drop(&mut self) {
        if self.place.is_some() {
            self.task.borrow().leave(&mut self.place);
        }
    }
}

/// Blocks this thread until the task has ended, and gives its status: 0, or a negative code. If
/// `timeout_ms` runs out first it gives UVT_PENDING, and the task goes on. A negative timeout is
/// none. It runs no callbacks.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_wait(task: Option<&uvt_task_t>, timeout_ms: i64) -> c_int {
    number(|| {
        let task = given(task)?;
        Ok(match task.poll_now() {
            Poll::Ready(status) => status,
            Poll::Pending if timeout_ms == 0 => UVT_PENDING,
            Poll::Pending => {
                if timeout_ms > 0 {
                    runtime::event_loop()?;
                }
                runtime::wait(Observer::new(task).timeout(limit(timeout_ms))).unwrap_or(UVT_PENDING)
            }
        })
    })
}

/// The task's status, or UVT_PENDING. It does not block.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_poll(task: Option<&uvt_task_t>) -> c_int {
    uvt_task_wait(task, 0)
}

/// Ends the task with UVT_ECANCELED, unless a wait, a poll or a callback has already been told how
/// it ended. A read or an accept loses nothing, and a connect or a lookup is abandoned. A send or a
/// file's write still goes out. Work that has begun is not interrupted: its task ends once it has
/// returned.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_cancel(task: Option<&uvt_task_t>) -> c_int {
    status(|| given(task).map(|task| _ = task.cancel()))
}

/// Gives another reference to the same task, which must be freed too. NULL gives NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_task_ref(task: *const uvt_task_t) -> *mut uvt_task_t {
    // SAFETY: the caller has a reference.
    unsafe { share_task(task) }.map_or(std::ptr::null_mut(), |task| Arc::into_raw(task).cast_mut())
}

/// Gives up one reference. With the last, a send, a file's write or work runs on, and anything else
/// is abandoned. Bytes, a datagram or a connection that was not taken goes back to where it came
/// from. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_task_free(task: *mut uvt_task_t) {
    // SAFETY: the caller gives up a reference.
    status(|| unsafe { own_task(task) }.map(drop));
}

/// Why the task failed, in words that may name a path or a host. Free the string with `uvt_free`.
/// It fails with UVT_EINVAL if the task succeeded, and with UVT_EAGAIN if it has not ended.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_error_message(
    task: Option<&uvt_task_t>,
    message: Option<&mut MaybeUninit<*mut c_char>>,
) -> c_int {
    output(message, || {
        let failure =
            given(task)?.with_outcome(|outcome| outcome.as_ref().err().map(Failure::copy))?;
        let Failure { code, cause } = given(failure)?;
        let words = cause.map_or_else(
            || Code(code).c_message().to_string_lossy().into_owned(),
            |cause| cause.to_string(),
        );
        Ok(Export::of(words.as_bytes())?.hand_out())
    })
}
