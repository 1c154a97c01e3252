//! `StreamMap`.

use std::task::Poll;

use futures_lite::{StreamExt, stream};
use uvtask::sync::{StreamMap, broadcast, channel};

use crate::probe::{now, parked};

#[test]
fn streams_take_turns_and_leave_when_they_end() {
    let mut map: StreamMap<_, _> = [('a', 0..3), ('b', 0..1), ('c', 0..2)]
        .map(|(k, v)| (k, stream::iter(v)))
        .into_iter()
        .collect();
    let items: Vec<_> = now((&mut map).collect());
    assert_eq!(items, [('a', 0), ('b', 0), ('c', 0), ('a', 1), ('c', 1), ('a', 2)]);
    assert_eq!((map.len(), map.try_recv(), now(map.recv())), (0, None, None));
}

#[test]
fn keys_are_unique_and_a_removed_stream_goes_on() {
    let mut map = StreamMap::new();
    map.extend([("a", 1), ("b", 2), ("c", 3), ("a", 4)].map(|(k, n)| (k, stream::repeat(n))));
    assert_eq!(now(map.insert("b", stream::repeat(5)).unwrap().next()), Some(2));
    assert_eq!(now(map.remove("a").unwrap().next()), Some(4));
    map.retain(|key, _| *key != "c");
    assert!(map.remove("a").is_none() && map.get("c").is_none() && map.contains_key("b"));
    assert!(map.keys().eq(&["b"]));
    assert_eq!([map.try_recv(), map.try_recv()], [Some(("b", 5)); 2]);
    map.clear();
    assert!(map.is_empty() && !map.contains_key("b") && map.try_recv().is_none());
}

#[test]
fn a_dropped_recv_takes_nothing_and_the_last_ending_wakes() {
    for capacity in [0, 1] {
        let (sender, receiver) = channel::bounded(capacity);
        let mut map = StreamMap::from_iter([("a", receiver)]);
        let abandoned = parked(map.recv());
        sender.try_send(1).unwrap();
        assert!(abandoned.is_woken());
        drop(abandoned);
        assert_eq!([map.try_recv(), map.try_recv()], [Some(("a", 1)), None]);
        let recv = parked(map.recv());
        drop(sender);
        assert_eq!(recv.finish(), None);
    }
}

#[test]
fn a_stream_that_was_polled_through_get_mut_still_wakes_the_map() {
    let (sender, receiver) = channel::unbounded();
    let mut map = StreamMap::from_iter([("a", receiver)]);
    drop(parked(map.recv()));
    drop(parked(map.get_mut("a").unwrap().next()));
    let recv = parked(map.recv());
    sender.try_send(1).unwrap();
    assert_eq!(recv.finish(), Some(("a", 1)));
}

#[test]
fn a_stream_that_keeps_waking_itself_holds_up_nobody() {
    let restless = stream::poll_fn(|cx| {
        cx.waker().wake_by_ref();
        Poll::Pending
    });
    let mut map = StreamMap::from_iter([("a", restless.boxed()), ("b", stream::once(1).boxed())]);
    assert_eq!([map.try_recv(), map.try_recv(), map.try_recv()], [Some(("b", 1)), None, None]);
}

#[test]
fn clearing_unsubscribes_broadcast_receivers() {
    let (sender, receiver) = broadcast::bounded(1);
    let mut map = StreamMap::from_iter([("a", receiver)]);
    sender.try_send(1).unwrap();
    let send = parked(sender.send(2));
    map.clear();
    assert_eq!(send.finish(), Ok(0));
}
