//! A task's one allocation: its future and then its output, shared by a [`Job`], a [`Handle`] and
//! wakers.
//!
//! Atomic writes are most of what a small task costs, so this makes as few as it can: one to wake,
//! one to end a poll, and none for what a task does with its own waker while it is polled.
//!
//! `state.rs` says who may touch what. The allocation lives while any of the three has a share in
//! it. Nothing here is expected to unwind; if a future does, its job's share is never given up, and
//! the task leaks.
#![allow(unsafe_code)]

mod handle;
mod state;
mod waker;

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll, Waker};

pub(crate) use self::handle::Handle;
use self::state::{Ending, Next, State};
pub(crate) use self::waker::is_current_cancelled;
use super::job::Meta;
use crate::atomic::{UnsafeCell, thread};
use crate::waiters;

/// The part that does not depend on the future's type.
struct Header {
    state: State,
    table: &'static Table,
    awaiter: UnsafeCell<Option<Waker>>,
    meta: Meta,
}

#[repr(C)]
struct Cell<F: Future, S> {
    header: Header,
    schedule: S,
    stage: UnsafeCell<Stage<F>>,
}

/// Its output is `None` if it was cancelled, or has been taken.
union Stage<F: Future> {
    future: ManuallyDrop<F>,
    output: ManuallyDrop<Option<F::Output>>,
}

struct Table {
    run: unsafe fn(Raw) -> Next,
    schedule: unsafe fn(Raw),
    /// Moves the output to an `Option<F::Output>` that is not initialised.
    take_output: unsafe fn(Raw, *mut ()),
    free: unsafe fn(Raw),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Raw(NonNull<Header>);

impl Raw {
    /// # Safety
    ///
    /// The caller must have a share for as long as it uses the result.
    #[inline]
    unsafe fn header<'a>(self) -> &'a Header {
        // SAFETY: the share keeps the allocation.
        unsafe { self.0.as_ref() }
    }

    /// Takes one step, and does what follows from it.
    ///
    /// # Safety
    ///
    /// The caller must have the share that the step needs, and loses it if the step gives it up.
    #[inline]
    unsafe fn step(self, step: impl FnOnce(&State) -> Next) {
        // SAFETY: the caller vouches for the step.
        unsafe { self.follow(step(&self.header().state)) }
    }

    /// # Safety
    ///
    /// `next` must come from a step that the caller has just taken.
    #[inline]
    unsafe fn follow(self, next: Next) {
        // SAFETY: `Schedule` comes with the job's share, and `Free` says that there is no other.
        unsafe {
            match next {
                Next::Nothing => {}
                Next::Schedule => (self.header().table.schedule)(self),
                Next::Free => (self.header().table.free)(self),
            }
        }
    }
}

/// The right to poll a task once. Dropping it leaks the task, whose future may belong to another
/// thread.
#[must_use]
pub(crate) struct Job(Raw);

// SAFETY: the future and its output are `Send`, or are touched only after `ThreadBound`'s check.
unsafe impl Send for Job {}

impl Job {
    #[inline]
    pub(crate) fn meta(&self) -> &Meta {
        // SAFETY: this is a share.
        unsafe { &self.0.header().meta }
    }

    /// Polls the future, or drops it if it has been cancelled.
    #[inline]
    pub(crate) fn run(self) {
        self.run_and_keep().into_iter().for_each(Self::schedule);
    }

    /// Like [`run`](Self::run), but gives the next job to the caller, if the task is due again at
    /// once.
    #[inline]
    pub(crate) fn run_and_keep(self) -> Option<Self> {
        // SAFETY: this is the job's share, and `run` gives the outcome of its last step.
        unsafe {
            match (self.0.header().table.run)(self.0) {
                Next::Schedule => return Some(self),
                next => self.0.follow(next),
            }
        }
        None
    }

    /// Gives it to the task's scheduler.
    #[inline]
    pub(crate) fn schedule(self) {
        // SAFETY: this is the job's share.
        unsafe { self.0.follow(Next::Schedule) }
    }

    pub(crate) fn waker(&self) -> Waker {
        // SAFETY: this is a share, and it outlives the loan.
        Waker::clone(&*unsafe { waker::lend(self.0) })
    }
}

/// Makes a task. `schedule` gets a job whenever it is woken; the first is the caller's.
#[inline]
pub(crate) fn new<F, S>(meta: Meta, future: F, schedule: S) -> (Job, Handle<F::Output>)
where
    F: Future<Output: Send + 'static> + Send + 'static,
    S: Fn(Job) + Clone + Send + Sync + 'static,
{
    Cell::allocate(meta, future, Anywhere(schedule))
}

/// Like [`new`], for a future that must stay on this thread. Its jobs panic if they are run on
/// another.
pub(crate) fn new_local<F, S>(meta: Meta, future: F, schedule: S) -> (Job, Handle<F::Output>)
where
    F: Future<Output: 'static> + 'static,
    S: Fn(Job) + Clone + Send + Sync + 'static,
{
    Cell::allocate(meta, future, ThreadBound(schedule, thread::current().id()))
}

trait Scheduler: Clone + Send + Sync + 'static {
    fn schedule(self, job: Job);

