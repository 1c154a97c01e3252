//! Gets datagrams into the kernel: directly while it has room, and from a queue when it has not.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{
    AtomicBool, AtomicUsize, Ordering::Acquire, Ordering::Relaxed, Ordering::Release,
};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::socket::{Core, wrong_family};
use crate::config::settings;
use crate::error::closed;
use crate::fork;
use crate::io::gate::Gate;
use crate::io::outgoing::Outgoing;
use crate::lock::lock;
use crate::promise::{self, Resolver};
use crate::sys::datagram::{self, Datagram};
use crate::task::{Task, spawn_inline};
use crate::time::sleep;
use crate::uv::ForWriting;

/// What a queued datagram retains besides its bytes, at most.
const OVERHEAD: usize = 256;

/// What a send retains besides its bytes while its name is looked up.
const LOOKUP_OVERHEAD: usize = 1024;

/// How often to try again if there is no descriptor left to wait for room with.
const RETRY: Duration = Duration::from_millis(1);

/// The most queued datagrams that one attempt sends.
const MOST_AT_ONCE: usize = 64;

#[derive(Default)]
pub(super) struct Sender {
    /// Whether a flush is under way. Changed only under the queue's lock.
    is_flushing: AtomicBool,
    queue: Mutex<Queue>,
    /// What the sends that wait for a name retain.
    awaiting_names: AtomicUsize,
}

#[derive(Default)]
struct Queue {
    sends: VecDeque<QueuedSend>,
    /// The unfinished sends, with the one that the flush has taken out, and what they hold.
    count: usize,
    bytes: usize,
    datagrams: usize,
    /// libuv can wait for room only on a duplicate, and that holds the port too.
    room: Option<Arc<Gate<ForWriting>>>,
}

struct QueuedSend {
    datagrams: Vec<(Vec<u8>, Option<SocketAddr>)>,
    tally: Tally,
    promise: Resolver<io::Result<usize>>,
}

/// The bytes sent so far, or the first error.
struct Tally(io::Result<usize>);

impl Tally {
    /// Sends until the kernel is full, and says how many datagrams were sent or refused.
    #[inline]
    fn send(&mut self, fd: BorrowedFd<'_>, datagrams: &[Datagram<'_>]) -> usize {
        let mut done = 0;
        while done < datagrams.len() {
            match datagram::send_some(fd, &datagrams[done..]) {
                Ok(count) => {
                    if let Ok(total) = &mut self.0 {
                        *total += length_of(&datagrams[done..done + count]);
                    }
                    done += count;
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => {
                    self.fail(match error.raw_os_error() {
                        Some(libc::ENOTSOCK) => closed("udp socket"),
                        Some(libc::EAFNOSUPPORT) => wrong_family(),
                        _ => error,
                    });
                    done += 1;
                }
            }
        }
        done
    }

    fn fail(&mut self, error: io::Error) {
        if self.0.is_ok() {
            self.0 = Err(error);
        }
    }
}

