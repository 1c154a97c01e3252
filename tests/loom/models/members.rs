use std::future::pending;
use std::sync::Arc;

use super::{Value, beside};
use crate::error::Reason;
use crate::executor::{block_on, model};
use crate::members::Members;
use crate::sync::Context;

#[test]
fn a_record_comes_before_the_end() {
    model(|| {
        let members = Members::new(Context);
        members.spawn(async { Value(1) }, |_, result| result.ok());
        assert_eq!(block_on(members.next_record()), Some(Value(1)));
        assert_eq!(block_on(members.next_record()), None);
    });
}

#[test]
fn a_child_that_races_a_dismissal_is_dropped_before_all_are_gone() {
    model(|| {
        let members = Members::<()>::new(Context);
        let held = Arc::new(Value(1));
        let child = Arc::clone(&held);
        let dismissing = beside(&members, |members| members.dismiss(Reason::Cancel));
        members.spawn(async move { (pending::<()>().await, child) }, |_, _| None);
        block_on(members.all_gone());
        assert_eq!(Arc::strong_count(&held), 1);
        assert!(dismissing.join() <= 1);
    });
}

#[test]
fn a_child_that_ends_at_once_does_not_unseat_the_next() {
    // Four threads are too many for a deeper search.
    crate::executor::model_within(2, || {
        let members = Members::<()>::new(Context);
        let first = beside(&members, |members| members.spawn(async {}, |_, _| None));
        members.spawn(pending::<()>(), |_, _| None);
        first.join();
        members.dismiss(Reason::Shutdown);
        block_on(members.all_gone());
    });
}
