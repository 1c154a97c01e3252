//! A channel under random use, beside a plain queue that says what must happen.

use std::cell::Cell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use fastrand::Rng;
use futures_lite::StreamExt;
use uvtask::sync::channel::{Receiver, Sender, TryRecvError, TrySendError, bounded};

use crate::probe::{Probe, Wakes, for_seeds, in_select, pick};

/// A number, and a share in the count of live values.
type Value = (u32, Rc<()>);

#[derive(Clone, Copy, PartialEq, Debug)]
enum Kind {
    Plain,
    Selecting,
    Reserving,
    /// A rendezvous receiver has its value already.
    Taken,
}

/// Like a waiting receive, it owns a clone of its end.
struct Sending {
    id: u32,
    kind: Kind,
    has_permit: Rc<Cell<bool>>,
    probe: Probe<'static, Result<(), u32>>,
}

struct End {
    receiver: Receiver<Value>,
    /// Set while it waits as a stream.
    stream: Option<Arc<Wakes>>,
}

#[derive(Default)]
struct World {
    capacity: usize,
    queue: VecDeque<u32>,
    is_closed: bool,
    last_id: u32,
    live: Rc<()>,
    senders: Vec<Sender<Value>>,
    ends: Vec<End>,
    /// Oldest first.
    sends: Vec<Sending>,
    permits: Vec<Sending>,
    recvs: Vec<Probe<'static, Option<Value>>>,
}

impl World {
    fn value(&mut self) -> Value {
        self.last_id += 1;
        (self.last_id, self.live.clone())
    }

    fn streams(&self) -> impl Iterator<Item = &Arc<Wakes>> {
        self.ends.iter().filter_map(|end| end.stream.as_ref())
    }

    fn room(&self) -> usize {
        let limit = match self.capacity {
            0 => self.recvs.len() + self.streams().count(),
            capacity => capacity,
        };
        limit.saturating_sub(self.queue.len() + self.permits.len())
    }

    /// Checks whether the sender with `ahead` before it was right to go on, or to wait.
    fn check_turn(&self, ahead: usize, is_new: bool, went: bool) {
        if self.capacity > 0 {
            assert_eq!(went, ahead < self.room());
        } else if is_new && went {
            assert!(self.room() > 0, "it met no receiver");
        } else if is_new && ahead == 0 && !self.streams().any(|wakes| wakes.any()) {
            assert_eq!(self.room(), 0, "it missed a receiver");
        }
    }

    fn try_send(&mut self, index: usize) {
        let value = self.value();
        let sent = self.senders[index].try_send(value);
        assert_eq!(matches!(sent, Err(TrySendError::Closed(_))), self.is_closed);
        if !self.is_closed {
            self.check_turn(self.sends.len(), true, sent.is_ok());
        }
        match sent {
            Ok(()) => self.queue.push_back(self.last_id),
            Err(error) => assert_eq!(error.into_inner().0, self.last_id),
        }
    }

    fn start_send(&mut self, index: usize, kind: Kind) {
        let (sender, value) = (self.senders[index].clone(), self.value());
        let has_permit = Rc::new(Cell::new(false));
        let flag = has_permit.clone();
        let probe = Probe::new(async move {
            let sent = match kind {
                Kind::Plain => sender.send(value).await,
                Kind::Selecting => in_select(sender.send(value)).await,
                _ => {
                    let permit = sender.reserve().await.map_err(|_| value.0)?;
                    poll_fn(|_| if flag.replace(true) { Poll::Ready(()) } else { Poll::Pending })
                        .await;
                    permit.send(value)
                }
            };
            sent.map_err(|error| error.0.0)
        });
        self.sends.push(Sending { id: self.last_id, kind, has_permit, probe });
        self.poll_send(self.sends.len() - 1, true);
    }

    fn poll_send(&mut self, index: usize, is_new: bool) {
        let mut send = self.sends.remove(index);
        let outcome = send.probe.poll();
        if send.kind == Kind::Taken {
            return assert_eq!(outcome, Some(Ok(())));
        }
        if self.is_closed {
            return assert_eq!(outcome, Some(Err(send.id)));
        }
        self.check_turn(index, is_new, outcome.is_some() || send.has_permit.get());
        match outcome {
            Some(sent) => self.queue.push_back(sent.map(|()| send.id).unwrap()),
            None if send.has_permit.get() => self.permits.push(send),
            None => self.sends.insert(index, send),
        }
    }

    fn use_permit(&mut self, index: usize) {
        let Sending { id, mut probe, .. } = self.permits.remove(index);
        assert_eq!(probe.poll(), Some(if self.is_closed { Err(id) } else { Ok(()) }));
        self.queue.extend((!self.is_closed).then_some(id));
    }

    /// `None` is a wait, and `Some(None)` the end.
    fn check_received(&mut self, got: Option<Option<Value>>) {
        match (got.map(|value| value.map(|value| value.0)), self.queue.pop_front()) {
            (got, Some(due)) => assert_eq!(got, Some(Some(due))),
            (Some(Some(id)), None) => {
                assert!(self.capacity == 0 && !self.is_closed);
                let send = self.sends.iter_mut().find(|send| send.id == id).expect("a stray value");
                assert_eq!(send.kind, Kind::Plain);
                send.kind = Kind::Taken;
            }
            (got, None) => assert_eq!(got.is_some(), self.is_closed),
        }
    }

