//! Broadcasts, notifications, cancellation and task sets, which smol lacks.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use super::{channels, join_all};
use crate::primitives::{
    Broadcast, News, Notify, Receiver, Sender, Subscriber, TaskSet, Token, Toolkit,
};
use crate::runtime::Runtime;
use crate::sample::Sample;
use crate::window::{Timing, Window};

/// Operations between looks at the clock.
const BATCH: usize = 1_000;
const BROADCAST_CAPACITY: usize = 128;
/// Less than the capacity, so that nobody lags.
const BURST: usize = 64;
const FAN_OUT: usize = 10;
const TREE_LEN: usize = 100_000;
const AWAITED_TREE_LEN: usize = 10_000;

/// Work that needs a [`Toolkit`].
#[derive(Clone, Copy)]
pub(crate) enum Coordination {
    SelectGuarded,
    Broadcast { receivers: usize },
    BroadcastShared { receivers: usize },
    NotifyPingPong,
    CancelTree,
    CancelAwaitedTree,
    ChildContext,
    TaskSet,
}

impl Coordination {
    pub(crate) fn run<R: Runtime + Toolkit>(self, runtime: R, timing: Timing) -> Sample {
        match self {
            Self::SelectGuarded => runtime.in_task(channels::select_guarded(runtime, timing)),
            Self::Broadcast { receivers } => {
                runtime.in_task(broadcast::<R, usize>(runtime, receivers, timing))
            }
            Self::BroadcastShared { receivers } => {
                runtime.in_task(broadcast::<R, Arc<usize>>(runtime, receivers, timing))
            }
            Self::NotifyPingPong => runtime.in_task(notify_ping_pong(runtime, timing)),
            Self::CancelTree => runtime.in_task(cancel_tree::<R::Token>(timing)),
            Self::CancelAwaitedTree => runtime.in_task(cancel_awaited_tree(runtime, timing)),
            Self::ChildContext => runtime.in_task(make_children::<R::Token>(timing)),
            Self::TaskSet => runtime.in_task(spawn_in_set::<R::TaskSet>(timing)),
        }
    }
}

/// An operation is one value reaching one receiver. Each burst waits until all have had the last.
async fn broadcast<R: Runtime + Toolkit, T: News>(
    runtime: R,
    receivers: usize,
    timing: Timing,
) -> Sample {
    let sender = R::Broadcast::<T>::with_capacity(BROADCAST_CAPACITY);
    let (roll, mut all_arrived) = RollCall::new::<R>(receivers);
    let mut tasks = Vec::new();
    for _ in 0..receivers {
        let (mut subscriber, roll) = (sender.subscriber(), Arc::clone(&roll));
        tasks.push(runtime.spawn(async move {
            let mut received = 0;
            while let Some(value) = subscriber.next().await {
                assert_eq!(*value.borrow(), received, "a value was lost, repeated or out of order");
                received += 1;
                if received % BURST == 0 {
                    roll.arrive().await;
                }
            }
            received
        }));
    }

    let mut sent = 0_usize;
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for _ in 0..BURST {
            assert_eq!(sender.publish(T::from(sent)), receivers, "a receiver has gone");
            sent += 1;
        }
        all_arrived.take().await;
        window.count(BURST * receivers);
    }
    let sample = window.finish();
    drop(sender);
    for task in tasks {
        assert_eq!(task.await, sent, "a receiver missed values");
    }
    sample
}

/// Each side starts its wait before it wakes the other, so neither needs a stored permit.
async fn notify_ping_pong<R: Runtime + Toolkit>(runtime: R, timing: Timing) -> Sample {
    let shared = Arc::new((R::Notify::default(), R::Notify::default(), AtomicBool::new(false)));
    let (ping, pong, is_over) = &*shared;
    let started = pong.wait();
    let theirs = Arc::clone(&shared);
    let echo = runtime.spawn(async move {
        let (ping, pong, is_over) = &*theirs;
        let mut answered = 0_usize;
        loop {
            let next = ping.wait();
            pong.wake_one();
            next.await;
            if is_over.load(Relaxed) {
                return answered;
            }
            answered += 1;
        }
    });
    started.await;

    let mut asked = 0;
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for _ in 0..BATCH {
            let reply = pong.wait();
            ping.wake_one();
            reply.await;
        }
        asked += BATCH;
        window.count(BATCH);
    }
    let sample = window.finish();
    is_over.store(true, Relaxed);
    ping.wake_one();
    assert_eq!(echo.await, asked, "the two sides fell out of step");
    sample
}

