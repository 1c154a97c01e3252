//! `Mutex`, `RwLock` and `Semaphore`.

use std::sync::Arc;
use std::thread;

use uvtask::sync::{Mutex, RwLock, Semaphore};

use crate::kit::panic_of;
use crate::probe::{Probe, now, parked};
use crate::support::ms;

/// Offers the lock to a `first` that is never polled again, and then drops it.
fn check_offer_moves_on<A, B, C>(
    held: A,
    first: impl Future<Output = B>,
    second: impl Future<Output = C>,
) {
    let (first, second) = (parked(first), parked(second));
    drop(held);
    assert!(first.is_woken());
    drop(first);
    second.finish();
}

#[test]
fn a_lock_that_was_offered_to_a_dropped_future_goes_to_the_next() {
    let (mutex, lock, semaphore) = (Mutex::new(()), RwLock::new(()), Semaphore::new(1));
    check_offer_moves_on(now(mutex.lock()), mutex.lock(), mutex.lock());
    check_offer_moves_on(now(semaphore.acquire()), semaphore.acquire(), semaphore.acquire());
    check_offer_moves_on(now(lock.write()), lock.write(), lock.write());
    check_offer_moves_on(now(lock.write()), lock.write(), lock.read());
    check_offer_moves_on(now(lock.write()), lock.read(), lock.write());
    check_offer_moves_on(now(lock.write()), lock.read(), lock.read());
    check_offer_moves_on(now(lock.read()), lock.write(), lock.write());
    check_offer_moves_on(now(lock.read()), lock.write(), lock.read());
    assert!(mutex.try_lock().is_some() && lock.try_write().is_some());
    assert_eq!(semaphore.available_permits(), 1);
}

#[test]
fn a_mutex_stops_overtaking_for_a_starved_waiter_until_that_is_dropped() {
    let mutex = Mutex::new(());
    let held = now(mutex.lock());
    let mut starved = parked(mutex.lock());
    thread::sleep(ms(2));
    drop(held);
    // A mutex that never lets a newcomer overtake is right too.
    if let Some(_newcomer) = mutex.try_lock() {
        assert!(starved.poll().is_none());
    }
    assert!(starved.is_woken() && mutex.try_lock().is_none());
    let next = parked(mutex.lock());
    drop(starved);
    drop(next.finish());
    assert!(mutex.try_lock().is_some());
}

fn check_turns<F: Future>(take: impl Fn() -> F) {
    let mut held = now(take());
    for wait in [(); 5].map(|()| parked(take())) {
        assert!(!wait.is_woken());
        drop(held);
        held = wait.finish();
    }
}

#[test]
fn waiters_are_served_in_order() {
    let (mutex, lock, semaphore) = (Mutex::new(()), RwLock::new(()), Semaphore::new(1));
    check_turns(|| mutex.lock());
    check_turns(|| lock.write());
    check_turns(|| semaphore.acquire());
}

#[test]
fn a_mutex_waiter_that_a_newcomer_overtook_keeps_its_turn() {
    let mutex = Mutex::new(());
    let held = now(mutex.lock());
    let [mut first, second] = [(); 2].map(|()| parked(mutex.lock()));
    drop(held);
    if let Some(_newcomer) = mutex.try_lock() {
        assert!(first.poll().is_none());
    }
    assert_eq!([first.is_woken(), second.is_woken()], [true, false]);
}

#[test]
fn readers_share_but_wait_behind_a_writer() {
    let lock = RwLock::new(1);
    let readers = (now(lock.read()), lock.try_read().unwrap());
    assert!(lock.try_write().is_none());
    let writer = parked(lock.write());
    assert!(lock.try_read().is_none());
    let late = [(); 3].map(|()| parked(lock.read()));
    drop(readers);
    *writer.finish() = 2;
    assert!(late.map(Probe::finish).iter().all(|guard| **guard == 2));
}

#[test]
fn a_panic_unlocks_and_neither_poisons_nor_rolls_back() {
    let (mut mutex, lock, semaphore) = (Mutex::from(0), RwLock::from(0), Semaphore::new(1));
    let message = panic_of(|| {
        let mut held = (mutex.lock_blocking(), lock.write_blocking(), now(semaphore.acquire()));
        (*held.0, *held.1) = (1, 2);
        panic!("boom")
    });
    assert_eq!((&*message, semaphore.available_permits()), ("boom", 1));
    assert_eq!((*mutex.try_lock().unwrap(), *lock.try_read().unwrap()), (1, 2));
    assert_eq!((*mutex.get_mut(), lock.into_inner()), (1, 2));
}

#[test]
fn a_large_request_holds_up_smaller_ones_until_it_is_served_or_dropped() {
    let semaphore = Semaphore::new(2);
    let [large, larger] = [3, 9].map(|count| parked(semaphore.acquire_many(count)));
    let mut small = parked(semaphore.acquire());
    assert!(semaphore.try_acquire().is_none() && semaphore.try_acquire_many(0).is_some());
    semaphore.add_permits(1);
    assert_eq!(semaphore.available_permits(), 0);
    drop(large.finish());
    small.assert_waits();
    drop(larger);
    small.finish().forget();
    assert_eq!(semaphore.available_permits(), 2);
}

#[test]
fn owned_permits_come_back_unless_forgotten_and_the_count_saturates() {
    let semaphore = Arc::new(Semaphore::new(1));
    let permit = semaphore.clone().try_acquire_owned().unwrap();
    assert!(semaphore.clone().try_acquire_owned().is_none());
    let next = parked(semaphore.clone().acquire_owned());
    drop(permit);
    next.finish().forget();
    assert_eq!((semaphore.available_permits(), Arc::strong_count(&semaphore)), (0, 1));
    (0..2).for_each(|_| semaphore.add_permits(usize::MAX));
    assert_eq!(semaphore.available_permits(), usize::MAX);
}
