//! The task cell. A job runs on the thread that scheduled it, and results are counted outside loom,
//! so all the synchronisation is the cell's own. A lost wake-up leaves a task unfinished.

use std::cell::RefCell;
use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Wake, Waker};

use loom::sync::atomic::AtomicBool;
use loom::thread::{self, JoinHandle};

use crate::cell::{self, Handle, Job};
use crate::executor::model_within;
use crate::job::Meta;

loom::thread_local! {
    static QUEUE: RefCell<Vec<Job>> = RefCell::default();
}

fn enqueue(job: Job) {
    QUEUE.with(|queue| queue.borrow_mut().push(job));
}

fn drain() {
    while let Some(job) = QUEUE.with(|queue| queue.borrow_mut().pop()) {
        job.run();
    }
}

/// Runs `work`, and then the jobs that it schedules, on another thread.
fn beside<T: 'static>(work: impl FnOnce() -> T + 'static) -> JoinHandle<T> {
    thread::spawn(|| (work(), drain()).0)
}

/// Models `run` once for each case.
fn each<C: Copy + Send + Sync + 'static>(
    cases: &[C],
    run: impl Fn(C) + Copy + Send + Sync + 'static,
) {
    for &case in cases {
        model_within(2, move || run(case));
    }
}

#[derive(Default)]
struct Count(AtomicUsize);

impl Count {
    fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

impl Wake for Count {
    fn wake(self: Arc<Self>) {
        self.add();
    }
}

/// Counts its drops.
struct Token(Arc<Count>);

impl Drop for Token {
    fn drop(&mut self) {
        self.0.add();
    }
}

#[derive(Default)]
struct Ledger {
    polls: Arc<Count>,
    outputs: Arc<Count>,
    future_drops: Arc<Count>,
    output_drops: Arc<Count>,
    frees: Arc<Count>,
}

impl Ledger {
    #[track_caller]
    fn assert_settled(&self) {
        drain();
        assert_eq!(self.future_drops.get(), 1, "drops of the future");
        assert_eq!(self.output_drops.get(), self.outputs.get(), "drops of the output");
        assert_eq!(self.frees.get(), 1, "drops of the allocation");
    }

    #[track_caller]
    fn assert_completed(&self, mut handle: Handle<Token>) {
        drain();
        assert!(matches!(handle.poll(Waker::noop()), Poll::Ready(Some(_))), "a wake-up was lost");
        drop(handle);
        self.assert_settled();
    }
}

/// A task that ends when `is_ready` says so.
fn task(mut is_ready: impl FnMut(&Waker) -> bool + Send + 'static) -> (Job, Handle<Token>, Ledger) {
    let ledger = Ledger::default();
    let (polls, outputs) = (ledger.polls.clone(), ledger.outputs.clone());
    let (in_future, output_drops) =
        (Token(ledger.future_drops.clone()), ledger.output_drops.clone());
    let future = poll_fn(move |cx| {
        let _held = &in_future;
        polls.add();
        if !is_ready(cx.waker()) {
            return Poll::Pending;
        }
        outputs.add();
        Poll::Ready(Token(output_drops.clone()))
    });
    let in_scheduler = Arc::new(Token(ledger.frees.clone()));
    let (job, handle) = cell::new(Meta, future, move |job| {
        let _held = &in_scheduler;
        enqueue(job);
    });
    (job, handle, ledger)
}

/// Relaxed, so only the wake-up can make a poll see it.
#[derive(Clone, Default)]
struct News(Arc<AtomicBool>);

impl News {
    fn publish(&self) {
        self.0.store(true, Relaxed);
    }

    fn is_out(&self) -> bool {
        self.0.load(Relaxed)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Wake,
    WakeByRef,
    WakeClone,
    Discard,
}

const WAKES: [Use; 3] = [Use::Wake, Use::WakeByRef, Use::WakeClone];
const USES: [Use; 4] = [Use::Wake, Use::WakeByRef, Use::WakeClone, Use::Discard];

impl Use {
    fn apply(self, waker: Waker) {
        match self {
            Self::Wake => waker.wake(),
            Self::WakeByRef => waker.wake_by_ref(),
            Self::WakeClone => [waker.clone()].into_iter().for_each(Waker::wake),
            Self::Discard => {}
        }
    }

