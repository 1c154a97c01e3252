//! What a broadcast promises, case by case.

use futures_lite::StreamExt;
use uvtask::sync::broadcast::{RecvError, SendError, TryRecvError, TrySendError, bounded, lossy};

use crate::kit::panic_of;
use crate::probe::{in_select, now, parked};

#[test]
fn a_capacity_of_zero_is_refused() {
    for new in [bounded::<u8>, lossy] {
        assert_eq!(panic_of(|| new(0)), "a broadcast's capacity must be at least 1");
    }
}

#[test]
fn a_receiver_sees_what_follows_its_subscription_and_a_clone_shares_its_backlog() {
    for new in [bounded, lossy] {
        let (sender, unread) = new(2);
        drop(unread);
        (0..5).for_each(|n| assert_eq!(sender.try_send(n), Ok(0)));
        let early = sender.subscribe();
        assert_eq!(now(sender.send(5)), Ok(1));
        let (late, clone) = (sender.subscribe(), early.clone());
        assert_eq!(sender.send_blocking(6), Ok(3));
        drop(sender);
        let seen = [early, late, clone].map(|end| now(end.map(Result::unwrap).collect::<Vec<_>>()));
        assert_eq!(seen, [vec![5, 6], vec![6], vec![5, 6]]);
    }
}

#[test]
fn senders_wait_until_the_slowest_receiver_reads_or_is_dropped() {
    let (sender, fast) = bounded(1);
    let slow = sender.subscribe();
    sender.try_send(0).unwrap();
    let [mut first, mut second] = [1, 2].map(|n| parked(sender.send(n)));
    assert_eq!(fast.try_recv(), Ok(0));
    first.assert_waits();
    assert_eq!(slow.try_recv(), Ok(0));
    assert_eq!(sender.try_send(9), Err(TrySendError::Full(9)));
    assert_eq!((first.finish(), fast.try_recv()), (Ok(2), Ok(1)));
    second.assert_waits();
    drop(slow);
    assert_eq!((second.finish(), fast.try_recv()), (Ok(1), Ok(2)));
}

#[test]
fn closing_ends_all_who_are_parked_and_leaves_the_backlog() {
    let (sender, behind) = bounded(1);
    sender.try_send(0).unwrap();
    let level = sender.subscribe();
    let recvs = [parked(level.recv()), parked(in_select(level.recv()))];
    let sends = [1, 2, 3].map(|n| parked(sender.send(n)));
    assert_eq!([sender.close(), sender.close(), behind.is_closed()], [true, false, true]);
    assert_eq!(sends.map(|send| send.finish()), [1, 2, 3].map(|n| Err(SendError(n))));
    assert_eq!(recvs.map(|recv| recv.finish()), [Err(RecvError::Closed); 2]);
    assert_eq!([behind.try_recv(), behind.try_recv()], [Ok(0), Err(TryRecvError::Closed)]);
    assert_eq!(sender.subscribe().recv_blocking(), Err(RecvError::Closed));
}

#[test]
fn a_lossy_receiver_is_told_once_how_many_it_missed() {
    let (sender, receiver) = lossy(2);
    (0..5).for_each(|n| assert_eq!(now(sender.send(n)), Ok(1)));
    drop(sender);
    assert_eq!(now(receiver.collect::<Vec<_>>()), [Err(RecvError::Lagged(3)), Ok(3), Ok(4)]);
}
