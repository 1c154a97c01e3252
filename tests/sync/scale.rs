//! Crowds of waiters. Work that grew with their square would run into the watchdog.

use std::cell::Cell;
use std::iter::repeat_with;

use futures_lite::{StreamExt, stream};
use uvtask::sync::{Barrier, Mutex, Notify, Semaphore, StreamMap, broadcast, channel};

use crate::probe::{now, parked};
use crate::support::{isolated, resident_bytes, watched};

const CROWD: usize = 100_000;

/// Parks a crowd, drops every other one, youngest first, and has `serve` end the rest in turn.
fn check_crowd<F: Future>(wait: impl Fn() -> F, serve: impl Fn()) {
    let mut waits: Vec<_> = repeat_with(|| Some(parked(wait()))).take(CROWD).collect();
    waits.iter_mut().rev().step_by(2).for_each(|wait| *wait = None);
    for wait in waits.into_iter().flatten() {
        assert!(!wait.is_woken(), "it was woken out of turn");
        serve();
        wait.finish();
    }
}

#[test]
fn a_crowd_is_woken_one_at_a_time() {
    watched(|| {
        let (sender, receiver) = channel::bounded(0);
        check_crowd(|| receiver.recv(), || sender.try_send(()).unwrap());
        check_crowd(|| sender.send(()), || receiver.try_recv().unwrap());
        let (notify, semaphore) = (Notify::new(), Semaphore::new(0));
        check_crowd(|| notify.notified(), || assert!(notify.notify_one()));
        check_crowd(|| async { semaphore.acquire().await.forget() }, || semaphore.add_permits(1));
    });
}

#[test]
fn a_broadcast_reaches_a_crowd() {
    watched(|| {
        let (sender, first) = broadcast::bounded(1);
        let receivers = vec![first; CROWD];
        let waits: Vec<_> = receivers.iter().map(|receiver| parked(receiver.recv())).collect();
        assert_eq!(sender.try_send(7), Ok(CROWD));
        let next = parked(sender.send(8));
        waits.into_iter().for_each(|wait| assert_eq!(wait.finish(), Ok(7)));
        assert_eq!(next.finish(), Ok(CROWD));
    });
}

#[test]
fn a_stream_map_does_not_poll_its_idle_streams() {
    let polls = &Cell::new(0);
    let (senders, mut map): (Vec<_>, StreamMap<_, _>) = (0..CROWD)
        .map(|key| {
            let (sender, mut receiver) = channel::unbounded();
            let counted = stream::poll_fn(move |cx| {
                polls.set(polls.get() + 1);
                receiver.poll_next(cx)
            });
            (sender, (key, counted))
        })
        .unzip();
    drop(parked(map.recv()));
    polls.set(0);
    for key in (0..CROWD).step_by(CROWD / 1000) {
        let recv = parked(map.recv());
        senders[key].try_send(key).unwrap();
        assert_eq!(recv.finish(), Some((key, key)));
    }
    assert!(polls.get() <= 3000, "{} polls for 1000 items", polls.get());
    drop(senders);
    assert_eq!(now(map.recv()), None);
}

#[test]
fn abandoned_waits_leave_no_memory_behind() {
    isolated(|| {
        let ((sender, _kept), (_open, receiver)) = (channel::bounded(0), channel::bounded::<u8>(0));
        let (news, _behind) = broadcast::bounded(1);
        news.try_send(0).unwrap();
        let (notify, semaphore, barrier) = (Notify::new(), Semaphore::new(0), Barrier::new(2));
        let (mutex, mut map) = (Mutex::new(()), StreamMap::new());
        let _held = mutex.lock_blocking();
        // With one that stays, a line is never empty, and so must reuse its room.
        let _staying = (parked(sender.send(0)), parked(receiver.recv()), parked(notify.notified()));
        let mut churn = |rounds| {
            for key in 0..rounds {
                drop((parked(sender.send(0)), parked(sender.closed()), parked(receiver.recv())));
                drop((parked(news.send(0)), parked(news.subscribe().recv())));
                drop((parked(notify.notified()), parked(semaphore.acquire())));
                drop((parked(barrier.wait()), parked(mutex.lock())));
                map.insert(key, receiver.clone());
                drop(parked(map.recv()));
                map.remove(&key);
            }
            resident_bytes()
        };
        let (before, after) = (churn(1000), churn(CROWD));
        assert!(after < before + CROWD * 8, "it grew from {before} to {after} bytes");
    });
}
