//! A future that writes messages, each in another way.

use std::io::{self, ErrorKind};
use std::pin::pin;

use fastrand::Rng;
use futures::AsyncWriteExt;
use uvtask::{Bytes, Task};

use crate::ledger::{Fate, MOST_MESSAGES, Pen};
use crate::opening::End;
use crate::timing::{Patience, dawdle};

pub(crate) struct Writer {
    pub(crate) end: End,
    pub(crate) pen: Pen,
    pub(crate) random: Rng,
    /// Whether it may spread a message over several writes.
    pub(crate) is_alone: bool,
    /// Whether it may give up a write that cannot be dropped safely.
    pub(crate) may_break: bool,
}

impl Writer {
    /// It goes on after a failure, since no later write may get through.
    pub(crate) async fn run(mut self) {
        let is_hasty = self.random.u8(..3) == 0;
        for _ in 0..self.random.usize(..=MOST_MESSAGES) {
            if is_hasty {
                self.send_unawaited();
                continue;
            }
            dawdle(&mut self.random).await;
            self.write_one().await;
            let (stream, patience) = (&self.end.stream, Patience::pick(&mut self.random));
            let outcome = match self.random.u8(..10) {
                0 => patience.attempt(stream.flush()).await,
                1 => patience.attempt(stream.writable()).await,
                _ => None,
            };
            if let Some(Err(error)) = outcome {
                self.pen.write_failed(&error);
            }
        }
    }

    fn send_unawaited(&mut self) {
        let (number, bytes) = self.pen.compose(&mut self.random);
        self.end.stream.send(bytes).detach();
        self.pen.hand_over(number);
    }

    async fn write_one(&mut self) {
        let (stream, pen) = (self.end.stream.clone(), &self.pen);
        let patience = Patience::pick(&mut self.random);
        let (number, bytes) = pen.compose(&mut self.random);
        let split = self.random.usize(..=bytes.len());
        let (form, unix) = (self.random.u8(..11), self.end.unix.as_ref());
        match (form, unix) {
            (0, _) => self.see_out(number, stream.send(bytes), patience).await,
            (1, _) => self.see_out(number, stream.send(bytes.to_vec()), patience).await,
            (2, _) => self.see_out(number, stream.send(&bytes[..]), patience).await,
            (3, _) => {
                let pieces = [bytes.slice(..split), Bytes::new(), bytes.slice(split..)];
                self.see_out(number, stream.send_all(pieces), patience).await;
            }
            (4, _) => match stream.try_send(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    pen.settle(number, Fate::Unsent)
                }
                outcome => pen.conclude(number, outcome, Fate::Queued),
            },
            (5, Some(unix)) => {
                let handle = std::fs::File::open("/dev/null").unwrap();
                self.risk(number, unix.send_handle(&bytes, handle), patience).await;
            }
            (5 | 6, _) => self.risk(number, stream.write_all(&bytes), patience).await,
            (7, _) if self.is_alone => {
                pen.settle(number, Fate::Piecemeal);
                pen.conclude(number, stream.compat().write_all(&bytes).await, Fate::Queued);
            }
            _ => {
                pen.settle(number, Fate::Unsent);
                if let Some(outcome) = patience.attempt(stream.feed(&bytes)).await {
                    pen.settle(number, Fate::Unknown);
                    pen.conclude(number, outcome, Fate::Queued);
                }
            }
        }
    }

    async fn see_out(&self, number: usize, send: Task<io::Result<()>>, patience: Patience) {
        self.pen.hand_over(number);
        if let Some(outcome) = patience.attempt(send).await {
            self.pen.conclude(number, outcome, Fate::InKernel);
        }
    }

    async fn risk(
        &self,
        number: usize,
        write: impl Future<Output = io::Result<()>>,
        patience: Patience,
    ) {
        let patience = if self.may_break { patience } else { Patience::Endless };
        let noted = async {
            let write = pin!(write);
            // Declared later, so that it is dropped before the write is.
            let interruption = Interruption(&self.pen);
            self.pen.conclude(number, write.await, Fate::InKernel);
            std::mem::forget(interruption);
        };
        patience.attempt(noted).await;
    }
}

struct Interruption<'a>(&'a Pen);

impl Drop for Interruption<'_> {
    fn drop(&mut self) {
        self.0.will_cut();
    }
}