    fn poll_recv(&mut self, index: usize) {
        let got = self.recvs[index].poll();
        if got.is_some() {
            self.recvs.remove(index);
        }
        self.check_received(got);
    }

    fn poll_stream(&mut self, index: usize) {
        let (end, mut wakes) = (&mut self.ends[index], Arc::<Wakes>::default());
        let got = wakes.poll(|cx| end.receiver.poll_next(cx));
        end.stream = got.is_none().then_some(wakes);
        self.check_received(got);
    }

    /// Does something at random, or gives `None` if there is nothing to do it to.
    fn step(&mut self, rng: &mut Rng, sending: u8) -> Option<()> {
        if rng.u8(..100) < sending {
            let sender = pick(rng, self.senders.len());
            match rng.u8(..200) {
                0..25 => self.try_send(sender?),
                25..45 => self.start_send(sender?, Kind::Plain),
                45..65 => self.start_send(sender?, Kind::Selecting),
                65..80 => self.start_send(sender?, Kind::Reserving),
                80..110 => self.poll_send(pick(rng, self.sends.len())?, false),
                110..135 => {
                    self.poll_send(self.sends.iter().position(|s| s.probe.is_woken())?, false);
                }
                135..160 => drop(self.sends.remove(pick(rng, self.sends.len())?)),
                160..180 => self.use_permit(pick(rng, self.permits.len())?),
                180..190 => drop(self.permits.remove(pick(rng, self.permits.len())?)),
                190..196 => self.senders.push(self.senders[sender?].clone()),
                196..199 => drop(self.senders.remove(sender?)),
                _ => {
                    assert_eq!(self.senders[sender?].close(), !self.is_closed);
                    self.is_closed = true;
                }
            }
            return Some(());
        }
        let end = pick(rng, self.ends.len());
        match rng.u8(..100) {
            0..12 => self.check_received(match self.ends[end?].receiver.try_recv() {
                Err(TryRecvError::Empty) => None,
                got => Some(got.ok()),
            }),
            12..37 => {
                let receiver = self.ends[end?].receiver.clone();
                self.recvs.push(Probe::new(async move { receiver.recv().await }));
                self.poll_recv(self.recvs.len() - 1);
            }
            37..52 => self.poll_recv(pick(rng, self.recvs.len())?),
            52..64 => self.poll_recv(self.recvs.iter().position(Probe::is_woken)?),
            64..82 => drop(self.recvs.remove(pick(rng, self.recvs.len())?)),
            82..94 => self.poll_stream(end?),
            94..98 => {
                self.ends.push(End { receiver: self.ends[end?].receiver.clone(), stream: None });
            }
            _ => drop(self.ends.remove(end?)),
        }
        Some(())
    }

    fn check(&mut self) {
        let sends = self.sends.len() + self.permits.len();
        self.is_closed |= self.senders.len() + sends == 0;
        if self.ends.len() + self.recvs.len() == 0 {
            self.is_closed = true;
            self.queue.clear();
        }
        let due = (self.queue.len(), self.is_closed);
        self.senders.iter().for_each(|end| assert_eq!((end.len(), end.is_closed()), due));
        let taken = self.sends.iter().filter(|send| send.kind == Kind::Taken).count();
        assert_eq!(Rc::strong_count(&self.live) - 1, self.queue.len() + sends - taken, "leaked");
        self.check_wakes(taken);
    }

    fn check_wakes(&self, taken: usize) {
        let room = if self.capacity == 0 { 0 } else { self.room() };
        for (ahead, send) in self.sends.iter().enumerate() {
            let can_end = self.is_closed || ahead < room || send.kind == Kind::Taken;
            assert!(!can_end || send.probe.is_woken(), "a sender sleeps");
        }
        let due = if self.is_closed { usize::MAX } else { self.queue.len() };
        let woken = self.recvs.iter().filter(|recv| recv.is_woken()).count();
        assert!(woken >= due.min(self.recvs.len()), "a receiver sleeps");
        assert!(woken >= due || self.streams().all(|wakes| wakes.any()), "a stream sleeps");
        if self.capacity == 0 && self.room() > 0 && self.sends.len() > taken {
            let is_called = |send: &Sending| send.kind != Kind::Taken && send.probe.is_woken();
            let moves = self.sends.iter().any(is_called) || self.streams().any(|wakes| wakes.any());
            assert!(moves || woken > 0, "both sides of a rendezvous sleep");
        }
    }
}

fn compare(capacity: usize) {
    for_seeds(&format!("capacity {capacity}"), 400, |rng| {
        let (sender, receiver) = bounded(capacity);
        let mut world = World { capacity, ..World::default() };
        world.senders = vec![sender.clone(), sender];
        let receivers = [receiver.clone(), receiver];
        world.ends = receivers.map(|receiver| End { receiver, stream: None }).into();
        let sending = rng.u8(25..75);
        for _ in 0..250 {
            world.step(rng, sending);
            world.check();
        }
        let live = world.live.clone();
        drop(world);
        assert_eq!(Rc::strong_count(&live), 1);
    });
}

#[test]
fn a_rendezvous_follows_the_model() {
    compare(0);
}

#[test]
fn bounded_channels_follow_the_model() {
    [1, 2, 5].into_iter().for_each(compare);
}

#[test]
fn an_unbounded_channel_follows_the_model() {
    compare(usize::MAX);
}
