//! A notification against each way of waiting. Work is published with no ordering of its own, and no
//! wait ends by itself, so a lost notification is a deadlock.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::beside;
use crate::atomic::AtomicUsize;
use crate::executor::model_within;
use crate::parker::{Parker, rouses_a_driver};
use crate::uv::Loop;

struct Owner {
    parker: Parker,
    work: AtomicUsize,
}

impl Owner {
    fn new() -> Arc<Self> {
        let owner = Self { parker: Parker::new(true), work: 0.into() };
        // Both are made at their first use, which must come before the threads.
        assert!(!owner.parker.is_notified() && Loop::get().is_some());
        Arc::new(owner)
    }

    fn give_work(self: &Arc<Self>) {
        self.work.fetch_add(1, Relaxed);
        self.parker.notify();
    }

    /// The loop of `block_on` and of a worker.
    fn wait_for(&self, work: usize, wait: impl Fn(&Parker)) {
        loop {
            self.parker.take_notification();
            if self.work.load(Relaxed) == work {
                return;
            }
            wait(&self.parker);
        }
    }
}

fn check(notifiers: usize, preemptions: usize, wait: fn(&Parker)) {
    model_within(preemptions, move || {
        let owner = Owner::new();
        let threads = Vec::from_iter((0..notifiers).map(|_| beside(&owner, Owner::give_work)));
        owner.wait_for(notifiers, wait);
        threads.into_iter().for_each(|thread| thread.join());
    });
}

fn park(parker: &Parker) {
    parker.park(None);
}

fn drive(parker: &Parker) {
    parker.drive(|| Loop::get().unwrap().turn(true).run());
}

#[test]
fn a_parked_thread_is_woken() {
    check(1, 4, park);
    check(1, 4, |parker| parker.park(Some(Duration::MAX)));
    check(2, 2, park);
}

#[test]
fn a_driving_thread_is_interrupted() {
    check(1, 4, drive);
    check(2, 2, drive);
}

#[test]
fn a_notification_outlasts_a_spin() {
    check(1, 2, |parker| {
        parker.spin();
        park(parker);
    });
}

#[test]
fn a_notification_outlasts_a_turn_that_ends_for_another_reason() {
    check(1, 4, |parker| {
        parker.drive(|| ());
        park(parker);
    });
}

/// Whoever is told so stops driving, and counts on the other to start.
#[test]
fn a_thread_counts_as_roused_only_if_it_was_idle() {
    model_within(3, || {
        let owner = Owner::new();
        let notifying = beside(&owner, |owner| rouses_a_driver(|| owner.give_work()));
        owner.wait_for(1, drive);
        assert!(!notifying.join());
    });
}
