//! Destructors, clones and wakers that panic, or that use what called them.

use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use uvtask::sync::{Barrier, Mutex, Notify, RwLock, Semaphore, broadcast, channel};

use crate::kit::{OnDrop, bomb, panic_of, poll_with, reports_panic, waker};
use crate::probe::{now, parked};
use crate::support::watched;

type Anything = Arc<dyn Send + Sync>;

fn waiting_with<F: Future>(future: F, waker: Waker) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    assert!(poll_with(&mut future, &waker).is_pending());
    future
}

#[test]
fn a_value_s_destructor_may_use_its_channel() {
    for capacity in [0, 1] {
        watched(move || {
            let (sender, receiver) = channel::bounded::<Anything>(capacity);
            let (log, seen) = mpsc::channel();
            let value = || {
                let (sender, log) = (sender.clone(), log.clone());
                Arc::new(OnDrop(move || log.send(sender.is_closed()).unwrap()))
            };
            let recv = parked(receiver.recv());
            sender.try_send(value()).unwrap();
            drop((recv, parked(sender.send(value())), sender.try_send(value())));
            drop(receiver);
            assert!(seen.try_iter().eq([false, false, true]));
        });
    }
}

#[test]
fn a_value_s_destructor_may_use_its_broadcast() {
    watched(|| {
        let (sender, receiver) = broadcast::lossy::<Anything>(1);
        let (log, seen) = mpsc::channel();
        let send = || {
            let (clone, log) = (sender.clone(), log.clone());
            let value = OnDrop(move || log.send(clone.receiver_count()).unwrap());
            sender.try_send(Arc::new(value)).unwrap();
        };
        // Overwritten, read, left unread, and sent to nobody.
        (0..2).for_each(|_| send());
        assert!(receiver.try_recv().is_err() && receiver.try_recv().is_ok());
        send();
        drop(receiver);
        send();
        assert!(seen.try_iter().eq([1, 1, 0, 0]));
    });
}

#[test]
fn a_destructor_that_panics_strands_neither_senders_nor_values() {
    let (sender, receiver) = channel::bounded::<Anything>(2);
    let other = Arc::new(());
    sender.try_send(Arc::new(bomb())).unwrap();
    sender.try_send(other.clone()).unwrap();
    let send = parked(sender.send(Arc::new(())));
    assert_eq!(panic_of(|| drop(receiver)), "bomb");
    assert!(send.finish().is_err() && Arc::strong_count(&other) == 1);

    let (sender, receiver) = broadcast::bounded::<Anything>(1);
    sender.try_send(Arc::new(bomb())).unwrap();
    let send = parked(sender.send(Arc::new(())));
    assert_eq!(panic_of(|| drop(receiver)), "bomb");
    assert_eq!(send.finish().ok(), Some(0));
}

#[test]
fn a_clone_that_panics_leaves_the_broadcast_working() {
    struct Unique;

    impl Clone for Unique {
        fn clone(&self) -> Self {
            panic!("no clone")
        }
    }

    let (sender, first) = broadcast::bounded(1);
    let last = sender.subscribe();
    sender.try_send(Unique).unwrap();
    assert_eq!(panic_of(|| first.try_recv()), "no clone");
    assert!(last.try_recv().is_ok());
    assert_eq!(sender.try_send(Unique).ok(), Some(2));
}

/// Has `wake` wake a wait whose waker calls `reenter`, both when it is woken and when it is dropped.
fn check_reentry<S: Send + Sync + 'static>(
    subject: S,
    reenter: fn(&S),
    wake: impl FnOnce(&S, Waker) + Send + 'static,
) {
    let (log, seen) = mpsc::channel();
    let subject = Arc::new(subject);
    let clone = subject.clone();
    let call = move |event| {
        reenter(&clone);
        _ = log.send(event);
    };
    let also = call.clone();
    let on_drop = OnDrop(move || also("dropped"));
    let waker = waker(move || {
        let _owned = &on_drop;
        call("woken");
    });
    thread::spawn(move || wake(&subject, waker));
    for event in ["woken", "dropped"] {
        assert_eq!(seen.recv_timeout(Duration::from_secs(5)), Ok(event), "a deadlock");
    }
}

