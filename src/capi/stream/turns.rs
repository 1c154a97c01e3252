//! Serves a stream's reads in the order in which they were made, whichever of them is waited for.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Waker};

use bytes::Bytes;

use super::Shared;
use super::ledger::{Ledger, Piece};
use crate::io::ByteStream;
use crate::io::buffer::READ_SIZE;
use crate::lock::lock;
use crate::uv::Code;

#[derive(Clone, Copy)]
pub(super) enum Want {
    Any,
    Line { max: usize },
    Exactly(usize),
}

impl Want {
    /// It takes nothing until its last poll. `None` is the end of the stream.
    #[inline]
    async fn read(self, stream: &ByteStream) -> io::Result<Option<Bytes>> {
        match self {
            // C copies each piece twice. With larger ones, glibc trims and regrows its heap for
            // each.
            Self::Any => stream.recv_up_to::<READ_SIZE>().await,
            Self::Line { max } => stream.read_raw_line(max).await,
            Self::Exactly(length) => {
                if stream.read_ahead(length).await? < length {
                    return Ok(None);
                }
                let mut bytes = Vec::new();
                bytes.try_reserve_exact(length)?;
                bytes.resize(length, 0);
                stream.read_exact(&mut bytes).await?;
                Ok(Some(bytes.into()))
            }
        }
    }
}

type Served = io::Result<Option<Piece>>;

/// Its lock is held while bytes leave the stream or go back, so that the ledger agrees with the
/// stream.
#[derive(Default)]
pub(super) struct Turns {
    issued: u64,
    waiting: VecDeque<Waiting>,
    /// Reads that a later one has done on their behalf.
    served: BTreeMap<u64, Served>,
    pub(super) is_closed: bool,
    pub(super) ledger: Ledger,
}

struct Waiting {
    number: u64,
    want: Want,
    waker: Option<Waker>,
}

impl Turns {
    fn index_of(&self, number: u64) -> Option<usize> {
        self.waiting.binary_search_by_key(&number, |waiting| waiting.number).ok()
    }

    /// Every read that waits is working for the first, so all must hear when that changes.
    fn wake_all(&mut self) {
        self.waiting.iter_mut().filter_map(|waiting| waiting.waker.take()).for_each(Waker::wake);
    }
}

/// One read's place in the line.
pub(super) struct Ticket {
    /// `None` once it has been served.
    source: Option<Arc<Shared>>,
    number: u64,
    /// Its own read, if that was first in line from the start.
    leading: Option<Want>,
}

impl Ticket {
    #[inline]
    pub(super) fn new(source: Arc<Shared>, want: Want) -> Self {
        let mut turns = lock(&source.turns);
        turns.issued += 1;
        let number = turns.issued;
        let leading = turns.waiting.is_empty().then_some(want);
        turns.waiting.push_back(Waiting { number, want, waker: None });
        drop(turns);
        Self { source: Some(source), number, leading }
    }

    /// Does the reads before this one, and then this one. It gives the stream back too.
    #[inline]
    pub(super) async fn serve(mut self) -> io::Result<Option<(Piece, Arc<Shared>)>> {
        let Some(source) = &self.source else { return Ok(None) };
        let served = loop {
            let (first, want) = if let Some(want) = self.leading.take() {
                (self.number, want)
            } else {
                let mut turns = lock(&source.turns);
                if let Some(served) = turns.served.remove(&self.number) {
                    break served;
                }
                (turns.waiting[0].number, turns.waiting[0].want)
            };
            if let Some(served) = self.serve_first(source, first, want).await {
                break served;
            }
        };
        Ok(served?.zip(self.source.take()))
    }

    /// Ends once `first` has left the line, with its result if that is this ticket's.
    #[inline]
    async fn serve_first(&self, source: &Shared, first: u64, want: Want) -> Option<Served> {
        let mut read = pin!(want.read(&source.stream));
        poll_fn(|cx| {
            let mut turns = lock(&source.turns);
            let (Some(0), Some(own)) = (turns.index_of(first), turns.index_of(self.number)) else {
                return Poll::Ready(None);
            };
            let poll = match turns.is_closed {
                true => Poll::Ready(Err(Code::CANCELLED.into())),
                false => read.as_mut().poll(cx),
            };
            let Poll::Ready(result) = poll else {
                let waker = turns.waiting[own].waker.get_or_insert_with(|| cx.waker().clone());
                waker.clone_from(cx.waker());
                return Poll::Pending;
            };
            let served = result.map(|bytes| bytes.map(|bytes| turns.ledger.lend(bytes)));
            turns.waiting[own].waker = None;
            turns.wake_all();
            turns.waiting.pop_front();
            if first == self.number {
                return Poll::Ready(Some(served));
            }
            turns.served.insert(first, served);
            Poll::Ready(None)
        })
        .await
    }
}

impl Drop for Ticket {
    #[inline]
    fn drop(&mut self) {
        let Some(source) = &self.source else { return };
        let mut turns = lock(&source.turns);
        if let Some(index) = turns.index_of(self.number) {
            turns.waiting.remove(index);
            if index == 0 {
                turns.wake_all();
            }
        } else if let Some(Ok(Some(piece))) = turns.served.remove(&self.number) {
            turns.ledger.give_back(&piece, &source.stream);
        }
    }
}
