//! Queues of callbacks, and the three ways to run one.

mod doorbell;

use std::ffi::{c_int, c_void};
use std::future::poll_fn;
use std::mem::{self, MaybeUninit};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::task::{Poll, Waker};
use std::{io, ptr};

use doorbell::Doorbell;
use slab::Slab;

use super::boundary::{Opaque, create, given, number, own_task, status};
use super::task::{Observer, UVT_PENDING, uvt_task_t};
use crate::fork;
use crate::lock::BriefLock;
use crate::runtime::{self, budget};
use crate::sync::agenda::Agenda;

/// Called with a task that has ended, and its status. The task is lent until the call returns;
/// `uvt_task_ref` keeps it.
pub type uvt_callback_t =
    Option<unsafe extern "C" fn(task: *mut uvt_task_t, status: c_int, context: *mut c_void)>;

static DEFAULT: LazyLock<uvt_queue_t> = LazyLock::new(uvt_queue_t::new);

/// On the agenda, this stands for a stop, and each entry for its key plus one.
const STOP: usize = 0;

/// Callbacks that wait for their tasks. They run only on the thread that runs the queue, one at a
/// time. Any thread may add to it. Wherever a queue is asked for, NULL is the process's default
/// one.
pub struct uvt_queue_t {
    agenda: Agenda,
    state: BriefLock<State>,
    is_stopping: AtomicBool,
}

#[derive(Default)]
struct State {
    /// `None` while it is being polled.
    entries: Slab<Option<Entry>>,
    /// The waker of each key that is not in use, kept for the next.
    bells: Vec<Option<Waker>>,
    /// How many entries keep `uvt_run` from returning.
    holds: usize,
    is_running: bool,
    doorbell: Option<Arc<Doorbell>>,
}

struct Entry {
    observer: Observer<Arc<uvt_task_t>>,
    bell: Waker,
    callback: unsafe extern "C" fn(*mut uvt_task_t, c_int, *mut c_void),
    context: Opaque,
    is_ref: bool,
}

/// The sole right to run a queue.
struct Runner<'a>(&'a uvt_queue_t);

fn or_default(queue: Option<&uvt_queue_t>) -> &uvt_queue_t {
    queue.unwrap_or(&DEFAULT)
}

impl uvt_queue_t {
    fn new() -> Self {
        runtime::watch_for_forks();
        Self {
            agenda: Agenda::new(),
            state: BriefLock::new(State::default()),
            is_stopping: AtomicBool::new(false),
        }
    }

    /// It takes over `task` unless it fails.
    #[inline]
    unsafe fn add(
        &self,
        task: *mut uvt_task_t,
        callback: uvt_callback_t,
        context: *mut c_void,
        is_ref: bool,
    ) -> io::Result<()> {
        let callback = given(callback)?;
        // SAFETY: the caller gives up a reference.
        let observer = Observer::new(unsafe { own_task(task) }?);
        // Once the entry is in, another thread may call it and free the queue.
        let kept = (!ptr::eq(self, &*DEFAULT)).then(|| self.agenda.clone());
        let agenda = kept.as_ref().unwrap_or(&self.agenda);
        let mut state = self.state.lock();
        let key = state.entries.vacant_key();
        let bell = state
            .bells
            .get_mut(key)
            .and_then(Option::take)
            .unwrap_or_else(|| self.agenda.bell(key + 1));
        state.holds += usize::from(is_ref);
        state.entries.insert(Some(Entry {
            observer,
            bell,
            callback,
            context: Opaque::new(context),
            is_ref,
        }));
        drop(state);
        agenda.ring(key + 1);
        Ok(())
    }

    fn begin_run(&self) -> io::Result<Runner<'_>> {
        match mem::replace(&mut self.state.lock().is_running, true) {
            true => Err(io::Error::from_raw_os_error(libc::EBUSY)),
            false => Ok(Runner(self)),
        }
    }
}

impl Runner<'_> {
    /// Looks at the entries that have been woken so far.
    fn turn(&self, waker: &Waker) -> io::Result<()> {
        let queue = self.0;
        for _ in (0..queue.agenda.listen(waker)).take_while(|_| !queue.is_stopping.load(SeqCst)) {
            if let Some(key) = queue.agenda.next().and_then(|index| index.checked_sub(1)) {
                self.visit(key);
                // The callback may have forked.
                fork::check()?;
            }
        }
        Ok(())
    }

    #[inline]
    fn visit(&self, key: usize) {
        let Some(mut entry) = self.0.state.lock().entries.get_mut(key).and_then(Option::take)
        else {
            return;
        };
        budget::refill();
        let poll = entry.observer.poll_with(&entry.bell);
        let mut state = self.0.state.lock();
        let Poll::Ready(status) = poll else { return state.entries[key] = Some(entry) };
        let Entry { observer, bell, callback, context, is_ref } = entry;
        state.entries.remove(key);
        state.holds -= usize::from(is_ref);
        if state.bells.len() <= key {
            state.bells.resize(key + 1, None);
        }
        state.bells[key] = Some(bell);
        drop(state);
        // SAFETY: the caller gave this function and context, and the task outlives the call.
        unsafe { callback(Arc::as_ptr(&observer.task).cast_mut(), status, context.get()) };
        if fork::is_child() {
            mem::forget(observer);
        }
    }

    /// 0, or `UVT_PENDING` if anything holds the queue.
    fn status(&self) -> c_int {
        if self.0.state.lock().holds > 0 { UVT_PENDING } else { 0 }
    }

    fn take_stop(&self) -> bool {
        self.0.is_stopping.load(SeqCst) && self.0.is_stopping.swap(false, SeqCst)
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        if !fork::is_child() {
            let mut state = self.0.state.lock();
            state.is_running = false;
            state.doorbell.iter().for_each(|doorbell| doorbell.follow(&self.0.agenda));
        }
    }
}

