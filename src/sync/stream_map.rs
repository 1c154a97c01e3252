//! Receiving from a changing set of streams.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::fmt;
use std::future::poll_fn;
use std::hash::Hash;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use futures_core::Stream;
use slab::Slab;

use super::agenda::Agenda;
use crate::runtime::budget;

/// Streams under keys, which give their items in turn. A stream that ends is removed.
///
/// An item costs the same however many streams are idle. For streams that are not `Unpin`, or are
/// of different types, use `Pin<Box<dyn Stream<Item = T> + Send>>`.
///
/// ```
/// use uvtask::sync::{StreamMap, channel};
///
/// let (news, receiver) = channel::unbounded();
/// let mut topics = StreamMap::new();
/// topics.insert("news", receiver);
/// news.try_send(1).unwrap();
/// drop(news);
/// assert_eq!(uvtask::block_on(topics.recv()), Some(("news", 1)));
/// assert_eq!(uvtask::block_on(topics.recv()), None);
/// ```
pub struct StreamMap<K, S> {
    entries: Slab<Entry<K, S>>,
    indices: HashMap<K, usize>,
    agenda: Agenda,
}

struct Entry<K, S> {
    key: K,
    stream: S,
    bell: Waker,
}

impl<K, S> StreamMap<K, S> {
    /// An empty map.
    pub fn new() -> Self {
        Self { entries: Slab::new(), indices: HashMap::new(), agenda: Agenda::new() }
    }

    /// How many streams it has.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether it has no stream.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Its keys and streams, in no set order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &S)> {
        self.entries.iter().map(|(_, entry)| (&entry.key, &entry.stream))
    }

    /// Its keys, in no set order.
    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.iter().map(|(key, _)| key)
    }

    /// Drops all its streams.
    pub fn clear(&mut self) {
        self.indices.clear();
        self.entries.clear();
    }
}

impl<K: Hash + Eq + Clone, S> StreamMap<K, S> {
    /// Adds `stream`, and returns the one that `key` had.
    pub fn insert(&mut self, key: K, stream: S) -> Option<S> {
        let replaced = self.remove(&key);
        let index = self.entries.vacant_key();
        let bell = self.agenda.bell(index);
        bell.wake_by_ref();
        self.indices.insert(key.clone(), index);
        self.entries.insert(Entry { key, stream, bell });
        replaced
    }

    /// Takes the stream of `key` out, with all that it has yet to give.
    pub fn remove<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<S>
    where
        K: Borrow<Q>,
    {
        Some(self.entries.remove(self.indices.remove(key)?).stream)
    }

    /// Drops the streams for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &S) -> bool) {
        self.entries.retain(|_, Entry { key, stream, .. }| {
            keep(key, stream) || self.indices.remove(key).is_none()
        });
    }

    /// Whether `key` has a stream.
    pub fn contains_key<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.indices.contains_key(key)
    }

    /// The stream of `key`.
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&S>
    where
        K: Borrow<Q>,
    {
        Some(&self.entries[*self.indices.get(key)?].stream)
    }

    /// The stream of `key`, to change or to poll.
    pub fn get_mut<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<&mut S>
    where
        K: Borrow<Q>,
    {
        let entry = &mut self.entries[*self.indices.get(key)?];
        // The caller may give it another waker.
        entry.bell.wake_by_ref();
        Some(&mut entry.stream)
    }
}

impl<K: Hash + Eq + Clone, S: Stream + Unpin> StreamMap<K, S> {
    /// Waits for an item from any stream. `None` means that the map is empty.
    ///
    /// # Cancel safety
    ///
    /// Dropping it takes no item.
    pub fn recv(&mut self) -> impl Future<Output = Option<(K, S::Item)>> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx))
    }

    /// Takes an item if any stream has announced one.
    pub fn try_recv(&mut self) -> Option<(K, S::Item)> {
        self.poll_listed(self.agenda.len())
    }

    /// Polls up to `count` entries. The limit is for streams that wake themselves.
    fn poll_listed(&mut self, count: usize) -> Option<(K, S::Item)> {
        for _ in 0..count {
            let index = self.agenda.next()?;
            let Some(Entry { key, stream, bell }) = self.entries.get_mut(index) else { continue };
            match budget::lend(|| Pin::new(stream).poll_next(&mut Context::from_waker(bell))) {
                Poll::Ready(Some(item)) => {
                    self.agenda.list(index);
                    return Some((key.clone(), item));
                }
                Poll::Ready(None) => {
                    self.indices.remove(key);
                    self.entries.remove(index);
                }
                Poll::Pending => {}
            }
        }
        None
    }
}

impl<K: Hash + Eq + Clone, S: Stream + Unpin> Stream for StreamMap<K, S> {
    type Item = (K, S::Item);

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        ready!(budget::poll_spend_little(cx));
        let listed = self.agenda.listen(cx.waker());
        match self.poll_listed(listed) {
            None if !self.is_empty() => Poll::Pending,
            next => Poll::Ready(next),
        }
    }
}

// Streams are polled only if they are `Unpin` themselves.
impl<K, S> Unpin for StreamMap<K, S> {}

impl<K, S> Default for StreamMap<K, S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Hash + Eq + Clone, S> Extend<(K, S)> for StreamMap<K, S> {
    fn extend<I: IntoIterator<Item = (K, S)>>(&mut self, streams: I) {
        streams.into_iter().for_each(|(key, stream)| drop(self.insert(key, stream)));
    }
}

impl<K: Hash + Eq + Clone, S> FromIterator<(K, S)> for StreamMap<K, S> {
    fn from_iter<I: IntoIterator<Item = (K, S)>>(streams: I) -> Self {
        let mut map = Self::new();
        map.extend(streams);
        map
    }
}

impl<K: fmt::Debug, S> fmt::Debug for StreamMap<K, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.keys()).finish()
    }
}
