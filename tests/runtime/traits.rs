//! Which traits the public types have. These checks are made by the compiler.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;
use std::future::Ready;
use std::hash::Hash;
use std::io;
use std::marker::PhantomPinned;
use std::rc::Rc;

use uvtask::time::{Interval, Sleep, Timeout, Timer, TryTimeout};
use uvtask::{Config, Dropped, Priority, Promise, Shared, Stopped, Task, TimedOut, Unhandled};

#[macro_use]
#[path = "../support/bounds.rs"]
mod bounds;

/// A payload that is `Send` and nothing else.
struct OnlySend(Cell<PhantomPinned>);

#[test]
fn handles_are_send_sync_clone_debug_and_unpin() {
    have!(Promise<OnlySend>, Shared<OnlySend>, Timer, Interval, Config
        => Send + Sync + Clone + Debug + Unpin);
}

#[test]
fn futures_are_send_sync_debug_and_unpin() {
    have!(Task<u8>, Shared<u8>, Sleep, Timeout<Sleep>, TryTimeout<Ready<io::Result<()>>>
        => Future + Send + Sync + Debug + Unpin);
    have!(Task<OnlySend> => Send + Debug + Unpin);
}

#[test]
fn the_waits_of_timers_are_send() {
    fn check(_: impl Future + Send) {}
    check(Timer::new(crate::kit::HOUR).wait());
    check(uvtask::time::interval(crate::kit::HOUR).tick());
    check(uvtask::yield_now());
}

#[test]
fn values_are_plain_data() {
    have!(Priority => Copy + Debug + Default + Ord + Hash + Send + Sync);
    have!(Dropped, Stopped, TimedOut => Copy + Eq + Hash + Error + Send + Sync + Into<io::Error>);
    have!(Unhandled => Error + Send + Sync);
}

#[test]
fn what_holds_a_local_value_stays_on_its_thread() {
    lack!(Task<Rc<u8>>, Promise<Rc<u8>>, Shared<Rc<u8>>, Timeout<Ready<Rc<u8>>> => Send);
    lack!(Task<Rc<u8>>, Promise<Rc<u8>>, Shared<Rc<u8>> => Sync);
}

#[test]
fn a_task_has_one_owner_and_a_timeout_keeps_its_future_pinned() {
    lack!(Task<u8>, Sleep => Clone);
    lack!(Timeout<PhantomPinned> => Unpin);
}
