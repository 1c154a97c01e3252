//! Random conversations over streams, from several threads at once, judged against a ledger.
//!
//! `UVTASK_SEEDS=N` runs more seeds, and `UVTASK_SEED=S` runs that one, `N` times if both are set.
//! A seed fixes what each party does, but not how their threads interleave.

mod callbacks;
mod conversation;
mod executors;
mod leaks;
mod ledger;
mod opening;
mod reading;
mod seeds;
#[path = "../support/mod.rs"]
mod support;
mod timing;
mod verdict;
mod with_futures;
mod writing;

use conversation::Interface::{self, Callbacks, ForeignFutures, OwnFutures};
use conversation::converse;

const ALL: &[Interface] = &[OwnFutures, ForeignFutures, Callbacks];

#[test]
fn streams_keep_their_promises_on_our_own_executor() {
    seeds::check_each(|random| converse(random, &[OwnFutures]));
}

#[test]
fn streams_keep_their_promises_on_foreign_executors() {
    seeds::check_each(|random| converse(random, &[ForeignFutures]));
}

#[test]
fn streams_keep_their_promises_through_callbacks() {
    seeds::check_each(|random| converse(random, &[Callbacks]));
}

#[test]
fn streams_keep_their_promises_when_interfaces_mix() {
    seeds::check_each(|random| converse(random, ALL));
}

#[test]
fn conversations_leave_nothing_on_the_heap() {
    seeds::check_heap(|random| converse(random, ALL));
}
