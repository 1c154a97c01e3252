//! Tasks, plain threads and other executors, all at once.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use futures_lite::{StreamExt, future, stream};
use uvtask::prelude::*;
use uvtask::sync::broadcast::{self, RecvError};
use uvtask::sync::channel::{self, Receiver, Sender};
use uvtask::sync::{Barrier, Condvar, Mutex, Notify, RwLock, Semaphore, StreamMap};
use uvtask::{Task, select, spawn, yield_now};

use crate::kit::{configured, single_file, with_workers};
use crate::probe::CAPACITIES;
use crate::support::{run, watched};

/// All that comes over two channels until both have closed, sorted.
async fn gather(left: Receiver<u32>, right: Receiver<u32>) -> Vec<u32> {
    let mut all = Vec::new();
    loop {
        select! {
            Some(n) = left.recv() => all.push(n),
            Some(n) = right.recv() => all.push(n),
            else => break,
        }
    }
    all.sort_unstable();
    all
}

/// Has four tasks offer 0..1000 to two channels, and gives the sum of what they say was sent.
fn exchange<F: Future<Output = bool> + Send + 'static>(
    capacity: usize,
    send: fn([Sender<u32>; 2], u32) -> F,
) -> u32 {
    run(async move {
        let [(left, lefts), (right, rights)] = [(); 2].map(|()| channel::bounded(capacity));
        let tasks = [0, 1, 2, 3].map(|start| {
            let ends = [left.clone(), right.clone()];
            spawn(async move {
                let mut sent = Vec::new();
                for n in (start..1000).step_by(4) {
                    sent.extend(send(ends.clone(), n).await.then_some(n));
                }
                sent
            })
        });
        drop((left, right));
        let received = gather(lefts, rights).await;
        let mut sent = uvtask::concurrently_all(tasks).await.concat();
        sent.sort_unstable();
        assert_eq!(sent, received, "capacity {capacity}");
        sent.iter().sum()
    })
}

#[test]
fn a_select_over_two_channels_gets_every_value_once() {
    for capacity in CAPACITIES {
        let at_random = exchange(capacity, |ends, n| async move {
            ends[fastrand::usize(..2)].send(n).await.is_ok()
        });
        let selecting = exchange(capacity, |[left, right], n| async move {
            select! { sent = left.send(n) => sent.is_ok(), sent = right.send(n) => sent.is_ok() }
        });
        assert_eq!([at_random, selecting], [499_500; 2], "capacity {capacity}");
    }
}

#[test]
fn a_send_that_times_out_is_never_received() {
    for capacity in CAPACITIES {
        let retrying = exchange(capacity, |ends, n| async move {
            for limit in (0..).map(|tries| Duration::from_micros(tries * 20)) {
                if let Ok(sent) = ends[fastrand::usize(..2)].send(n).timeout(limit).await {
                    return sent.is_ok();
                }
            }
            false
        });
        assert_eq!(retrying, 499_500, "capacity {capacity}");
        exchange(capacity, |ends, n| async move {
            let limit = Duration::from_micros(fastrand::u64(..3) * 20);
            ends[fastrand::usize(..2)].send(n).timeout(limit).await == Ok(Ok(()))
        });
    }
}

type Job<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// How many jobs [`everywhere`] runs.
const PLACES: usize = 4;

/// Starts a job as a task, on tokio, on smol and on a thread, and gives a call that joins them.
fn everywhere<T: Send + 'static>(job: impl Fn(usize) -> Job<T>) -> impl FnOnce() -> [T; PLACES] {
    let tokio = tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
    let (ours, tokios, smols) = (spawn(job(0)), tokio.spawn(job(1)), smol::spawn(job(2)));
    let last = job(3);
    let plain = thread::spawn(|| future::block_on(last));
    move || {
        [ours.wait(), tokio.block_on(tokios).unwrap(), smol::block_on(smols), plain.join().unwrap()]
    }
}

