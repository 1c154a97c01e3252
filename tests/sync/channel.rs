//! What a channel promises, case by case.

use std::io;

use futures_lite::StreamExt;
use uvtask::select;
use uvtask::sync::channel::{SendError, TryRecvError, TrySendError, bounded, unbounded};

use crate::probe::{CAPACITIES, in_select, now, parked};

#[test]
fn it_holds_its_capacity_and_keeps_the_order() {
    for capacity in [0, 1, 3, 128] {
        let (sender, receiver) = bounded(capacity);
        (0..capacity).for_each(|n| sender.try_send(n).unwrap());
        assert_eq!(sender.try_send(999), Err(TrySendError::Full(999)));
        assert_eq!((sender.len(), receiver.capacity()), (capacity, Some(capacity)));
        (0..capacity).for_each(|n| assert_eq!(receiver.try_recv(), Ok(n)));
        assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
        assert!(receiver.is_empty());
    }
    assert_eq!(unbounded::<u8>().0.capacity(), None);
}

#[test]
fn try_recv_releases_one_parked_sender_and_newcomers_cannot_overtake_it() {
    let (sender, receiver) = bounded(1);
    sender.try_send(0).unwrap();
    let [first, mut second] = [1, 2].map(|n| parked(sender.send(n)));
    assert_eq!(receiver.try_recv(), Ok(0));
    assert_eq!(sender.try_send(9), Err(TrySendError::Full(9)));
    second.assert_waits();
    assert_eq!(first.finish(), Ok(()));
    assert_eq!(receiver.try_recv(), Ok(1));
    assert_eq!(second.finish(), Ok(()));
    assert_eq!(receiver.try_recv(), Ok(2));
}

#[test]
fn closing_gives_every_parked_sender_its_value_back() {
    for (capacity, way) in [0, 1, 2].into_iter().flat_map(|n| [0, 1, 2].map(|way| (n, way))) {
        let (sender, receiver) = bounded(capacity);
        (0..capacity).for_each(|n| sender.try_send(n).unwrap());
        let sends = [10, 11, 12].map(|n| parked(sender.send(n)));
        let (reserve, closed) = (parked(sender.reserve()), parked(sender.closed()));
        let mut receiver = Some(receiver);
        match way {
            0 => assert!(sender.close()),
            1 => assert!(receiver.as_ref().unwrap().close()),
            _ => receiver = None,
        }
        assert!(sender.is_closed() && !sender.close());
        if let Some(receiver) = receiver {
            assert!(receiver.iter().eq(0..capacity));
            assert_eq!(receiver.try_recv(), Err(TryRecvError::Closed));
        }
        assert_eq!(sends.map(|send| send.finish()), [10, 11, 12].map(|n| Err(SendError(n))));
        assert_eq!(reserve.finish().err(), Some(SendError(())));
        closed.finish();
        assert_eq!(sender.send_blocking(13), Err(SendError(13)));
    }
}

#[test]
fn the_last_sender_ends_every_parked_receiver() {
    for capacity in CAPACITIES {
        let (sender, receiver) = bounded::<u8>(capacity);
        let (clone, mut stream) = (sender.clone(), receiver.clone());
        let mut waits =
            [parked(receiver.recv()), parked(in_select(receiver.recv())), parked(stream.next())];
        drop(sender);
        waits.iter_mut().for_each(|wait| wait.assert_waits());
        drop(clone);
        assert_eq!(waits.map(|wait| wait.finish()), [None; 3]);
        assert!(futures_core::FusedStream::is_terminated(&stream));
    }
}

#[test]
fn an_abandoned_recv_takes_nothing_and_passes_its_wake_up_on() {
    for capacity in CAPACITIES {
        let (sender, receiver) = bounded(capacity);
        let [early, woken, mut last] = [(); 3].map(|()| parked(receiver.recv()));
        drop(early);
        sender.try_send(7).unwrap();
        assert!(woken.is_woken() && !last.is_woken());
        drop(woken);
        assert!(last.is_woken());
        assert_eq!(last.poll(), Some(Some(7)));
    }
}

