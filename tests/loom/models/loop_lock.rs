//! The hand-over of jobs. They are logged outside loom, so all the synchronisation is the lock's own.

use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use super::beside;
use crate::executor::{Alarm, model_within};
use crate::mutex::assert_no_mutex;
use crate::uv::Loop;

#[derive(Default)]
struct Log {
    jobs: Mutex<Vec<u8>>,
    wake_ups: Mutex<usize>,
}

impl Log {
    fn new() -> Arc<Self> {
        // Made before the threads, since the first use synchronises.
        event_loop();
        Arc::default()
    }

    /// A job that logs `n` and defers a wake-up.
    fn submit(self: &Arc<Self>, n: u8) {
        let log = Arc::clone(self);
        event_loop().submit(move |held| {
            log.jobs.lock().unwrap().push(n);
            held.wake_later(Waker::from(log));
        });
    }

    /// The jobs that have run, each of which must have had its wake-up.
    fn finished(&self) -> Vec<u8> {
        let jobs = self.jobs.lock().unwrap().clone();
        assert_eq!(*self.wake_ups.lock().unwrap(), jobs.len());
        jobs
    }
}

impl Wake for Log {
    fn wake(self: Arc<Self>) {
        assert_no_mutex();
        *self.wake_ups.lock().unwrap() += 1;
    }
}

fn event_loop() -> &'static Loop {
    Loop::get().unwrap()
}

#[test]
fn no_job_is_stranded_between_submitters() {
    model_within(3, || {
        let log = Log::new();
        let other = beside(&log, |log| log.submit(1));
        log.submit(2);
        other.join();
        assert_eq!(log.finished().len(), 2);
    });
}

#[test]
fn no_job_is_stranded_between_two_submitters_and_a_turn() {
    model_within(2, || {
        let log = Log::new();
        let others = [1, 2].map(|n| beside(&log, move |log| log.submit(n)));
        event_loop().turn(false).run();
        others.into_iter().for_each(|thread| thread.join());
        assert_eq!(log.finished().len(), 2);
    });
}

#[test]
fn a_threads_jobs_run_in_order() {
    model_within(3, || {
        let log = Log::new();
        let submitting = beside(&log, |log| (1..=2).for_each(|n| log.submit(n)));
        event_loop().turn(false).run();
        submitting.join();
        assert_eq!(log.finished(), [1, 2]);
    });
}

/// The model interrupts only after the wake-up, so if that waits for the sleep to end it deadlocks.
#[test]
fn a_sleeping_turn_holds_up_neither_a_job_nor_its_wake_up() {
    for (earlier_jobs, preemptions) in [(0, 3), (1, 2)] {
        model_within(preemptions, move || {
            let log = Log::new();
            let is_over = Arc::new(Mutex::new(false));
            let driver = beside(&is_over, |is_over| {
                // Loom tries other orders only for steps that it has seen, so there is always a turn.
                event_loop().turn(true).run();
                while !*is_over.lock().unwrap() {
                    event_loop().turn(true).run();
                }
            });
            (0..earlier_jobs).for_each(|n| log.submit(n));
            let alarm = Arc::new(Alarm::default());
            let waker = Waker::from(Arc::clone(&alarm));
            event_loop().submit(|held| held.wake_later(waker));
            alarm.wait();
            *is_over.lock().unwrap() = true;
            event_loop().interrupt();
            driver.join();
            assert_eq!(log.finished(), Vec::from_iter(0..earlier_jobs));
        });
    }
}
