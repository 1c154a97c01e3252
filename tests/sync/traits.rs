//! Which traits the public types have. These checks are made by the compiler.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;
use std::marker::PhantomPinned;
use std::rc::Rc;
use std::sync::Arc;

use futures_core::{FusedStream, Stream};
use uvtask::sync::*;

#[macro_use]
#[path = "../support/bounds.rs"]
mod bounds;

/// A payload that is `Send` and nothing else.
struct OnlySend(#[allow(dead_code)] Cell<PhantomPinned>);

#[test]
fn handles_and_guards_can_be_shared() {
    have!(channel::Sender<OnlySend>, channel::Receiver<OnlySend>, broadcast::Sender<u8>,
        broadcast::Receiver<u8> => Send + Sync + Clone + Debug + Unpin);
    have!(Notify, Condvar, Barrier, Semaphore, Mutex<Cell<u8>>, RwLock<u8>, Notified, MutexGuard<u8>,
        RwLockReadGuard<u8>, RwLockWriteGuard<u8>, SemaphorePermit, OwnedSemaphorePermit,
        channel::Permit<OnlySend> => Send + Sync + Debug);
    have!(broadcast::Receiver<u8>, StreamMap<u8, channel::Receiver<u8>> => Stream + Send + Sync);
    have!(channel::Receiver<OnlySend> => FusedStream);
    have!(channel::SendError<OnlySend>, channel::TrySendError<OnlySend>, channel::TryRecvError,
        broadcast::RecvError, broadcast::TryRecvError => Error + Send);
}

#[test]
fn what_holds_a_local_value_stays_on_its_thread() {
    lack!(channel::Sender<Rc<u8>>, channel::Receiver<Rc<u8>>, broadcast::Sender<Rc<u8>>,
        broadcast::Receiver<Cell<u8>>, Mutex<Rc<u8>>, MutexGuard<Rc<u8>>,
        RwLockReadGuard<Cell<u8>> => Send);
    lack!(channel::Sender<Rc<u8>>, Mutex<Rc<u8>>, RwLock<Cell<u8>>, MutexGuard<Cell<u8>> => Sync);
}

#[test]
fn waits_are_send() {
    fn check(_: impl Future + Send) {}
    let (sender, receiver) = channel::unbounded();
    check(sender.send(OnlySend(Cell::default())));
    check(sender.reserve());
    check(sender.closed());
    check(receiver.recv());
    check(StreamMap::from_iter([(0, receiver)]).recv());
    let (sender, receiver) = broadcast::bounded(1);
    check(sender.send(0));
    check(receiver.recv());
    let (mutex, lock) = (Mutex::new(Cell::new(0)), RwLock::new(0));
    check(mutex.lock());
    check(Condvar::new().wait_while(mutex.lock_blocking(), |_| true));
    check(lock.read());
    check(lock.write());
    check(Semaphore::new(1).acquire());
    check(Arc::new(Semaphore::new(1)).acquire_owned());
    check(Barrier::new(1).wait());
}
