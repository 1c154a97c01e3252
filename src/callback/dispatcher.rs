//! Runs one thread's callbacks in Node's order, from a local task that lasts for as long as there
//! are any.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::Handle;
use super::abandon;
use super::schedule::{Phase, Schedule, Work};
use crate::fork;
use crate::hook::{self, Panic, Unhandled};
use crate::runtime::budget;
use crate::runtime::local::{self, Queue};
use crate::task::spawn_local;
use crate::time::{Sleep, sleep_until};

thread_local! {
    static DISPATCHER: Dispatcher = Dispatcher::new();
}

pub(super) struct Dispatcher {
    /// Never borrowed while a user's code runs.
    pub(super) schedule: RefCell<Schedule>,
    task: Cell<TaskState>,
    /// The activity that is being polled.
    running: Cell<Option<Handle>>,
    /// Present during a call of `run`.
    pub(super) caller: RefCell<Option<Waker>>,
    /// The local tasks that that call is inside, and so cannot wait for.
    pub(super) enclosing_tasks: Cell<usize>,
    /// For that call to end with. Nothing else runs until it has.
    pub(super) failure: Cell<Option<Failure>>,
    pub(super) is_halted: Cell<bool>,
    pub(super) is_dispatching: Cell<bool>,
}

#[derive(Default)]
enum TaskState {
    #[default]
    Absent,
    /// It will look at the schedule before it next waits.
    Awake,
    Asleep(Waker),
}

pub(super) enum Failure {
    Error(io::Error),
    Panic(Panic),
}

/// Calls `use_it`, unless the thread is ending.
#[inline]
pub(super) fn with<T>(use_it: impl FnOnce(&Dispatcher) -> T) -> Option<T> {
    DISPATCHER.try_with(use_it).ok()
}

/// Adds to the schedule, and sees that it is looked at. On a thread that is ending, it drops the
/// work.
#[inline]
#[track_caller]
pub(super) fn submit(add: impl FnOnce(&mut Schedule) -> Handle) -> Handle {
    fork::assert_parent();
    if with(Dispatcher::needs_task) == Some(true) {
        start_task();
    }
    let added = with(|dispatcher| {
        dispatcher.wake();
        add(&mut dispatcher.schedule.borrow_mut())
    });
    added.unwrap_or(Handle::NONE)
}

#[cold]
#[track_caller]
fn start_task() {
    if Queue::is_ending() {
        return;
    }
    // This may panic, and must do so before there is a `Turns` to drop.
    drop(Queue::current());
    with(|dispatcher| dispatcher.task.set(TaskState::Awake));
    spawn_local(Turns { alarm: None, has_ended: false }).detach();
}

/// Starts polling `future` in the I/O phase. It calls back through [`step`].
#[track_caller]
pub(super) fn start(future: impl Future<Output = ()> + 'static) -> Handle {
    let future = Box::pin(future);
    submit(|schedule| schedule.add_activity(future))
}

