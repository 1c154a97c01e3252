//! A broadcast under random use, beside a model that gives each receiver a queue of its own.

use std::collections::VecDeque;
use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;
use futures_lite::StreamExt;
use uvtask::sync::broadcast::{self, Receiver, RecvError, Sender, TryRecvError, TrySendError};

use crate::probe::{Probe, Wakes, for_seeds, pick};

/// A number, and a share in the count of live values.
type Value = (u32, Rc<()>);

struct Reader {
    receiver: Rc<Receiver<Value>>,
    queue: VecDeque<u32>,
    missed: u64,
    recvs: Vec<Probe<'static, Result<Value, RecvError>>>,
    /// Set while it waits as a stream.
    stream: Option<Arc<Wakes>>,
}

impl Reader {
    fn new(receiver: Receiver<Value>, queue: VecDeque<u32>, missed: u64) -> Self {
        Self { receiver: Rc::new(receiver), queue, missed, recvs: Vec::new(), stream: None }
    }

    fn poll_recv(&mut self, index: usize) -> Option<Result<Value, RecvError>> {
        self.recvs[index].poll().inspect(|_| drop(self.recvs.remove(index)))
    }

    fn step(&mut self, rng: &mut Rng, is_closed: bool) -> Option<()> {
        let got = match rng.u8(..6) {
            0 => match self.receiver.try_recv() {
                Ok(value) => Some(Ok(value)),
                Err(TryRecvError::Empty) => None,
                Err(TryRecvError::Closed) => Some(Err(RecvError::Closed)),
                Err(TryRecvError::Lagged(missed)) => Some(Err(RecvError::Lagged(missed))),
            },
            1 => {
                let receiver = self.receiver.clone();
                self.recvs.push(Probe::new(async move { receiver.recv().await }));
                self.poll_recv(self.recvs.len() - 1)
            }
            2 => self.poll_recv(pick(rng, self.recvs.len())?),
            3 => return pick(rng, self.recvs.len()).map(|index| drop(self.recvs.remove(index))),
            _ => {
                let receiver = Rc::get_mut(&mut self.receiver)?;
                let mut wakes = Arc::<Wakes>::default();
                let got = wakes.poll(|cx| receiver.poll_next(cx));
                self.stream = got.is_none().then_some(wakes);
                got.map(|item| item.unwrap_or(Err(RecvError::Closed)))
            }
        };
        let due = match mem::take(&mut self.missed) {
            0 => self.queue.pop_front().map(Ok).or(is_closed.then_some(Err(RecvError::Closed))),
            missed => Some(Err(RecvError::Lagged(missed))),
        };
        assert_eq!(got.map(|got| got.map(|value| value.0)), due);
        Some(())
    }
}

