use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;

use futures_core::Stream;

use super::{Value, beside};
use crate::executor::{block_on, model, poll_once, waiting};
use crate::runtime::choice::set_rivalled;
use crate::sync::channel::{self, Receiver, SendError, Sender};

fn bounded(capacity: usize) -> (Arc<Sender<Value>>, Arc<Receiver<Value>>) {
    let (sender, receiver) = channel::bounded(capacity);
    (Arc::new(sender), Arc::new(receiver))
}

fn next_of_stream(receiver: &Receiver<Value>) -> Option<Value> {
    let mut stream = receiver.clone();
    block_on(poll_fn(|cx| Pin::new(&mut stream).poll_next(cx)))
}

/// Covers the three ways to send: into a buffer, by an offer, and in a select.
fn each_kind(run: impl Fn(usize, bool) + Copy + Send + Sync + 'static) {
    for (capacity, is_rivalled) in [(1, false), (0, false), (0, true)] {
        model(move || run(capacity, is_rivalled));
    }
}

fn send(sender: &Sender<Value>, number: u8, is_rivalled: bool) -> Result<(), SendError<Value>> {
    set_rivalled(is_rivalled);
    block_on(sender.send(Value(number)))
}

#[test]
fn values_come_in_order() {
    for receive in
        [Receiver::recv_blocking, |end: &_| block_on(Receiver::recv(end)), next_of_stream]
    {
        each_kind(move |capacity, is_rivalled| {
            let (sender, receiver) = bounded(capacity);
            let sending =
                beside(&sender, move |end| (1..=2).try_for_each(|n| send(end, n, is_rivalled)));
            assert_eq!([receive(&receiver), receive(&receiver)], [Some(Value(1)), Some(Value(2))]);
            sending.join().unwrap();
        });
    }
}

#[test]
fn two_senders_each_deliver_once() {
    each_kind(|capacity, is_rivalled| {
        let (sender, receiver) = bounded(capacity);
        let first = beside(&sender, move |end| send(end, 1, is_rivalled));
        let second = beside(&sender, |end| send(end, 2, false));
        let mut values = [block_on(receiver.recv()), block_on(receiver.recv())];
        values.sort();
        assert_eq!(values, [Some(Value(1)), Some(Value(2))]);
        first.join().and(second.join()).unwrap();
    });
}

#[test]
fn a_wait_and_a_stream_each_get_one() {
    each_kind(|capacity, is_rivalled| {
        let (sender, receiver) = bounded(capacity);
        let wait = beside(&receiver, |end| block_on(end.recv()));
        let stream = beside(&receiver, |end| next_of_stream(end));
        (1..=2).try_for_each(|n| send(&sender, n, is_rivalled)).unwrap();
        let mut values = [wait.join(), stream.join()];
        values.sort();
        assert_eq!(values, [Some(Value(1)), Some(Value(2))]);
    });
}

#[test]
fn a_dropped_receiver_passes_its_turn_on() {
    for capacity in [0, 1] {
        for receive in [Receiver::recv_blocking, next_of_stream] {
            model(move || {
                let (sender, receiver) = bounded(capacity);
                let first = waiting(receiver.recv());
                let second = beside(&receiver, move |end| receive(end));
                let sending = beside(&sender, |end| send(end, 1, false));
                drop(first);
                assert_eq!(second.join(), Some(Value(1)));
                sending.join().unwrap();
            });
        }
    }
}

#[test]
fn a_dropped_sender_passes_its_turn_on() {
    for capacity in [0, 1] {
        model(move || {
            let (sender, receiver) = bounded(capacity);
            let is_filled = sender.try_send(Value(0)).is_ok();
            set_rivalled(true);
            let first = waiting(sender.send(Value(1)));
            let receiving = beside(&receiver, move |end| {
                if is_filled {
                    end.try_recv().unwrap();
                }
                block_on(end.recv())
            });
            let second = beside(&sender, |end| send(end, 2, true));
            drop(first);
            assert_eq!(receiving.join(), Some(Value(2)));
            second.join().unwrap();
        });
    }
}

