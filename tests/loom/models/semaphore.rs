use std::sync::Arc;

use loom::cell::Cell;

use super::beside;
use crate::executor::{block_on, model, waiting};
use crate::sync::semaphore::Semaphore;

#[test]
fn one_permit_has_one_holder() {
    model(|| {
        // Loom fails the model if two uses of the cell are not ordered.
        let shared = std::rc::Rc::new((Semaphore::new(1), Cell::new(0)));
        let add_one = |(semaphore, count): &(Semaphore, Cell<u8>)| {
            let _permit = block_on(semaphore.acquire());
            count.set(count.get() + 1);
        };
        let others = [shared.clone(), shared.clone()]
            .map(|shared| loom::thread::spawn(move || add_one(&shared)));
        add_one(&shared);
        others.into_iter().for_each(|other| other.join().unwrap());
        assert_eq!((shared.0.available_permits(), shared.1.get()), (1, 3));
    });
}

#[test]
fn a_dropped_wait_passes_its_permit_on() {
    model(|| {
        let semaphore = Arc::new(Semaphore::new(0));
        let first = waiting(semaphore.acquire());
        let second = beside(&semaphore, |semaphore| drop(block_on(semaphore.acquire())));
        let releasing = beside(&semaphore, |semaphore| semaphore.add_permits(1));
        drop(first);
        second.join();
        releasing.join();
        assert_eq!(semaphore.available_permits(), 1);
    });
}

#[test]
fn a_dropped_wait_for_many_lets_one_for_fewer_through() {
    model(|| {
        let semaphore = Arc::new(Semaphore::new(1));
        let many = waiting(semaphore.acquire_many(2));
        let few = beside(&semaphore, |semaphore| drop(block_on(semaphore.acquire())));
        drop(many);
        few.join();
        assert_eq!(semaphore.available_permits(), 1);
    });
}

#[test]
fn a_waiter_is_not_overtaken() {
    model(|| {
        let semaphore = Arc::new(Semaphore::new(1));
        let many = waiting(semaphore.acquire_many(2));
        let trying = beside(&semaphore, |semaphore| semaphore.try_acquire().is_some());
        let releasing = beside(&semaphore, |semaphore| semaphore.add_permits(1));
        let _permits = block_on(many);
        assert!(!trying.join());
        releasing.join();
    });
}