/// The reading is the cancel's time for a context, in nanoseconds. Building is not timed.
async fn cancel_tree<T: Token>(timing: Timing) -> Sample {
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let tree = grow::<T>(TREE_LEN);
        let started = Instant::now();
        tree[0].stop();
        window.record_many(TREE_LEN, nanos_each(started, TREE_LEN));
        assert!(tree.iter().all(T::is_stopped), "a context was left alive");
    }
    window.finish()
}

/// The reading runs from the cancel until every task is joined, in nanoseconds for a context.
async fn cancel_awaited_tree<R: Runtime + Toolkit>(runtime: R, timing: Timing) -> Sample {
    let (roll, mut all_arrived) = RollCall::new::<R>(AWAITED_TREE_LEN);
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let tree = grow::<R::Token>(AWAITED_TREE_LEN);
        let mut tasks = Vec::with_capacity(tree.len());
        for token in &tree {
            let (token, roll) = (token.clone(), Arc::clone(&roll));
            tasks.push(runtime.spawn(async move {
                roll.arrive().await;
                // Here, so that no task touches the shared count while it is timed.
                drop(roll);
                token.stopped().await;
            }));
        }
        all_arrived.take().await;

        let started = Instant::now();
        tree[0].stop();
        join_all(tasks).await;
        window.record_many(AWAITED_TREE_LEN, nanos_each(started, AWAITED_TREE_LEN));
        assert!(tree.iter().all(Token::is_stopped), "a context was left alive");
    }
    window.finish()
}

async fn make_children<T: Token>(timing: Timing) -> Sample {
    let parent = T::default();
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for _ in 0..BATCH {
            drop(black_box(parent.branch()));
        }
        window.count(BATCH);
    }
    let sample = window.finish();
    let child = parent.branch();
    assert!(!child.is_stopped(), "dropping a child cancelled its parent");
    parent.stop();
    assert!(child.is_stopped(), "a child was not tied to its parent");
    sample
}

async fn spawn_in_set<S: TaskSet>(timing: Timing) -> Sample {
    let mut set = S::default();
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for index in 1..=BATCH {
            set.start(async move { index });
        }
        let mut sum = 0;
        while let Some(index) = set.next().await {
            sum += index;
        }
        assert_eq!(sum, BATCH * (BATCH + 1) / 2, "a result was lost or repeated");
        window.count(BATCH);
    }
    window.finish()
}

/// A tree in breadth-first order, so the root comes first.
fn grow<T: Token>(len: usize) -> Vec<T> {
    let mut tree = Vec::with_capacity(len);
    tree.push(T::default());
    for index in 1..len {
        tree.push(tree[(index - 1) / FAN_OUT].branch());
    }
    tree
}

fn nanos_each(started: Instant, count: usize) -> f64 {
    started.elapsed().as_secs_f64() * 1e9 / count as f64
}

/// Sends one message each time that all have arrived. A message from each would cost far more.
struct RollCall<S> {
    size: usize,
    arrivals: AtomicUsize,
    complete: S,
}

impl<S: Sender<()>> RollCall<S> {
    fn new<R: Runtime<Sender<()> = S>>(size: usize) -> (Arc<Self>, R::Receiver<()>) {
        let (complete, all_arrived) = R::bounded(1);
        (Arc::new(Self { size, arrivals: AtomicUsize::new(0), complete }), all_arrived)
    }

    async fn arrive(&self) {
        if (self.arrivals.fetch_add(1, AcqRel) + 1).is_multiple_of(self.size) {
            assert!(self.complete.put(()).await, "the channel closed early");
        }
    }
}