#[test]
fn a_waker_may_use_what_wakes_it() {
    check_reentry(
        channel::bounded(0),
        |ends| _ = ends.1.try_recv(),
        |ends, waker| {
            let _wait = waiting_with(ends.1.recv(), waker);
            ends.0.try_send(1).unwrap();
        },
    );
    check_reentry(
        channel::bounded(0),
        |ends| _ = ends.0.close(),
        |ends, waker| {
            let _wait = waiting_with(ends.0.send(1), waker);
            ends.1.try_recv().unwrap();
        },
    );
    check_reentry(
        broadcast::bounded(1),
        |ends| _ = ends.1.try_recv(),
        |ends, waker| {
            let _wait = waiting_with(ends.1.recv(), waker);
            ends.0.try_send(1).unwrap();
        },
    );
    check_reentry(Notify::new(), Notify::notify_all, |notify, waker| {
        let _wait = waiting_with(notify.notified(), waker);
        notify.notify_one();
    });
    check_reentry(
        Semaphore::new(0),
        |permits| permits.add_permits(1),
        |permits, waker| {
            let _wait = waiting_with(permits.acquire(), waker);
            permits.add_permits(1);
        },
    );
    check_reentry(
        Barrier::new(2),
        |barrier| drop(parked(barrier.wait())),
        |barrier, waker| {
            let _wait = waiting_with(barrier.wait(), waker);
            now(barrier.wait());
        },
    );
}

#[test]
fn a_waker_may_use_the_mutex_that_wakes_it() {
    check_reentry(
        Mutex::new(()),
        |mutex| drop(mutex.try_lock()),
        |mutex, waker| {
            let guard = mutex.lock_blocking();
            let _wait = waiting_with(mutex.lock(), waker);
            drop(guard);
        },
    );
}

#[test]
fn a_waker_may_use_the_rwlock_that_wakes_it() {
    check_reentry(
        RwLock::new(()),
        |lock| drop(lock.try_write()),
        |lock, waker| {
            let guard = lock.write_blocking();
            let _wait = waiting_with(lock.write(), waker);
            drop(guard);
        },
    );
}

/// The first wait's waker panics, which must harm neither the caller of `wake` nor the second.
fn check_panic<F: Future>(wait: impl Fn() -> F, wake: impl FnOnce()) {
    let first = waiting_with(wait(), waker(|| panic!("waker")));
    let second = parked(wait());
    wake();
    drop(first);
    second.finish();
}

macro_rules! panicking_wakers {
    ($($name:ident: $body:expr;)+) => {
        $(#[test]
        fn $name() {
            reports_panic("waker", || $body);
        })+
    };
}

panicking_wakers! {
    a_channel_contains_a_waker_s_panic: {
        let (sender, receiver) = channel::unbounded::<u8>();
        check_panic(|| receiver.recv(), || drop(sender));
    };
    a_broadcast_contains_a_waker_s_panic: {
        let (sender, receiver) = broadcast::bounded(1);
        check_panic(|| receiver.recv(), || assert_eq!(sender.try_send(1), Ok(1)));
    };
    a_notify_contains_a_waker_s_panic: {
        let notify = Notify::new();
        check_panic(|| notify.notified(), || notify.notify_all());
    };
    a_semaphore_contains_a_waker_s_panic: {
        let semaphore = Semaphore::new(0);
        check_panic(|| semaphore.acquire(), || semaphore.add_permits(1));
    };
    a_mutex_contains_a_waker_s_panic: {
        let mutex = Mutex::new(());
        let guard = mutex.lock_blocking();
        check_panic(|| mutex.lock(), || drop(guard));
    };
    an_rwlock_contains_a_waker_s_panic: {
        let lock = RwLock::new(());
        let guard = lock.write_blocking();
        check_panic(|| lock.read(), || drop(guard));
    };
}
