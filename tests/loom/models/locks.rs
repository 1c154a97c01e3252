//! Loom fails a model if two uses of a cell, one of them a write, are not ordered.

use std::sync::Arc;

use loom::cell::Cell;

use super::beside;
use crate::executor::{block_on, model, waiting};
use crate::sync::locks::{Mutex, RwLock};

#[test]
fn a_mutex_orders_its_holders_though_a_waiter_gives_up() {
    model(|| {
        let mutex = Arc::new(Mutex::new(Cell::new(0)));
        let guard = block_on(mutex.lock());
        let given_up = waiting(mutex.lock());
        let adding = beside(&mutex, |mutex| {
            let count = block_on(mutex.lock());
            count.set(count.get() + 1);
        });
        let trying = beside(&mutex, |mutex| mutex.try_lock().map(|count| count.get()));
        guard.set(1);
        drop((guard, given_up));
        adding.join();
        assert_ne!(trying.join(), Some(0));
        assert_eq!(mutex.try_lock().unwrap().get(), 2);
    });
}

#[test]
#[expect(clippy::arc_with_non_send_sync, reason = "loom's threads share one real thread")]
fn a_writer_is_ordered_with_every_reader() {
    model(|| {
        let lock = Arc::new(RwLock::new(Cell::new(0)));
        let readers = [(); 2].map(|()| beside(&lock, |lock| block_on(lock.read()).get()));
        block_on(lock.write()).set(1);
        readers.into_iter().for_each(|reader| assert!(reader.join() <= 1));
        assert_eq!(lock.try_write().unwrap().get(), 1);
    });
}
