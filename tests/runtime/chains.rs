//! Long chains take constant stack. An overflow kills the process, so each test has its own.

use uvtask::{Dropped, Promise, Task, spawn};

use crate::kit::*;
use crate::support::isolated;

const LENGTH: u32 = 200_000;

/// Adds 1 in each of `length` links, which are maps and thens by turns.
fn chain(head: Task<u32>, length: u32) -> Task<u32> {
    (0..length).fold(head, |task, link| match link % 2 {
        0 => task.map(|count| count + 1),
        _ => task.then(|count| Task::ready(count + 1)),
    })
}

/// Asserts that `end`, given the tail of a chain, makes its unfinished head go away.
fn ending_the_tail_drops_the_head(end: fn(Task<u32>)) {
    isolated(|| {
        let (value, dropped) = witness();
        end(chain(spawn(hold(value)).map(|()| 0), LENGTH));
        next(&dropped);
    });
}

#[test]
fn a_long_chain_resolves() {
    isolated(|| {
        let (promise, head) = Promise::new();
        let tail = chain(head.map(Result::unwrap), LENGTH);
        promise.resolve(0).unwrap();
        assert_eq!(tail.wait(), LENGTH);
    });
}

#[test]
fn a_long_detached_chain_unwinds_when_its_promise_is_dropped() {
    isolated(|| {
        let (promise, head) = Promise::<()>::new();
        let (value, dropped) = witness();
        let head = head.map(|result| u32::from(result == Err(Dropped)));
        drop(chain(head, LENGTH).map(move |_| value));
        drop(promise);
        next(&dropped);
    });
}

#[test]
fn a_long_chain_is_cancelled_from_its_tail() {
    ending_the_tail_drops_the_head(|tail| assert_eq!(tail.cancel().wait(), None));
}

#[test]
fn a_long_chain_is_dropped_from_its_tail() {
    ending_the_tail_drops_the_head(|tail| drop(tail.cancel_on_drop()));
}

#[test]
fn a_loop_written_as_recursion_through_then_ends() {
    fn count_down(left: u32) -> Task<&'static str> {
        match left {
            0 => Task::ready("done"),
            _ => Task::ready(left - 1).then(count_down),
        }
    }

    isolated(|| assert_eq!(count_down(LENGTH).wait(), "done"));
}

#[test]
fn a_long_chain_of_shared_tasks_resolves() {
    isolated(|| {
        let (promise, head) = Promise::new();
        let tail = (0..LENGTH / 4).fold(head, |task, _| spawn(task.shared()));
        promise.resolve(1).unwrap();
        assert_eq!(tail.wait(), Ok(1));
    });
}

#[test]
fn a_panic_carries_through_a_chain() {
    isolated(|| {
        let tail = chain(spawn(boom()).map(u32::from), LENGTH / 20);
        assert_eq!(panic_of(|| tail.wait()), "boom");
    });
}