#[test]
fn many_senders_and_receivers_keep_each_sender_s_order() {
    const EACH: usize = 1000;
    for capacity in CAPACITIES {
        let parts = watched(move || {
            let (sender, receiver) = channel::bounded(capacity);
            let sending = everywhere(move |place| {
                let sender = sender.clone();
                Box::pin(async move {
                    for n in place * EACH..(place + 1) * EACH {
                        match n % 3 {
                            0 => sender.reserve().await.unwrap().send(n).unwrap(),
                            1 if place == 3 => sender.send_blocking(n).unwrap(),
                            _ => sender.send(n).await.unwrap(),
                        }
                    }
                })
            });
            let clone = receiver.clone();
            let receiving = everywhere(move |place| {
                let mut receiver = clone.clone();
                Box::pin(async move {
                    let mut got = Vec::new();
                    loop {
                        let next = match place {
                            0 => receiver.recv().timeout(Duration::from_micros(20)).await,
                            1 => Ok(receiver.next().await),
                            _ => Ok(receiver.recv().await),
                        };
                        match next {
                            Ok(None) => return got,
                            next => got.extend(next.ok().flatten()),
                        }
                    }
                })
            });
            let blocking = thread::spawn(move || receiver.iter().collect());
            sending();
            let mut parts = Vec::from(receiving());
            parts.push(blocking.join().unwrap());
            parts
        });
        for (part, place) in parts.iter().flat_map(|part| (0..PLACES).map(move |n| (part, n))) {
            assert!(part.iter().filter(|&n| n / EACH == place).is_sorted(), "capacity {capacity}");
        }
        let mut all = parts.concat();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..PLACES * EACH), "capacity {capacity}");
    }
}

#[test]
fn a_close_that_races_with_sends_loses_no_value() {
    watched(|| {
        for round in 0..200 {
            let (sender, receiver) = channel::bounded(round % 3);
            let tasks = [sender.clone(), sender].map(|sender| {
                spawn(async move {
                    let mut sent = 0;
                    while sender.send(()).await.is_ok() {
                        sent += 1;
                    }
                    sent
                })
            });
            let early = receiver.iter().take(round % 7).count();
            receiver.close();
            let received = early + receiver.iter().count();
            assert_eq!(tasks.map(Task::wait).iter().sum::<usize>(), received, "round {round}");
        }
    });
}

#[test]
fn every_receiver_of_a_broadcast_gets_or_is_told_of_every_value() {
    for (new, is_lossy) in [(broadcast::bounded as fn(_) -> _, false), (broadcast::lossy, true)] {
        let seen = watched(move || {
            let (sender, first) = new(4);
            let receiving = everywhere(move |_| {
                let receiver = first.clone();
                Box::pin(receiver.fold(Vec::new(), |mut seen, item| {
                    match item {
                        Err(RecvError::Lagged(missed)) => seen.extend((0..missed).map(|_| None)),
                        item => seen.push(Some(item.unwrap())),
                    }
                    seen
                }))
            });
            let threads = [(0, sender.clone()), (1000, sender)].map(|(start, sender)| {
                thread::spawn(move || {
                    (start..start + 1000).all(|n| sender.send_blocking(n) == Ok(4))
                })
            });
            assert_eq!(threads.map(|thread| thread.join().unwrap()), [true; 2]);
            receiving()
        });
        for part in &seen {
            assert!(part.len() == 2000 && (is_lossy || !part.contains(&None)));
            assert!(part.iter().zip(&seen[0]).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b)));
            let (low, high): (Vec<u32>, Vec<u32>) = part.iter().flatten().partition(|&&n| n < 1000);
            assert!(low.is_sorted_by(|a, b| a < b) && high.is_sorted_by(|a, b| a < b));
        }
    }
}

#[test]
fn locks_exclude_while_waits_are_abandoned() {
    static MUTEX: Mutex<usize> = Mutex::new(0);
    static PAIR: RwLock<[usize; 2]> = RwLock::new([0; 2]);
    static SLOTS: Semaphore = Semaphore::new(2);
    static INSIDE: AtomicUsize = AtomicUsize::new(0);

    async fn impatiently<F: Future>(take: impl Fn() -> F) -> F::Output {
        match future::or(async { Some(take().await) }, async {
            future::yield_now().await;
            None
        })
        .await
        {
            Some(guard) => guard,
            None => take().await,
        }
    }

    let job = || async {
        for _ in 0..300 {
            let mut count = impatiently(|| MUTEX.lock()).await;
            let before = *count;
            future::yield_now().await;
            *count = before + 1;
            drop(count);
            let mut pair = impatiently(|| PAIR.write()).await;
            pair[0] += 1;
            future::yield_now().await;
            pair[1] += 1;
            drop(pair);
            let pair = *impatiently(|| PAIR.read()).await;
            assert_eq!(pair[0], pair[1]);
            let _permit = impatiently(|| SLOTS.acquire()).await;
            assert!(INSIDE.fetch_add(1, SeqCst) < 2);
            future::yield_now().await;
            INSIDE.fetch_sub(1, SeqCst);
        }
    };
    watched(move || everywhere(|_| Box::pin(job()))());
    let totals = (*MUTEX.lock_blocking(), *PAIR.read_blocking(), SLOTS.available_permits());
    assert_eq!(totals, (1200, [1200; 2], 2));
}