#[test]
fn an_abandoned_send_delivers_nothing_and_passes_its_room_on() {
    for capacity in [0, 1] {
        let (sender, receiver) = bounded(capacity);
        (0..capacity).for_each(|n| sender.try_send(n).unwrap());
        let early = parked(sender.send(10));
        let [woken, last] = [11, 12].map(|n| parked(in_select(sender.send(n))));
        drop((early, sender.send(13)));
        (0..capacity).for_each(|n| assert_eq!(receiver.try_recv(), Ok(n)));
        let recv = parked(receiver.recv());
        assert!(woken.is_woken() && !last.is_woken());
        drop(woken);
        assert_eq!((last.finish(), recv.finish()), (Ok(()), Some(12)));
        assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    }
}

#[test]
fn a_permit_holds_room_until_it_is_used_or_dropped() {
    let (sender, receiver) = bounded(1);
    let permit = now(sender.reserve()).unwrap();
    let next = parked(sender.reserve());
    drop(permit);
    assert_eq!(next.finish().unwrap().send(1), Ok(()));
    assert_eq!(receiver.try_recv(), Ok(1));
    let permit = now(sender.reserve()).unwrap();
    receiver.close();
    assert_eq!(permit.send(2), Err(SendError(2)));
}

#[test]
fn try_recv_meets_a_rendezvous_sender() {
    let (sender, receiver) = bounded(0);
    let plain = parked(sender.send(1));
    assert_eq!(receiver.try_recv(), Ok(1));
    assert_eq!(plain.finish(), Ok(()));
    let selecting = parked(in_select(sender.send(2)));
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    assert_eq!(selecting.finish(), Ok(()));
    assert_eq!(receiver.try_recv(), Ok(2));
}

#[test]
fn a_rendezvous_keeps_the_value_of_a_receiver_that_gave_up() {
    let (sender, receiver) = bounded(0);
    let recv = parked(receiver.recv());
    sender.try_send(1).unwrap();
    drop(recv);
    assert_eq!(sender.try_send(2), Err(TrySendError::Full(2)));
    assert_eq!(now(receiver.recv()), Some(1));
}

#[test]
fn one_recv_ends_only_one_rendezvous_send() {
    let (sender, receiver) = bounded(0);
    let mut sends = [parked(in_select(sender.send(1))), parked(sender.send(2))];
    let mut recv = parked(receiver.recv());
    // Any task may be polled again before it is woken, as when another of its waits is.
    let early = recv.poll();
    let ended = sends.iter_mut().filter_map(|send| send.poll()).count();
    assert!(early.or_else(|| recv.poll()).flatten().is_some());
    assert_eq!((ended, receiver.len()), (1, 0));
}

#[test]
fn a_select_that_loses_leaves_the_other_value_where_it_was() {
    let [(left, lefts), (right, rights)] = [unbounded(), unbounded()];
    let wait = parked(async {
        select! { n = lefts.recv() => n, n = rights.recv() => n }
    });
    left.try_send(1).unwrap();
    right.try_send(2).unwrap();
    let won = wait.finish().unwrap();
    assert_eq!(lefts.try_recv().or(rights.try_recv()), Ok(3 - won));
}

#[test]
fn errors_say_what_happened() {
    assert_eq!(TrySendError::Full(1).to_string(), "the channel is full");
    assert_eq!(TrySendError::Closed(1).into_inner(), 1);
    assert_eq!(TryRecvError::Closed.to_string(), "the channel is closed and empty");
    let error = io::Error::from(SendError(1));
    assert_eq!(error.kind(), io::ErrorKind::BrokenPipe);
    assert!(error.to_string().contains("the channel is closed"), "{error}");
}