/// It owns a clone of the sender.
type Sending = (u32, Probe<'static, Result<usize, u32>>);

#[derive(Default)]
struct World {
    capacity: usize,
    is_lossy: bool,
    is_closed: bool,
    last_id: u32,
    live: Rc<()>,
    senders: Vec<Sender<Value>>,
    /// Oldest first.
    sends: Vec<Sending>,
    readers: Vec<Reader>,
}

impl World {
    fn held(&self) -> usize {
        self.readers.iter().map(|reader| reader.queue.len()).max().unwrap_or(0)
    }

    fn can_end(&self, ahead: usize) -> bool {
        self.is_closed || self.is_lossy || self.held() + ahead < self.capacity
    }

    /// What the send of `id` gives, with `ahead` waiting before it.
    fn send(&mut self, id: u32, ahead: usize) -> Option<Result<usize, u32>> {
        if self.is_closed || !self.can_end(ahead) {
            return self.is_closed.then_some(Err(id));
        }
        for reader in &mut self.readers {
            reader.queue.push_back(id);
            if reader.queue.len() > self.capacity {
                reader.queue.pop_front();
                reader.missed += 1;
            }
        }
        Some(Ok(self.readers.len()))
    }

    fn poll_send(&mut self, index: usize) {
        let got = self.sends[index].1.poll();
        assert_eq!(got, self.send(self.sends[index].0, index));
        if got.is_some() {
            self.sends.remove(index);
        }
    }

    /// Does something at random, or gives `None` if there is nothing to do it to.
    fn step(&mut self, rng: &mut Rng, sending: u8) -> Option<()> {
        let (sender, reader) = (pick(rng, self.senders.len()), pick(rng, self.readers.len()));
        if rng.u8(..100) >= sending {
            return self.readers[reader?].step(rng, self.is_closed);
        }
        self.last_id += 1;
        let (id, value) = (self.last_id, (self.last_id, self.live.clone()));
        match rng.u8(..200) {
            0..35 => {
                let got = match self.senders[sender?].try_send(value) {
                    Err(TrySendError::Full(value)) if value.0 == id => None,
                    sent => Some(sent.map_err(|error| error.into_inner().0)),
                };
                assert_eq!(got, self.send(id, self.sends.len()));
            }
            35..80 => {
                let sender = self.senders[sender?].clone();
                let send = async move { sender.send(value).await.map_err(|error| error.0.0) };
                self.sends.push((id, Probe::new(send)));
                self.poll_send(self.sends.len() - 1);
            }
            80..125 => self.poll_send(pick(rng, self.sends.len())?),
            125..150 => drop(self.sends.remove(pick(rng, self.sends.len())?)),
            150..160 => {
                self.readers.push(Reader::new(self.senders[sender?].subscribe(), [].into(), 0));
            }
            160..170 => {
                let Reader { receiver, queue, missed, .. } = &self.readers[reader?];
                self.readers.push(Reader::new(Receiver::clone(receiver), queue.clone(), *missed));
            }
            170..190 => drop(self.readers.remove(reader?)),
            190..196 => self.senders.push(self.senders[sender?].clone()),
            196..199 => drop(self.senders.remove(sender?)),
            _ => {
                assert_eq!(self.senders[sender?].close(), !mem::replace(&mut self.is_closed, true))
            }
        }
        Some(())
    }

    fn check(&mut self) {
        self.is_closed |= self.senders.len() + self.sends.len() == 0;
        assert_eq!(Rc::strong_count(&self.live) - 1, self.held() + self.sends.len(), "leaked");
        self.senders.iter().for_each(|end| assert_eq!(end.receiver_count(), self.readers.len()));
        for (ahead, (_, send)) in self.sends.iter().enumerate() {
            assert_eq!(send.is_woken(), self.can_end(ahead), "a sender's wake-up");
        }
        for Reader { receiver, queue, recvs, stream, .. } in &self.readers {
            assert_eq!((receiver.len(), receiver.is_closed()), (queue.len(), self.is_closed));
            if self.is_closed || !queue.is_empty() {
                assert!(recvs.iter().all(Probe::is_woken), "a receiver sleeps");
                assert!(stream.iter().all(|wakes| wakes.any()), "a stream sleeps");
            }
        }
    }
}

fn compare(is_lossy: bool) {
    let new = if is_lossy { broadcast::lossy } else { broadcast::bounded };
    for capacity in [1, 2, 5] {
        for_seeds(&format!("capacity {capacity}"), 250, |rng| {
            let (sender, receiver) = new(capacity);
            let mut world = World { capacity, is_lossy, ..World::default() };
            world.senders = vec![sender.clone(), sender];
            world.readers.push(Reader::new(receiver, [].into(), 0));
            let sending = rng.u8(15..60);
            for _ in 0..250 {
                world.step(rng, sending);
                world.check();
            }
            let live = world.live.clone();
            drop(world);
            assert_eq!(Rc::strong_count(&live), 1);
        });
    }
}

#[test]
fn a_bounded_broadcast_follows_the_model() {
    compare(false);
}

#[test]
fn a_lossy_broadcast_follows_the_model() {
    compare(true);
}