    #[inline]
    fn check_thread(&self) {}
}

#[derive(Clone)]
struct Anywhere<S>(S);

impl<S: Fn(Job) + Clone + Send + Sync + 'static> Scheduler for Anywhere<S> {
    #[inline]
    fn schedule(self, job: Job) {
        self.0(job);
    }
}

#[derive(Clone)]
struct ThreadBound<S>(S, thread::ThreadId);

impl<S: Fn(Job) + Clone + Send + Sync + 'static> Scheduler for ThreadBound<S> {
    fn schedule(self, job: Job) {
        self.0(job);
    }

    fn check_thread(&self) {
        assert!(self.1 == thread::current().id(), "a local task was run on another thread");
    }
}

impl<F: Future, S: Scheduler> Cell<F, S> {
    const TABLE: Table = Table {
        run: Self::run,
        schedule: Self::schedule,
        take_output: Self::take_output,
        free: Self::free,
    };

    #[inline]
    fn allocate(meta: Meta, future: F, schedule: S) -> (Job, Handle<F::Output>) {
        let header = Header {
            state: State::new(),
            table: &Self::TABLE,
            awaiter: UnsafeCell::new(None),
            meta,
        };
        let stage = UnsafeCell::new(Stage { future: ManuallyDrop::new(future) });
        let cell = Box::write(Box::new_uninit(), Self { header, schedule, stage });
        let raw = Raw(NonNull::from(Box::leak(cell)).cast());
        // SAFETY: a new state has a handle's share, and that is the output's type.
        (Job(raw), unsafe { Handle::new(raw) })
    }

    /// # Safety
    ///
    /// As for [`Raw::header`], and `raw` must be a cell of this type. The same goes for the rest.
    #[inline]
    unsafe fn of<'a>(raw: Raw) -> &'a Self {
        // SAFETY: the header is the cell's first field, and the pointer came from the whole.
        unsafe { raw.0.cast().as_ref() }
    }

    /// Takes the job's share.
    unsafe fn run(raw: Raw) -> Next {
        // SAFETY: the job's share is held until the last step.
        let cell = unsafe { Self::of(raw) };
        cell.schedule.check_thread();
        let must_poll = cell.header.state.begin_poll();
        let poll = |cx: &mut Context<'_>| {
            // SAFETY: until `DONE` the stage is the job's, and is a future that never moves.
            cell.stage.with_mut(|stage| unsafe {
                let future = &raw mut (*stage).future;
                let output = match must_poll.then(|| Pin::new_unchecked(&mut **future).poll(cx)) {
                    Some(Poll::Pending) => return false,
                    Some(Poll::Ready(output)) => Some(output),
                    None => None,
                };
                ManuallyDrop::drop(&mut *future);
                (*stage).output = ManuallyDrop::new(output);
                true
            })
        };
        // SAFETY: these are the job's steps, in order, and `Tidy` says which parts are the job's.
        unsafe {
            let (is_done, own) = waker::polling(raw, poll);
            if !is_done {
                return raw.header().state.end_poll(own.wakers, own.is_woken);
            }
            let Ending::Tidy { wakes_awaiter, drops_output } = cell.header.state.finish(own.wakers)
            else {
                return Next::Nothing;
            };
            let awaiter = wakes_awaiter.then(|| cell.header.take_awaiter()).flatten();
            let _output = drops_output.then(|| cell.output());
            raw.step(State::drop_job);
            awaiter.into_iter().for_each(waiters::wake);
        }
        Next::Nothing
    }

    /// Takes the job's share.
    unsafe fn schedule(raw: Raw) {
        // The job may be run, and the cell freed, before the call returns.
        // SAFETY: the share is still ours while the scheduler is cloned.
        unsafe { Self::of(raw) }.schedule.clone().schedule(Job(raw));
    }

    /// Takes the output, if it is still there. It must be the caller's.
    #[inline]
    unsafe fn output(&self) -> Option<F::Output> {
        // SAFETY: the caller vouches for that.
        self.stage.with_mut(|stage| unsafe { (*(*stage).output).take() })
    }

    unsafe fn take_output(raw: Raw, target: *mut ()) {
        // SAFETY: the handle calls this after `DONE`, with a target of the right type.
        unsafe { target.cast::<Option<F::Output>>().write(Self::of(raw).output()) }
    }

    /// There must be no share left. By then the stage is empty.
    unsafe fn free(raw: Raw) {
        // SAFETY: it came from a box.
        drop(unsafe { Box::from_raw(raw.0.cast::<Self>().as_ptr()) });
    }
}

impl Header {
    /// # Safety
    ///
    /// The slot must be the caller's.
    #[inline]
    unsafe fn take_awaiter(&self) -> Option<Waker> {
        // SAFETY: the caller vouches for that.
        self.awaiter.with_mut(|slot| unsafe { (*slot).take() })
    }
}
