//! The resolve-once cell, and the rule that a `Promise`'s last owner resolves it.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::Arc;

use loom::thread;

use super::{Value, beside};
use crate::error::Dropped;
use crate::executor::{block_on, model, poll_once};
use crate::lock::assert_unlocked;
use crate::promise::{pair, pair_discarding};
use crate::task::Promise;

#[test]
fn the_value_wakes_the_latest_waker() {
    model(|| {
        let (resolver, mut pending) = pair();
        assert!(poll_once(Pin::new(&mut pending)).is_pending());
        let resolving = beside(&Arc::new(resolver), |resolver| resolver.resolve(Value(1)));
        assert_eq!(block_on(pending), Value(1));
        resolving.join();
    });
}

#[test]
fn of_two_values_one_arrives_and_the_other_is_given_back() {
    model(|| {
        let (resolver, pending) = pair();
        let resolver = Arc::new(resolver);
        let resolving = [1, 2].map(|n| beside(&resolver, move |it| it.try_resolve(Value(n))));
        let Value(winner) = block_on(pending);
        let expected = [1, 2].map(|n| if n == winner { Ok(()) } else { Err(Value(n)) });
        assert_eq!(resolving.map(|thread| thread.join()), expected);
        assert!(resolver.is_resolved() && !resolver.is_ignored());
    });
}

#[test]
fn a_value_that_nobody_takes_is_discarded_once() {
    thread_local! {
        static DISCARDED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    }
    model(|| {
        let (resolver, mut pending) = pair_discarding(|n| {
            assert_unlocked();
            DISCARDED.with_borrow_mut(|discarded| discarded.push(n));
        });
        assert!(poll_once(Pin::new(&mut pending)).is_pending());
        let resolver = Arc::new(resolver);
        let resolving = [1, 2].map(|n| beside(&resolver, move |it| it.try_resolve(n).err()));
        drop(pending);
        let given_back = resolving.map(|thread| thread.join());
        let fates = (DISCARDED.take(), given_back);
        assert!(fates == (vec![1], [None, Some(2)]) || fates == (vec![2], [Some(1), None]));
        assert!(resolver.is_resolved() && resolver.is_ignored());
    });
}

#[test]
fn the_last_owner_to_go_ends_the_task() {
    model(|| {
        let (promise, task) = Promise::<Value>::new();
        let dropping = [promise.clone(), promise].map(|owner| thread::spawn(|| drop(owner)));
        assert_eq!(block_on(task), Err(Dropped));
        dropping.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn an_owner_that_goes_leaves_the_task_to_a_new_clone() {
    model(|| {
        let (promise, task) = Promise::new();
        let idle = promise.clone();
        let dropping = thread::spawn(|| drop(idle));
        let resolving = thread::spawn(|| {
            let heir = promise.clone();
            drop(promise);
            heir.resolve(Value(1))
        });
        assert_eq!(block_on(task), Ok(Value(1)));
        assert_eq!(resolving.join().unwrap(), Ok(()));
        dropping.join().unwrap();
    });
}