/// For an activity: makes one callback, and runs the ticks that it queued. It goes no further while
/// the activity is paused or cleared, or `run` is ending.
#[inline]
pub(super) fn step(callback: impl FnOnce()) -> impl Future<Output = ()> {
    let mut callback = Some(callback);
    poll_fn(move |cx| {
        let goes_on = with(|dispatcher| {
            if let Some(callback) = callback.take_if(|_| dispatcher.may_go_on()) {
                dispatcher.call(callback);
                dispatcher.run_ticks();
            }
            dispatcher.may_go_on()
        });
        if goes_on == Some(true) {
            return budget::poll_spend(cx);
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

/// For an activity: makes its last callback, by which time it no longer counts as being to come.
pub(super) fn finish(callback: impl FnOnce()) -> impl Future<Output = ()> {
    step(|| {
        current().clear();
        callback();
    })
}

/// The activity that is being polled.
pub(super) fn current() -> Handle {
    with(|dispatcher| dispatcher.running.get()).flatten().unwrap_or(Handle::NONE)
}

/// Ends `run` with an error that has no handler.
pub(super) fn throw(error: io::Error) {
    with(|dispatcher| dispatcher.fail(Failure::Error(error)));
}

impl Dispatcher {
    fn new() -> Self {
        Self {
            schedule: RefCell::new(Schedule::new()),
            task: Cell::default(),
            running: Cell::default(),
            caller: RefCell::default(),
            enclosing_tasks: Cell::default(),
            failure: Cell::default(),
            is_halted: Cell::default(),
            is_dispatching: Cell::default(),
        }
    }

    #[inline]
    fn needs_task(&self) -> bool {
        let state = self.task.take();
        let is_absent = matches!(state, TaskState::Absent);
        self.task.set(state);
        is_absent
    }

    /// Whether the running activity may call back.
    #[inline]
    fn may_go_on(&self) -> bool {
        let mut schedule = self.schedule.borrow_mut();
        let entry = self.running.get().and_then(|running| schedule.get(running));
        entry.is_some_and(|entry| !entry.is_paused) && !self.is_halted.get()
    }

    /// Has the task look at the schedule again, if there is a task.
    #[inline]
    pub(super) fn wake(&self) {
        match self.task.replace(TaskState::Awake) {
            TaskState::Absent => self.task.set(TaskState::Absent),
            TaskState::Awake => {}
            TaskState::Asleep(waker) => waker.wake(),
        }
    }

    /// Whether nothing is left that keeps `run` from returning. `watcher` hears when a local task
    /// ends.
    pub(super) fn is_idle(&self, watcher: Option<&Waker>) -> bool {
        self.schedule.borrow().holds == 0
            && Queue::current().count_unfinished(watcher)
                <= self.enclosing_tasks.get() + usize::from(!self.needs_task())
    }

    /// Wakes `run` if it is time for it to return, and says so.
    fn ends_run(&self) -> bool {
        let caller = self.caller.borrow();
        let ending =
            caller.as_ref().filter(|caller| self.is_halted.get() || self.is_idle(Some(caller)));
        ending.inspect(|caller| caller.wake_by_ref()).is_some()
    }

    fn fail(&self, failure: Failure) {
        if self.caller.borrow().is_some() && !self.is_halted.replace(true) {
            return self.failure.set(Some(failure));
        }
        match failure {
            Failure::Error(error) => hook::report(Unhandled::Callback(error)),
            Failure::Panic(payload) => hook::report_panic(payload),
        }
    }

    #[inline]
    fn call(&self, callback: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(callback)) {
            self.fail(Failure::Panic(payload));
        }
    }

    #[inline]
    fn run_ticks(&self) {
        while self.schedule.borrow().len(Phase::Tick) > 0 && !self.is_halted.get() {
            self.run_next(Phase::Tick);
        }
    }

    /// Runs those that are queued now. What they add waits for the next turn.
    fn run_phase(&self, phase: Phase) {
        let count = self.schedule.borrow().len(phase);
        for _ in (0..count).take_while(|_| !self.is_halted.get()) {
            self.run_next(phase);
            self.run_ticks();
        }
    }

    #[inline]
    fn run_next(&self, phase: Phase) {
        let next = self.schedule.borrow_mut().pop(phase);
        match next {
            Some((_, Work::Once(mut callback))) => self.call(move || (*callback)()),
            Some((handle, Work::Repeated(mut callback))) => {
                self.schedule.borrow_mut().calling = handle;
                self.call(|| callback(&handle));
                self.schedule.borrow_mut().calling = Handle::NONE;
                self.put_back(handle, Work::Repeated(callback));
            }
            _ => {}
        }
    }

    #[inline]
    fn put_back(&self, handle: Handle, work: Work) {
        let cleared = self.schedule.borrow_mut().put_back(handle, work);
        cleared.into_iter().for_each(|work| self.call(|| drop(work)));
    }

    fn run_activities(&self, count: usize) {
        for _ in (0..count).take_while(|_| !self.is_halted.get()) {
            let next = self.schedule.borrow_mut().pop_activity();
            let Some((handle, Work::Activity(mut activity))) = next else { continue };
            let mut has_ended = true;
            self.running.set(Some(handle));
            budget::refill();
            self.call(|| {
                has_ended = activity
                    .future
                    .as_mut()
                    .poll(&mut Context::from_waker(&activity.bell))
                    .is_ready()
            });
            self.running.set(None);
            if has_ended {
                let _none = self.schedule.borrow_mut().remove(handle);
            }
            self.put_back(handle, Work::Activity(activity));
            self.run_ticks();
        }
    }

    /// One turn. It stops early, and says so, when `run` is to return.
    fn turn(&self, waker: &Waker) -> bool {
        self.run_ticks();
        if self.ends_run() {
            return false;
        }
        self.schedule.borrow_mut().ring();
        self.run_phase(Phase::Timer);
        if self.ends_run() {
            return false;
        }
        let woken = self.schedule.borrow().agenda.listen(waker);
        self.run_activities(woken);
        self.run_phase(Phase::Immediate);
        self.run_phase(Phase::Closing);
        !self.ends_run()
    }
}

/// The dispatcher's task.
struct Turns {
    alarm: Option<Sleep>,
    has_ended: bool,
}

impl Turns {
    fn poll_with(&mut self, dispatcher: &Dispatcher, cx: &Context<'_>) -> Poll<()> {
        dispatcher.task.set(TaskState::Awake);
        dispatcher.is_dispatching.set(true);
        let goes_on = dispatcher.turn(cx.waker());
        dispatcher.is_dispatching.set(false);

        let mut schedule = dispatcher.schedule.borrow_mut();
        if schedule.is_empty() {
            schedule.give_room_back();
            dispatcher.task.set(TaskState::Absent);
            self.has_ended = true;
            return Poll::Ready(());
        }
        // When `run` has returned, it wakes this task for whoever hosts it next.
        let is_busy = goes_on
            && ([Phase::Tick, Phase::Timer, Phase::Immediate, Phase::Closing]
                .iter()
                .any(|&phase| schedule.len(phase) > 0)
                || schedule.agenda.listen(cx.waker()) > 0
                || self.is_alarm_due(&schedule, cx));
        match is_busy {
            true => cx.waker().wake_by_ref(),
            false => dispatcher.task.set(TaskState::Asleep(cx.waker().clone())),
        }
        Poll::Pending
    }

    fn is_alarm_due(&mut self, schedule: &Schedule, cx: &Context<'_>) -> bool {
        let next = schedule.next_alarm();
        // One that is set too early costs a turn, which is cheaper than moving it for each refresh.
        self.alarm.take_if(|alarm| next.is_none_or(|next| next < alarm.deadline()));
        let Some(next) = next else { return false };
        let is_due =
            self.alarm.get_or_insert_with(|| sleep_until(next)).poll_deadline(cx).is_ready();
        self.alarm.take_if(|_| is_due).is_some()
    }
}

impl Future for Turns {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        with(|dispatcher| self.poll_with(dispatcher, cx)).unwrap_or(Poll::Ready(()))
    }
}

/// Its thread is ending, or is one of ours that is leaving `block_on`, so the callbacks can never
/// run.
impl Drop for Turns {
    fn drop(&mut self) {
        if self.has_ended {
            return;
        }
        with(|dispatcher| {
            // Their destructors may queue more.
            while !dispatcher.schedule.borrow().is_empty() {
                let all = dispatcher.schedule.borrow_mut().remove_all();
                abandon::all(all);
            }
            dispatcher.is_dispatching.set(false);
            dispatcher.task.set(TaskState::Absent);
        });
    }
}

impl Drop for Dispatcher {
    fn drop(&mut self) {
        let all = self.schedule.get_mut().remove_all();
        // Inside `block_on` this is a call of `exit`, perhaps by a callback whose state is in use.
        if fork::is_child() || local::is_in_block_on() {
            return std::mem::forget(all);
        }
        abandon::all(all);
    }
}
