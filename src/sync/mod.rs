//! Channels, locks, signalling and cancellation between tasks, and between tasks and threads.
//!
//! All of it works under any executor. A wait that is dropped, as by [`select!`](crate::select) or
//! a timeout, takes no value, permit or wake-up with it.
//!
//! | To | Use |
//! |---|---|
//! | hand each value to one of the receivers | [`channel`] |
//! | give each value to every receiver | [`broadcast`] |
//! | send one value | [`Promise`](crate::Promise) |
//! | receive from a changing set of streams | [`StreamMap`] |
//! | tell a tree of work to stop, or give it a deadline | [`Context`] |
//! | limit how many do something at once | [`Semaphore`] |
//! | hold a lock across an `await` | [`Mutex`], [`RwLock`] |
//! | lock for a moment | [`std::sync::Mutex`], [`std::sync::RwLock`] |
//! | wait for an event, a condition, or each other | [`Notify`], [`Condvar`], [`Barrier`] |

pub(crate) mod agenda;
mod barrier;
pub mod broadcast;
pub mod channel;
mod condvar;
mod context;
mod error;
mod line;
mod locks;
pub(crate) mod monitor;
mod notify;
mod permits;
mod semaphore;
mod stream_map;
mod tree;

pub use barrier::{Barrier, BarrierWaitResult};
pub use condvar::Condvar;
pub use context::{CancelOnDrop, Context};
pub use locks::{Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use notify::{Notified, Notify};
pub use semaphore::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
pub use stream_map::StreamMap;

pub use crate::error::{Cancelled, Reason};
