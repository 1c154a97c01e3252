use std::pin::pin;
use std::sync::Arc;

use super::beside;
use crate::executor::{block_on, model, poll_once, waiting};
use crate::sync::barrier::Barrier;

fn leads(barrier: &Arc<Barrier>) -> bool {
    block_on(barrier.wait()).is_leader()
}

#[test]
fn each_round_has_one_leader() {
    model(|| {
        let barrier = Arc::new(Barrier::new(2));
        let other = beside(&barrier, |barrier| [leads(barrier), leads(barrier)]);
        assert_eq!([!leads(&barrier), !leads(&barrier)], other.join());
    });
}

#[test]
fn the_last_to_come_wakes_all() {
    model(|| {
        let barrier = Arc::new(Barrier::new(3));
        let (first, second) = (beside(&barrier, leads), beside(&barrier, leads));
        let leaders = [leads(&barrier), first.join(), second.join()];
        assert_eq!(leaders.into_iter().filter(|&leads| leads).count(), 1);
    });
}

#[test]
fn a_dropped_wait_counts_in_no_later_round() {
    model(|| {
        let barrier = Arc::new(Barrier::new(2));
        let first = waiting(barrier.wait());
        let second = beside(&barrier, |barrier| _ = poll_once(pin!(barrier.wait())));
        drop(first);
        second.join();
        let _third = waiting(barrier.wait());
        assert!(leads(&barrier));
    });
}
