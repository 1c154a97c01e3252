use std::iter;
use std::sync::Arc;

use super::{Value, beside};
use crate::executor::{block_on, model, waiting};
use crate::sync::broadcast::{self, Receiver, RecvError, SendError, Sender, TryRecvError};

/// A broadcast that holds `Value(0)`, and has no room for more.
fn full() -> (Arc<Sender<Value>>, Receiver<Value>) {
    let (sender, receiver) = broadcast::bounded(1);
    sender.try_send(Value(0)).unwrap();
    (Arc::new(sender), receiver)
}

fn rest(receiver: &Receiver<Value>) -> Vec<u8> {
    iter::from_fn(|| receiver.recv_blocking().ok()).map(|value| value.0).collect()
}

#[test]
fn every_receiver_gets_every_value() {
    model(|| {
        let (sender, first) = full();
        let both = |end: &Receiver<_>| [block_on(end.recv()), block_on(end.recv())];
        let second = beside(&Arc::new(first.clone()), move |end| both(end));
        let sending = beside(&sender, |end| end.send_blocking(Value(1)));
        assert_eq!(both(&first), [Ok(Value(0)), Ok(Value(1))]);
        assert_eq!(second.join(), [Ok(Value(0)), Ok(Value(1))]);
        assert_eq!(sending.join(), Ok(2));
    });
}

#[test]
fn a_subscriber_gets_a_value_only_if_it_was_counted() {
    model(|| {
        let (sender, first) = full();
        let sending = beside(&sender, |end| block_on(end.send(Value(1))));
        let subscribing = beside(&sender, |end| end.subscribe());
        assert_eq!(first.try_recv(), Ok(Value(0)));
        let (count, second) = (sending.join().unwrap(), subscribing.join());
        let expected = if count == 2 { Ok(Value(1)) } else { Err(TryRecvError::Empty) };
        assert_eq!((first.try_recv(), second.try_recv()), (Ok(Value(1)), expected));
        assert_eq!(sender.try_send(Value(2)), Ok(2));
    });
}

#[test]
fn unsubscribing_makes_room() {
    model(|| {
        let (sender, receiver) = full();
        let sending =
            beside(&sender, |end| (1..=2).try_for_each(|n| block_on(end.send(Value(n))).map(drop)));
        drop(receiver);
        sending.join().unwrap();
    });
}

#[test]
fn a_dropped_sender_passes_its_room_on() {
    model(|| {
        let (sender, receiver) = full();
        let first = waiting(sender.send(Value(1)));
        let second = beside(&sender, |end| block_on(end.send(Value(2))));
        let receiving =
            beside(&Arc::new(receiver), |end| [end.recv_blocking(), end.recv_blocking()]);
        drop(first);
        assert_eq!(receiving.join(), [Ok(Value(0)), Ok(Value(2))]);
        assert_eq!(second.join(), Ok(1));
    });
}

#[test]
fn a_send_that_races_a_close_is_received_or_given_back() {
    model(|| {
        let (sender, receiver) = full();
        let sending = beside(&sender, |end| block_on(end.send(Value(1))));
        let closing = beside(&sender, |end| end.close());
        let received = rest(&receiver);
        match sending.join() {
            Ok(count) => assert_eq!((count, received), (1, vec![0, 1])),
            Err(error) => assert_eq!((error.0, received), (Value(1), vec![0])),
        }
        assert!(closing.join());
    });
}

#[test]
fn a_close_ends_a_send_that_has_no_room() {
    model(|| {
        let (sender, _receiver) = full();
        let sending = beside(&sender, |end| block_on(end.send(Value(1))));
        sender.close();
        assert_eq!(sending.join(), Err(SendError(Value(1))));
    });
}

#[test]
fn a_lossy_receiver_gets_or_is_told_of_each_value() {
    model(|| {
        let (sender, receiver) = broadcast::lossy::<Value>(1);
        let receiving = beside(&Arc::new(receiver), |end| {
            let mut next = 0;
            loop {
                next += match block_on(end.recv()) {
                    Ok(value) if u64::from(value.0) == next => 1,
                    Ok(value) => panic!("{value:?} came in place of {next}"),
                    Err(RecvError::Lagged(missed)) => missed,
                    Err(RecvError::Closed) => return next,
                };
            }
        });
        (0..3).for_each(|n| assert_eq!(sender.try_send(Value(n)), Ok(1)));
        drop(sender);
        assert_eq!(receiving.join(), 3);
    });
}