#[test]
fn signals_keep_executors_in_step() {
    static TURN: Mutex<usize> = Mutex::new(0);
    static TURNED: Condvar = Condvar::new();
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    static COUNTED: Notify = Notify::new();
    static BARRIER: Barrier = Barrier::new(PLACES);

    let job = |place| async move {
        let mut led = 0;
        for round in 0..200 {
            let mine = round * PLACES + place;
            *TURNED.wait_while(TURN.lock().await, |turn| *turn != mine).await += 1;
            TURNED.notify_all();
            loop {
                let counted = COUNTED.notified();
                if COUNT.compare_exchange(mine, mine + 1, SeqCst, SeqCst).is_ok() {
                    break COUNTED.notify_all();
                }
                counted.await;
            }
            led += usize::from(BARRIER.wait().await.is_leader());
            assert!(COUNT.load(SeqCst) >= (round + 1) * PLACES);
        }
        led
    };
    let led = watched(move || everywhere(|place| Box::pin(job(place)))());
    assert_eq!(led.iter().sum::<usize>(), 200);
}

#[test]
fn blocking_forms_free_the_only_worker() {
    static MUTEX: Mutex<u8> = Mutex::new(1);
    static LOCK: RwLock<u8> = RwLock::new(2);

    /// Blocks a task in `block`, which only a task that it has just spawned can end.
    fn check<T: Send + 'static>(
        release: impl FnOnce() + Send + 'static,
        block: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let task = spawn(async {
            let releasing = spawn(async { release() });
            let output = block();
            releasing.await;
            output
        });
        task.wait()
    }

    with_workers(1, || {
        let (sender, receiver) = channel::bounded(0);
        let (sender_2, receiver_2) = (sender.clone(), receiver.clone());
        let send = move || sender.send_blocking(1).unwrap();
        let recv = move || receiver.recv_blocking();
        assert_eq!(check(send, recv), Some(1));
        let recv = move || assert_eq!(receiver_2.recv_blocking(), Some(2));
        assert_eq!(check(recv, move || sender_2.send_blocking(2)), Ok(()));

        let (sender, behind) = broadcast::bounded(1);
        sender.try_send(1).unwrap();
        let (clone, level) = (sender.clone(), sender.subscribe());
        assert_eq!(check(|| drop(behind), move || clone.send_blocking(2)), Ok(1));
        let recv = move || [level.recv_blocking(), level.recv_blocking()];
        assert_eq!(check(|| drop(sender), recv), [Ok(2), Err(RecvError::Closed)]);

        let held = MUTEX.lock_blocking();
        assert_eq!(check(|| drop(held), || *MUTEX.lock_blocking()), 1);
        let held = LOCK.write_blocking();
        assert_eq!(check(|| drop(held), || *LOCK.read_blocking()), 2);
        let held = LOCK.read_blocking();
        assert_eq!(check(|| drop(held), || *LOCK.write_blocking()), 2);
    });
}

/// Awaits each wait again and again, until another task has had the only worker.
macro_rules! check_yields {
    ($($subject:ident = $new:expr => $wait:expr;)+) => {$(
        let task = spawn(async {
            let has_run = Arc::new(AtomicBool::new(false));
            let flag = has_run.clone();
            yield_now().await;
            let _other = spawn(async move { flag.store(true, SeqCst) });
            #[allow(unused_mut)]
            let mut $subject = $new;
            for _ in 0..1_000_000 {
                _ = $wait.await;
                if has_run.load(SeqCst) {
                    return true;
                }
            }
            false
        });
        assert!(task.wait(), "{} never yields", stringify!($wait));
    )+};
}

#[test]
fn a_loop_that_is_always_ready_lets_other_tasks_run() {
    configured(single_file(), || {
        check_yields! {
            ends = channel::unbounded() => ends.0.send(());
            ends = channel::unbounded::<()>() => ends.0.reserve();
            receiver = channel::unbounded::<()>().1 => receiver.recv();
            receiver = channel::unbounded::<()>().1 => receiver.next();
            news = broadcast::lossy(1) => news.0.send(());
            reader = broadcast::lossy::<()>(1).1 => reader.recv();
            reader = broadcast::lossy::<()>(1).1 => reader.next();
            map = StreamMap::from_iter([(0, stream::repeat(0))]) => map.recv();
            mutex = Mutex::new(()) => mutex.lock();
            lock = RwLock::new(()) => lock.read();
            lock = RwLock::new(()) => lock.write();
            semaphore = Semaphore::new(1) => semaphore.acquire();
            barrier = Barrier::new(1) => barrier.wait();
            notify = Notify::new() => (notify.notified(), notify.notify_one()).0;
        }
    });
}

#[test]
fn a_loop_on_closed_lets_other_tasks_run() {
    configured(single_file(), || {
        check_yields! {
            sender = channel::unbounded::<()>().0 => sender.closed();
        }
    });
}