#[test]
fn a_dropped_offer_is_taken_once_or_not_at_all() {
    model(|| {
        let (sender, receiver) = bounded(0);
        let offer = waiting(sender.send(Value(1)));
        let receiving = beside(&receiver, |end| end.iter().collect::<Vec<_>>());
        drop(offer);
        send(&sender, 2, false).unwrap();
        drop(sender);
        assert!(matches!(receiving.join()[..], [Value(1), Value(2)] | [Value(2)]));
    });
}

#[test]
fn a_dropped_permit_passes_its_room_on() {
    model(|| {
        let (sender, receiver) = bounded(1);
        let permit = block_on(sender.reserve()).unwrap();
        let sending = beside(&sender, |end| block_on(end.reserve()).unwrap().send(Value(1)));
        drop(permit);
        sending.join().unwrap();
        assert_eq!(receiver.try_recv(), Ok(Value(1)));
    });
}

#[test]
fn a_try_that_makes_room_calls_a_sender() {
    model(|| {
        let (sender, receiver) = bounded(1);
        sender.try_send(Value(0)).unwrap();
        let sending = beside(&sender, |end| end.send_blocking(Value(1)));
        assert_eq!(receiver.try_recv(), Ok(Value(0)));
        sending.join().unwrap();
    });
}

#[test]
fn a_try_lets_a_sender_in_a_select_go_ahead() {
    model(|| {
        let (sender, receiver) = bounded(0);
        set_rivalled(true);
        let sending = waiting(sender.send(Value(1)));
        let trying = beside(&receiver, |end| end.try_recv());
        block_on(sending).unwrap();
        assert!(trying.join().is_err());
        assert_eq!(receiver.try_recv(), Ok(Value(1)));
    });
}

#[test]
fn a_send_that_races_a_close_is_received_or_given_back() {
    each_kind(|capacity, is_rivalled| {
        let (sender, receiver) = bounded(capacity);
        let sending = beside(&sender, move |end| send(end, 1, is_rivalled));
        let closing = beside(&sender, |end| end.close());
        let received = block_on(receiver.recv());
        let returned = sending.join().err().map(|error| error.0);
        assert_eq!(received.xor(returned), Some(Value(1)));
        assert!(closing.join());
        assert!(receiver.is_empty());
    });
}

#[test]
fn a_permit_that_races_a_close_is_received_or_given_back() {
    model(|| {
        let (sender, receiver) = bounded(1);
        let sending = beside(&sender, |end| {
            block_on(end.reserve()).is_ok_and(|permit| permit.send(Value(1)).is_ok())
        });
        receiver.close();
        assert_eq!(block_on(receiver.recv()).is_some(), sending.join());
    });
}

#[test]
fn the_last_sender_ends_every_receiver() {
    model(|| {
        let (sender, receiver) = bounded(1);
        let other = Arc::new(Sender::clone(&sender));
        let wait = beside(&receiver, move |end| {
            drop(other);
            block_on(end.recv())
        });
        let stream = beside(&receiver, |end| next_of_stream(end));
        drop(sender);
        assert_eq!((wait.join(), stream.join()), (None, None));
    });
}

#[test]
fn the_last_receiver_ends_every_sender() {
    each_kind(|capacity, is_rivalled| {
        let (sender, receiver) = bounded(capacity);
        let _ = sender.try_send(Value(0));
        let sending = beside(&sender, move |end| send(end, 1, is_rivalled));
        let watching = beside(&sender, |end| block_on(end.closed()));
        drop(receiver);
        assert_eq!(sending.join(), Err(SendError(Value(1))));
        watching.join();
        assert!(sender.is_empty());
    });
}

#[test]
fn a_receiver_that_is_robbed_waits_on_with_its_new_waker() {
    model(|| {
        let (sender, receiver) = bounded(1);
        let wait = waiting(receiver.recv());
        let thief = Arc::clone(&receiver);
        let sending = beside(&sender, move |end| {
            end.try_send(Value(1)).unwrap();
            if let Poll::Ready(value) = poll_once(pin!(thief.recv())) {
                end.try_send(value.unwrap()).unwrap();
            }
        });
        assert_eq!(block_on(wait), Some(Value(1)));
        sending.join();
    });
}