    fn announce(self, news: &News, waker: Waker) -> JoinHandle<()> {
        let news = news.clone();
        beside(move || {
            news.publish();
            self.apply(waker);
        })
    }
}

/// The wake-up finds it queued, running or idle.
#[test]
fn the_poll_after_a_wake_sees_what_came_before() {
    each(&WAKES, |how| {
        let news = News::default();
        let seen = news.clone();
        let (job, handle, ledger) = task(move |_| seen.is_out());
        let other = how.announce(&news, job.waker());
        job.run();
        drain();
        other.join().unwrap();
        ledger.assert_completed(handle);
    });
}

/// The flag is set already, but the wake-up must still publish.
#[test]
fn a_second_wake_of_a_queued_task_is_heard() {
    each(&WAKES, |how| {
        let news = News::default();
        let seen = news.clone();
        let (job, handle, ledger) = task(move |_| seen.is_out());
        let waker = job.waker();
        waker.wake_by_ref();
        let other = how.announce(&news, waker);
        job.run();
        drain();
        other.join().unwrap();
        ledger.assert_completed(handle);
    });
}

#[test]
fn two_wakers_at_once_are_both_heard() {
    let cases = [(Use::Wake, false), (Use::Wake, true), (Use::WakeByRef, true)];
    each(&cases, |(how, is_idle)| {
        let news = [News::default(), News::default()];
        let seen = news.clone();
        let (job, handle, ledger) = task(move |_| seen.iter().all(News::is_out));
        let (first, second) = (job.waker(), job.waker());
        enqueue(job);
        if is_idle {
            drain();
        }
        let others = [how.announce(&news[0], first), Use::Wake.announce(&news[1], second)];
        drain();
        others.into_iter().for_each(|other| other.join().unwrap());
        ledger.assert_completed(handle);
    });
}

#[test]
fn a_wake_costs_one_poll_at_most() {
    each(&[false, true], |is_queued| {
        let (job, handle, ledger) = task(|_| false);
        let waker = job.waker();
        if is_queued {
            waker.wake_by_ref();
        }
        let other = beside(move || if is_queued { drop(waker) } else { waker.wake() });
        job.run();
        drain();
        other.join().unwrap();
        drop(handle);
        ledger.assert_settled();
        assert!(ledger.polls.get() <= if is_queued { 1 } else { 2 });
    });
}

/// Any of the three may be the last to let go.
#[test]
fn a_waker_and_the_handle_race_the_end_of_a_poll() {
    for is_ready in [false, true] {
        each(&[Use::Wake, Use::Discard], move |how| {
            let (job, handle, ledger) = task(move |_| is_ready);
            let waker = job.waker();
            let others = [beside(move || how.apply(waker)), beside(|| drop(handle))];
            job.run();
            drain();
            others.into_iter().for_each(|other| other.join().unwrap());
            ledger.assert_settled();
            assert!(!is_ready || ledger.polls.get() == 1);
        });
    }
}

#[test]
fn the_last_holder_ends_an_idle_or_finished_task() {
    for (is_ready, has_handle) in [(false, false), (false, true), (true, false), (true, true)] {
        each(&USES, move |how| {
            let (job, handle, ledger) = task(move |_| is_ready);
            let waker = job.waker();
            let last = has_handle.then_some(handle).ok_or_else(|| job.waker());
            job.run();
            let other = beside(move || how.apply(waker));
            drop(last);
            drain();
            other.join().unwrap();
            ledger.assert_settled();
            assert_eq!(ledger.polls.get(), if is_ready || how == Use::Discard { 1 } else { 2 });
        });
    }
}

/// The count of wakers goes below zero until the poll's tally is added.
#[test]
fn a_waker_made_in_a_poll_is_used_elsewhere_before_it_ends() {
    #[derive(Clone, Copy, PartialEq)]
    enum Then {
        Wait,
        WakeItself,
        Finish,
    }

    for then in [Then::Wait, Then::WakeItself, Then::Finish] {
        for has_handle in [false, true] {
            each(&USES, move |how| {
                let (news, other) = (News::default(), Arc::new(Mutex::new(None)));
                let (slot, mut is_first) = (other.clone(), true);
                let (job, handle, ledger) = task(move |waker| {
                    if !std::mem::take(&mut is_first) {
                        return news.is_out();
                    }
                    let thread = how.announce(&news, waker.clone());
                    *slot.lock().unwrap() = Some(thread);
                    if then == Then::WakeItself {
                        waker.wake_by_ref();
                    }
                    then == Then::Finish
                });
                let handle = has_handle.then_some(handle);
                job.run();
                drain();
                let other = other.lock().unwrap().take().unwrap();
                other.join().unwrap();
                drop(handle);
                ledger.assert_settled();
                assert!(ledger.outputs.get() == 1 || how == Use::Discard && then != Then::Finish);
            });
        }
    }
}

#[test]
fn a_task_wakes_itself_while_another_thread_does() {
    each(&WAKES, |how| {
        let news = News::default();
        let (seen, mut is_first) = (news.clone(), true);
        let (job, handle, ledger) = task(move |waker| {
            let is_first = std::mem::take(&mut is_first);
            if is_first {
                how.apply(waker.clone());
            }
            !is_first && seen.is_out()
        });
        let other = Use::Wake.announce(&news, job.waker());
        job.run();
        drain();
        other.join().unwrap();
        ledger.assert_completed(handle);
    });
}

#[test]
fn a_task_uses_up_an_older_waker_of_its_own() {
    each(&USES, |how| {
        let slot = Arc::new(Mutex::new(None));
        let older = slot.clone();
        let (job, handle, ledger) = task(move |_| {
            let waker = older.lock().unwrap().take();
            waker.map(|waker| how.apply(waker)).is_none()
        });
        let waker = job.waker();
        *slot.lock().unwrap() = Some(waker);
        let other = beside(|| drop(handle));
        job.run();
        drain();
        other.join().unwrap();
        ledger.assert_settled();
        assert_eq!(ledger.outputs.get(), usize::from(how != Use::Discard));
    });
}

#[test]
fn the_end_wakes_the_handles_latest_waker() {
    each(&[1, 2, 3], |polls| {
        let (job, mut handle, ledger) = task(|_| true);
        let awaiters: Vec<Arc<Count>> = (0..polls).map(|_| Arc::default()).collect();
        let other = beside(|| job.run());
        let output = awaiters.iter().find_map(|it| match handle.poll(&it.clone().into()) {
            Poll::Ready(output) => Some(output.unwrap()),
            Poll::Pending => None,
        });
        other.join().unwrap();
        assert!(awaiters.iter().all(|it| Arc::strong_count(it) == 1), "a waker was kept");
        if output.is_none() {
            assert_eq!(awaiters[polls - 1].get(), 1, "a wake-up was lost");
            return ledger.assert_completed(handle);
        }
        assert!(matches!(handle.poll(Waker::noop()), Poll::Ready(None)));
        drop((output, handle));
        ledger.assert_settled();
    });
}

#[test]
fn the_handle_is_dropped_as_the_task_ends() {
    each(&[false, true], |has_awaiter| {
        let (job, mut handle, ledger) = task(|_| true);
        let awaiter = Arc::new(Count::default());
        if has_awaiter {
            assert!(handle.poll(&awaiter.clone().into()).is_pending());
        }
        let other = beside(|| job.run());
        drop(handle);
        other.join().unwrap();
        ledger.assert_settled();
        assert_eq!((ledger.outputs.get(), Arc::strong_count(&awaiter)), (1, 1));
    });
}

/// The task may last longer than its output, and longer than a dropped handle's waker.
#[test]
fn a_spare_waker_keeps_only_the_allocation() {
    each(&[false, true], |is_ready| {
        let (job, mut handle, ledger) = task(move |_| is_ready);
        let (spare, awaiter) = (job.waker(), Arc::new(Count::default()));
        assert!(handle.poll(&awaiter.clone().into()).is_pending());
        let other = beside(|| job.run());
        drop(handle);
        other.join().unwrap();
        assert_eq!(ledger.output_drops.get(), usize::from(is_ready));
        assert_eq!((ledger.frees.get(), Arc::strong_count(&awaiter)), (0, 1));
        drop(spare);
        ledger.assert_settled();
    });
}

#[test]
fn a_finished_task_shows_what_it_did() {
    model_within(2, || {
        let news = News::default();
        let written = news.clone();
        let (job, handle, ledger) = task(move |_| {
            written.publish();
            true
        });
        let other = beside(|| job.run());
        assert!(!handle.is_finished() || news.is_out());
        other.join().unwrap();
        assert!(handle.is_finished());
        ledger.assert_completed(handle);
    });
}

#[test]
fn cancelling_races_a_poll_and_the_end() {
    for wakes_itself in [false, true] {
        each(&[false, true], move |is_ready| {
            let mut is_first = true;
            let (job, mut handle, ledger) = task(move |waker| {
                if wakes_itself && std::mem::take(&mut is_first) {
                    waker.wake_by_ref();
                    return false;
                }
                is_ready
            });
            let awaiter = Arc::new(Count::default());
            assert!(handle.poll(&awaiter.clone().into()).is_pending());
            let other = beside(|| job.run());
            handle.cancel();
            drain();
            other.join().unwrap();
            assert_eq!(awaiter.get(), 1);
            let Poll::Ready(output) = handle.poll(Waker::noop()) else { panic!("it runs on") };
            assert_eq!(usize::from(output.is_some()), ledger.outputs.get());
            drop((output, handle));
            ledger.assert_settled();
        });
    }
}

/// The step that clears the earlier wake-up also clears the cancellation's.
#[test]
fn cancelling_a_woken_task_is_not_lost() {
    model_within(2, || {
        let (job, handle, ledger) = task(|_| false);
        job.waker().wake();
        let other = beside(|| job.run());
        handle.cancel();
        drain();
        other.join().unwrap();
        assert!(handle.is_finished());
        drop(handle);
        ledger.assert_settled();
    });
}

#[test]
fn a_poll_inside_another_keeps_the_tallies_apart() {
    each(&WAKES, |how| {
        let news = News::default();
        let (seen, mut is_first) = (news.clone(), true);
        let (job, handle, ledger) = task(move |outer| {
            if !std::mem::take(&mut is_first) {
                return seen.is_out();
            }
            let (kept, mut given) = (outer.clone(), Some(outer.clone()));
            let (job, handle, ledger) = task(move |inner| {
                inner.wake_by_ref();
                given.take().map(|outer| how.apply(outer)).is_none()
            });
            job.run();
            ledger.assert_completed(handle);
            drop(kept);
            false
        });
        let other = Use::Wake.announce(&news, job.waker());
        job.run();
        drain();
        other.join().unwrap();
        ledger.assert_completed(handle);
    });
}
