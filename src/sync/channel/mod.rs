//! Queues with any number of senders and receivers, in which each value goes to one receiver.
//!
//! ```
//! let (sender, receiver) = uvtask::sync::channel::bounded(16);
//! std::thread::spawn(move || (1..=100).try_for_each(|n| sender.send_blocking(n)));
//! let sum = uvtask::block_on(async {
//!     let mut sum = 0;
//!     while let Some(n) = receiver.recv().await {
//!         sum += n;
//!     }
//!     sum
//! });
//! assert_eq!(sum, 5050);
//! ```
//!
//! A channel closes when either end calls `close`, or when the last sender or the last receiver is
//! dropped. Sends then fail and give their values back, also those that were waiting. Values that
//! are already in it can still be received, and are dropped with the last receiver.

mod receiver;
mod sender;
mod state;

use std::sync::Arc;

pub use receiver::{IntoIter, Iter, Receiver, TryRecvError};
pub use sender::{Permit, Sender};
use state::State;

pub use super::error::{SendError, TrySendError};
use super::monitor::Monitor;

/// A channel whose sends never wait. Nothing limits its memory.
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    bounded(usize::MAX)
}

/// A channel that holds up to `capacity` values. Senders wait for room, and get it in turn. Memory
/// is taken as it is needed.
///
/// With 0 it is a rendezvous: a send ends only when it meets a receiver that is waiting. If that
/// receiver then gives up, as in a timeout, the value is kept for the next one.
pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let channel = Arc::new(Monitor::new(State::new(capacity)));
    (Sender { channel: Arc::clone(&channel) }, Receiver { channel, place: None })
}

/// What both ends can do.
macro_rules! either_end {
    ($end:ident) => {
        impl<T> $end<T> {
            /// Closes the channel for all, and says whether it was open.
            pub fn close(&self) -> bool {
                self.channel.with(State::close)
            }

            /// Whether it is closed. There may still be values to receive.
            pub fn is_closed(&self) -> bool {
                self.channel.read(|state| state.is_closed)
            }

            /// How many values it holds.
            pub fn len(&self) -> usize {
                self.channel.read(State::len)
            }

            /// Whether it holds no value.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// How many values it can hold, or `None` if it is unbounded.
            pub fn capacity(&self) -> Option<usize> {
                Some(self.channel.read(|state| state.capacity)).filter(|&n| n != usize::MAX)
            }
        }

        impl<T> std::fmt::Debug for $end<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($end))
                    .field("len", &self.len())
                    .field("capacity", &self.capacity())
                    .field("closed", &self.is_closed())
                    .finish()
            }
        }
    };
}

either_end!(Sender);
either_end!(Receiver);
