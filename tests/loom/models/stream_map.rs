use std::sync::Arc;

use super::{Value, beside};
use crate::executor::{block_on, model, waiting};
use crate::sync::channel::{self, Receiver, Sender};
use crate::sync::stream_map::StreamMap;

fn add(map: &mut StreamMap<char, Receiver<Value>>, key: char) -> Arc<Sender<Value>> {
    let (sender, receiver) = channel::unbounded();
    map.insert(key, receiver);
    Arc::new(sender)
}

#[test]
fn bells_that_race_a_poll_are_heard() {
    model(|| {
        let mut map = StreamMap::new();
        let senders = ['a', 'b'].map(|key| add(&mut map, key));
        drop(waiting(map.recv()));
        let sending = senders.each_ref().map(|end| beside(end, |end| end.try_send(Value(1))));
        let mut items = [block_on(map.recv()), block_on(map.recv())];
        items.sort();
        assert_eq!(items, [Some(('a', Value(1))), Some(('b', Value(1)))]);
        sending.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_stream_gives_all_and_then_ends_the_map() {
    model(|| {
        let mut map = StreamMap::new();
        let sender = add(&mut map, 'a');
        let sending =
            loom::thread::spawn(move || (1..=2).try_for_each(|n| sender.try_send(Value(n))));
        let items = [(); 3].map(|()| block_on(map.recv()));
        assert_eq!(items, [Some(('a', Value(1))), Some(('a', Value(2))), None]);
        sending.join().unwrap().unwrap();
    });
}

#[test]
fn the_bell_of_a_removed_stream_does_not_silence_its_successor() {
    model(|| {
        let mut map = StreamMap::new();
        let old = add(&mut map, 'a');
        assert_eq!(map.try_recv(), None);
        let ringing = beside(&old, |end| end.try_send(Value(1)));
        let removed = map.remove(&'a').unwrap();
        let new = add(&mut map, 'b');
        let sending = beside(&new, |end| end.try_send(Value(2)));
        assert_eq!(block_on(map.recv()), Some(('b', Value(2))));
        ringing.join().and(sending.join()).unwrap();
        assert_eq!(removed.try_recv(), Ok(Value(1)));
    });
}
