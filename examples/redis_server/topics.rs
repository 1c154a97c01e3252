//! Publishing and subscribing: one broadcast for each topic that has a subscriber.

use std::collections::BTreeMap;
use std::iter;
use std::sync::{Arc, Mutex, MutexGuard};

use uvtask::Bytes;
use uvtask::sync::StreamMap;
use uvtask::sync::broadcast::{self, Receiver, RecvError, Sender};

/// How far publishers may run ahead of a subscriber's task. That task never waits for its peer, so
/// a slow peer does not hold them up.
const CAPACITY: usize = 64;

/// A topic, and what was published on it.
pub(crate) type Message = (Bytes, Bytes);

#[derive(Default)]
pub(crate) struct Topics(Mutex<BTreeMap<Bytes, Sender<Bytes>>>);

/// One client's topics, which it leaves when this is dropped.
pub(crate) struct Subscriptions {
    topics: Arc<Topics>,
    receivers: StreamMap<Bytes, Receiver<Bytes>>,
}

impl Topics {
    /// Gives the number of subscribers.
    pub(crate) async fn publish(&self, topic: &Bytes, message: Bytes) -> usize {
        let Some(sender) = self.lock().get(topic).cloned() else { return 0 };
        sender.send(message).await.unwrap_or(0)
    }

    pub(crate) fn names(&self) -> Vec<Bytes> {
        self.lock().keys().cloned().collect()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Bytes, Sender<Bytes>>> {
        self.0.lock().unwrap()
    }
}

impl Subscriptions {
    pub(crate) fn new(topics: Arc<Topics>) -> Self {
        Self { topics, receivers: StreamMap::new() }
    }

    pub(crate) fn add(&mut self, topic: &Bytes) {
        if !self.receivers.contains_key(topic) {
            let mut topics = self.topics.lock();
            let sender =
                topics.entry(topic.clone()).or_insert_with(|| broadcast::bounded(CAPACITY).0);
            self.receivers.insert(topic.clone(), sender.subscribe());
        }
    }

    pub(crate) fn remove(&mut self, topic: &Bytes) {
        self.receivers.remove(topic);
        let mut topics = self.topics.lock();
        if topics.get(topic).is_some_and(|sender| sender.receiver_count() == 0) {
            topics.remove(topic);
        }
    }

    pub(crate) fn names(&self) -> Vec<Bytes> {
        self.receivers.keys().cloned().collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.receivers.len()
    }

    /// Gives `None` if there is no subscription.
    pub(crate) async fn recv(&mut self) -> Option<Message> {
        self.receivers.recv().await.map(message)
    }

    /// The messages that have come. The limit makes it end even if more keep coming.
    pub(crate) fn take_waiting(&mut self) -> Vec<Message> {
        let limit = CAPACITY * self.len();
        iter::from_fn(|| self.receivers.try_recv()).take(limit).map(message).collect()
    }
}

impl Drop for Subscriptions {
    fn drop(&mut self) {
        self.names().iter().for_each(|topic| self.remove(topic));
    }
}

fn message((topic, text): (Bytes, Result<Bytes, RecvError>)) -> Message {
    (topic, text.expect("a bounded broadcast loses nothing"))
}