fn length_of(datagrams: &[Datagram<'_>]) -> usize {
    datagrams.iter().map(|(bytes, _)| bytes.len()).sum()
}

impl Sender {
    /// The queued bytes and sends.
    pub(super) fn backlog(&self) -> (usize, usize) {
        let queue = lock(&self.queue);
        (queue.bytes, queue.count)
    }

    /// Counts a datagram that must wait for a name against the limit, until it is given back.
    pub(super) fn reserve(&self, length: usize) -> io::Result<()> {
        let add = |held| {
            (held < settings().config.send_queue_limit).then_some(held + length + LOOKUP_OVERHEAD)
        };
        let reserved = self.awaiting_names.fetch_update(Relaxed, Relaxed, add);
        reserved.map(drop).map_err(|_| io::Error::from_raw_os_error(libc::ENOBUFS))
    }

    pub(super) fn give_back(&self, length: usize) {
        self.awaiting_names.fetch_sub(length + LOOKUP_OVERHEAD, Relaxed);
    }

    /// Call it once the socket is closed: the flush then wakes, and finds that its sends fail.
    pub(super) fn close(&self) {
        if !fork::is_child() {
            let room = lock(&self.queue).room.clone();
            room.inspect(|room| room.close());
        }
    }
}

impl Core {
    #[inline]
    pub(super) fn send(self: &Arc<Self>, datagrams: &[Datagram<'_>]) -> Task<io::Result<usize>> {
        if let Err(error) = fork::check() {
            return Task::ready(Err(error));
        }
        let mut tally = Tally(Ok(0));
        let goes_first = !self.sender.is_flushing.load(Acquire);
        let done = if goes_first { tally.send(self.gate.fd(), datagrams) } else { 0 };
        match &datagrams[done..] {
            [] => Task::done_at_once(tally.0),
            rest => self.enqueue(rest, tally),
        }
    }

    #[cold]
    fn enqueue(
        self: &Arc<Self>,
        datagrams: &[Datagram<'_>],
        mut tally: Tally,
    ) -> Task<io::Result<usize>> {
        let mut queue = lock(&self.sender.queue);
        if queue.bytes + queue.datagrams * OVERHEAD >= settings().config.send_queue_limit {
            tally.fail(io::Error::from_raw_os_error(libc::ENOBUFS));
            return Task::done_at_once(tally.0);
        }
        queue.count += 1;
        queue.bytes += length_of(datagrams);
        queue.datagrams += datagrams.len();
        let (promise, pending) = promise::pair();
        let datagrams = datagrams.iter().map(|&(bytes, to)| (bytes.to_vec(), to)).collect();
        queue.sends.push_back(QueuedSend { datagrams, tally, promise });
        let is_first = !self.sender.is_flushing.swap(true, Release);
        drop(queue);
        if is_first {
            spawn_inline(Arc::clone(self).flush(Outgoing::begin())).detach();
        }
        Task::promised(pending)
    }

    async fn flush(self: Arc<Self>, _outgoing: Outgoing) {
        let mut next = self.next_queued(&[]);
        while let Some(QueuedSend { datagrams, mut tally, promise }) = next {
            let all: Vec<Datagram<'_>> =
                datagrams.iter().map(|(bytes, to)| (&bytes[..], *to)).collect();
            self.send_patiently(&all, &mut tally).await;
            next = self.next_queued(&all);
            if next.is_none() {
                // Whoever hears of the last send may drop the socket and bind its port again.
                drop(self);
                return promise.resolve(tally.0);
            }
            promise.resolve(tally.0);
        }
    }

    async fn send_patiently(&self, mut rest: &[Datagram<'_>], tally: &mut Tally) {
        while !rest.is_empty() {
            let mut attempt = |_: BorrowedFd<'_>| match tally
                .send(self.gate.fd(), &rest[..rest.len().min(MOST_AT_ONCE)])
            {
                0 => Err(io::ErrorKind::WouldBlock.into()),
                done => Ok(done),
            };
            if let Ok(done) = attempt(self.gate.fd()) {
                rest = &rest[done..];
            } else if let Some(room) = self.watch_for_room() {
                let done = room.wait(attempt).await;
                room.close();
                lock(&self.sender.queue).room = None;
                rest = &rest[done.unwrap_or(0)..];
            } else {
                sleep(RETRY).await;
            }
        }
    }

    fn watch_for_room(&self) -> Option<Arc<Gate<ForWriting>>> {
        // Under the lock, so that `close` either finds the duplicate or is seen here.
        let mut queue = lock(&self.sender.queue);
        let duplicate = self.gate.open_fd().and_then(|fd| fd.try_clone_to_owned()).ok()?;
        queue.room = Gate::new(duplicate, "udp socket").ok().map(Arc::new);
        queue.room.clone()
    }

    /// Strikes off a `finished` send, and takes the next, or else ends the flush.
    fn next_queued(&self, finished: &[Datagram<'_>]) -> Option<QueuedSend> {
        let mut queue = lock(&self.sender.queue);
        queue.count = queue.sends.len();
        queue.bytes -= length_of(finished);
        queue.datagrams -= finished.len();
        let next = queue.sends.pop_front();
        if next.is_none() {
            *queue = Queue::default();
            self.sender.is_flushing.store(false, Release);
        }
        next
    }
}
