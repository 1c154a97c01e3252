//! `Notify`, `Condvar` and `Barrier`.

use uvtask::select;
use uvtask::sync::{Barrier, Condvar, Mutex, Notify, channel};

use crate::probe::{Probe, now, parked};

#[test]
fn a_notification_reaches_only_those_who_have_called_notified() {
    let notify = Notify::new();
    assert!(!notify.notify_one());
    notify.notify_all();
    let (polled, unpolled, dropped) =
        (parked(notify.notified()), notify.notified(), notify.notified());
    notify.notify_all();
    let mut late = parked(notify.notified());
    drop(dropped);
    polled.finish();
    now(unpolled);
    late.assert_waits();
}

#[test]
fn notify_one_goes_oldest_first() {
    let notify = Notify::new();
    let waits = [(); 4].map(|()| parked(notify.notified()));
    for count in 1..=4 {
        assert!(notify.notify_one());
        assert_eq!(waits.each_ref().map(Probe::is_woken), [0, 1, 2, 3].map(|n| n < count));
    }
    assert!(!notify.notify_one());
}

#[test]
fn notify_one_reaches_the_next_waiter_when_the_oldest_loses_a_select() {
    for is_decided_first in [true, false] {
        let (notify, (sender, rival)) = (Notify::new(), channel::unbounded());
        let oldest = parked(async {
            select! { biased; _ = rival.recv() => "lost", () = notify.notified() => "won" }
        });
        let [next, mut last] = [(); 2].map(|()| parked(notify.notified()));
        sender.try_send(()).unwrap();
        assert!(is_decided_first || notify.notify_one());
        assert_eq!(oldest.finish(), "lost");
        assert!(!is_decided_first || notify.notify_one());
        next.finish();
        last.assert_waits();
    }
}

#[test]
fn a_condvar_unlocks_and_rechecks_its_condition() {
    let (mutex, condvar) = (Mutex::new(0), Condvar::new());
    assert!(!condvar.notify_one());
    let mut waits = [1, 2].map(|least| {
        parked(condvar.wait_while(mutex.try_lock().unwrap(), move |count| *count < least))
    });
    for count in [1, 2] {
        *mutex.try_lock().unwrap() = count;
        condvar.notify_all();
        for (index, wait) in waits.iter_mut().enumerate().skip(count - 1) {
            assert!(wait.is_woken());
            assert_eq!(wait.poll().map(|guard| *guard), (index < count).then_some(count));
        }
    }
}

#[test]
fn a_dropped_condvar_wait_passes_its_notification_on() {
    for is_relocking in [false, true] {
        let (mutex, condvar) = (Mutex::new(7), Condvar::new());
        let [mut first, mut second] =
            [(); 2].map(|()| parked(condvar.wait(mutex.try_lock().unwrap())));
        let guard = mutex.try_lock().unwrap();
        assert!(condvar.notify_one());
        assert!(!is_relocking || first.poll().is_none());
        second.assert_waits();
        drop((guard, first));
        assert_eq!(*second.finish(), 7);
    }
}

#[test]
fn a_barrier_of_zero_or_one_holds_nobody() {
    for barrier in [0, 1].map(Barrier::new) {
        assert!(now(barrier.wait()).is_leader() && now(barrier.wait()).is_leader());
    }
}

#[test]
fn a_barrier_keeps_its_rounds_apart_and_forgets_who_left() {
    let barrier = Barrier::new(3);
    let rounds = [(); 3].map(|()| {
        drop(parked(barrier.wait()));
        let mut waits = [(); 2].map(|()| parked(barrier.wait()));
        waits.iter_mut().for_each(Probe::assert_waits);
        assert!(now(barrier.wait()).is_leader());
        waits
    });
    assert!(rounds.into_iter().flatten().all(|wait| !wait.finish().is_leader()));
}
