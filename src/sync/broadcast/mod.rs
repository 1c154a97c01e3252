//! Channels in which every receiver gets a clone of every value, in the same order.
//!
//! ```
//! let (sender, first) = uvtask::sync::broadcast::bounded(16);
//! let second = sender.subscribe();
//! uvtask::block_on(async {
//!     assert_eq!(sender.send("news").await, Ok(2));
//!     assert_eq!((first.recv().await, second.recv().await), (Ok("news"), Ok("news")));
//! });
//! ```
//!
//! A receiver sees what is sent from its subscription on. A value is dropped once all have had it,
//! or at once if there is no receiver. The channel closes when a sender calls `close` or the last
//! one is dropped, and receivers then get what is left.

mod parcel;
mod receiver;
mod sender;
mod state;

use std::sync::Arc;

pub use receiver::{Receiver, RecvError, TryRecvError};
pub use sender::Sender;
use state::{State, WhenFull};

pub use super::error::{SendError, TrySendError};
use super::monitor::Monitor;

/// A broadcast that loses nothing: senders wait while the slowest receiver is `capacity` values
/// behind. So drop a receiver that is not read, including the one returned here.
///
/// # Panics
///
/// If `capacity` is 0.
#[track_caller]
pub fn bounded<T: Clone>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    new(capacity, WhenFull::Wait)
}

/// A broadcast whose senders never wait. It keeps the last `capacity` values, and a receiver that
/// falls further behind is [told](RecvError::Lagged) how many it missed.
///
/// # Panics
///
/// If `capacity` is 0.
#[track_caller]
pub fn lossy<T: Clone>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    new(capacity, WhenFull::Overwrite)
}

#[track_caller]
fn new<T>(capacity: usize, when_full: WhenFull) -> (Sender<T>, Receiver<T>) {
    assert!(capacity > 0, "a broadcast's capacity must be at least 1");
    let sender = Sender { channel: Arc::new(Monitor::new(State::new(capacity, when_full))) };
    let receiver = sender.subscribe();
    (sender, receiver)
}