/// Takes over one reference to `task`, and calls `callback` exactly once, when that has ended:
/// never inside this call, and only on the thread that runs `queue`. It fails only for a NULL task
/// or callback, or in a forked child, and then the reference is still the caller's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_task_then(
    task: *mut uvt_task_t,
    queue: Option<&uvt_queue_t>,
    callback: uvt_callback_t,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the caller gives up a reference.
    status(|| unsafe { or_default(queue).add(task, callback, context, true) })
}

/// Like `uvt_task_then`, for a callback that does not keep `uvt_run` from returning, such as a
/// signal's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_task_then_unref(
    task: *mut uvt_task_t,
    queue: Option<&uvt_queue_t>,
    callback: uvt_callback_t,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the caller gives up a reference.
    status(|| unsafe { or_default(queue).add(task, callback, context, false) })
}

/// Runs the queue's callbacks on this thread, and gives 0 when none is pending but unref'd ones.
/// After `uvt_stop` it gives UVT_PENDING if some are. It fails with UVT_EBUSY if the queue is being
/// run already, also by this thread.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_run(queue: Option<&uvt_queue_t>) -> c_int {
    number(|| {
        let runner = or_default(queue).begin_run()?;
        let is_over = || runner.take_stop() || runner.status() == 0;
        if !is_over() {
            runtime::wait(poll_fn(|cx| {
                runner.turn(cx.waker())?;
                if is_over() {
                    return Poll::Ready(io::Result::Ok(()));
                }
                if runner.0.agenda.listen(cx.waker()) > 0 {
                    cx.waker().wake_by_ref();
                }
                Poll::Pending
            }))?;
        }
        Ok(runner.status())
    })
}

/// Like `uvt_run`, but runs only the callbacks that are ready, and does not wait. It gives
/// UVT_PENDING if more are to come, unref'd ones aside.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_run_nowait(queue: Option<&uvt_queue_t>) -> c_int {
    number(|| {
        let runner = or_default(queue).begin_run()?;
        runner.turn(Waker::noop())?;
        runner.take_stop();
        Ok(runner.status())
    })
}

/// Has the queue's present run return once its callback has, or else the next run at once. Pending
/// callbacks stay pending. Any thread may call it, but not a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_stop(queue: Option<&uvt_queue_t>) -> c_int {
    status(|| {
        let queue = or_default(queue);
        // Once the flag is set, the queue's thread may free it.
        let agenda = queue.agenda.clone();
        queue.is_stopping.store(true, SeqCst);
        agenda.ring(STOP);
        Ok(())
    })
}

/// For a host with a loop of its own: a descriptor that is readable for as long as `uvt_run_nowait`
/// has something to do, timers included. It is the queue's: do not read or close it. A negative
/// result is an error's code.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_poll_fd(queue: Option<&uvt_queue_t>) -> c_int {
    number(|| {
        let queue = or_default(queue);
        if let Some(doorbell) = &queue.state.lock().doorbell {
            return Ok(doorbell.fd());
        }
        let new = Doorbell::new()?;
        let mut state = queue.state.lock();
        let doorbell = Arc::clone(state.doorbell.get_or_insert(new));
        if !state.is_running {
            doorbell.follow(&queue.agenda);
        }
        Ok(doorbell.fd())
    })
}

/// Makes a queue, so that a thread or a plugin runs only its own callbacks. Free it with
/// `uvt_queue_free`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_queue_new(queue: Option<&mut MaybeUninit<*mut uvt_queue_t>>) -> c_int {
    create(queue, || Ok(uvt_queue_t::new()))
}

/// Cancels the tasks of the queue's pending callbacks, calls those on this thread, and frees the
/// queue. So it waits for work that has begun. If the queue is being run, it fails with UVT_EBUSY
/// and changes nothing. NULL is ignored: the default queue is never freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_queue_free(queue: *mut uvt_queue_t) -> c_int {
    status(|| {
        // SAFETY: the caller has a queue, or null.
        let Some(own) = (unsafe { queue.as_ref() }) else { return Ok(()) };
        let runner = own.begin_run()?;
        // The callbacks may add more.
        loop {
            let state = own.state.lock();
            let entries = state
                .entries
                .iter()
                .filter_map(|(key, entry)| Some((key, Arc::clone(&entry.as_ref()?.observer.task))));
            let pending: Vec<_> = entries.collect();
            drop(state);
            if pending.is_empty() {
                break;
            }
            pending.iter().for_each(|(_, task)| _ = task.cancel());
            for (key, task) in pending {
                runtime::wait(Observer::new(task));
                runner.visit(key);
            }
        }
        drop(runner);
        // SAFETY: it came from `uvt_queue_new`, and the caller gives it up.
        drop(unsafe { Box::from_raw(queue) });
        Ok(())
    })
}
