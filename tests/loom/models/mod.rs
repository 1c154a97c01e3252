//! The models. Each keeps both ends open until it has its result, since a close would wake
//! whoever had been forgotten.

mod barrier;
mod broadcast;
mod cell;
mod channel;
mod locks;
mod loop_lock;
mod members;
mod notify;
mod parker;
mod promise;
mod reading;
mod semaphore;
mod stream_map;
mod tree;
mod writing;

use std::sync::Arc;

use loom::thread::{self, JoinHandle};

use crate::io::ByteStream;
use crate::sys::Kernel;

/// Runs `work` on another thread, which shares `shared`.
fn beside<S: 'static, T: 'static>(
    shared: &Arc<S>,
    work: impl FnOnce(&Arc<S>) -> T + 'static,
) -> Beside<T> {
    let shared = Arc::clone(shared);
    Beside(thread::spawn(move || work(&shared)))
}

#[must_use]
struct Beside<T>(JoinHandle<T>);

impl<T> Beside<T> {
    fn join(self) -> T {
        self.0.join().unwrap()
    }
}

/// Runs `work` while another thread does `first`, and then drives the stream's loop.
fn while_driven(
    stream: &Arc<ByteStream>,
    first: impl FnOnce(&ByteStream) + 'static,
    work: impl FnOnce(),
) {
    let driver = beside(stream, |stream| {
        first(stream);
        while stream.turn(true) {}
    });
    work();
    Kernel::announce(|kernel| kernel.is_over = true);
    driver.join();
}

/// A value whose destructor stands for a user's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Value(u8);

impl Drop for Value {
    fn drop(&mut self) {
        crate::lock::assert_unlocked();
    }
}
