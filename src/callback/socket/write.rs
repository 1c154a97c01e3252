//! A socket's output: writing, draining, and its end.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::{Socket, replace};
use crate::callback::dispatcher::{start, step};
use crate::callback::{Handle, next_tick, when};
use crate::error::{closed, coded, copy_of};
use crate::io::{HIGH_WATER, IntoBytes};
use crate::task::Task;

type Done = Box<dyn FnOnce(io::Result<()>)>;

type Write = (Task<io::Result<()>>, Option<Done>);

pub(super) struct Writing {
    stage: Cell<Stage>,
    /// Waits for the unfinished writes, and then for the shutdown.
    writer: Cell<Option<Handle>>,
    /// Of those in a row that have no callback, only the last is kept.
    unfinished: RefCell<VecDeque<Write>>,
    needs_drain: Cell<bool>,
    /// The sockets that are piped to this one.
    pub(super) sources: RefCell<Vec<Socket>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Open,
    Ending,
    Finished,
}

impl Writing {
    pub(super) fn new(is_writable: bool) -> Self {
        let stage = Cell::new(if is_writable { Stage::Open } else { Stage::Finished });
        let (writer, unfinished, needs_drain, sources) = Default::default();
        Self { stage, writer, unfinished, needs_drain, sources }
    }

    pub(super) fn abandon(&self) {
        drop((self.unfinished.take(), self.sources.take()));
    }

    pub(super) fn has_finished(&self) -> bool {
        self.stage.get() == Stage::Finished
    }
}

/// Writing.
impl Socket {
    /// Sends `data`, and says whether there is room for more. After `false`, which comes once
    /// 64 KiB are queued, wait for [`drain`](Self::on_drain); with 64 MiB queued, the socket fails
    /// with `ENOBUFS`.
    ///
    /// A failure, or a write after [`end`](Self::end), destroys the socket with an error. A write
    /// to one that has been destroyed does nothing.
    #[inline]
    pub fn write(&self, data: impl IntoBytes) -> bool {
        self.write_as(data, None)
    }

    /// Like [`write`](Self::write), and tells `callback` when `data` is in the kernel, or why it
    /// never will be.
    pub fn write_then(
        &self,
        data: impl IntoBytes,
        callback: impl FnOnce(io::Result<()>) + 'static,
    ) -> bool {
        self.write_as(data, Some(Box::new(callback)))
    }

    #[inline]
    fn write_as(&self, data: impl IntoBytes, done: Option<Done>) -> bool {
        let writing = &self.0.writing;
        // Converting the data is the user's code, so nothing stays borrowed.
        let transport = self.0.transport.borrow().clone();
        let sent = match transport {
            None => Err(closed("socket")),
            Some(_) if writing.stage.get() != Stage::Open => Err(coded(
                io::ErrorKind::BrokenPipe,
                -libc::EPIPE,
                "the socket's writing side has ended",
            )),
            Some(transport) => Ok(transport.send(data)),
        };
        let task = sent.unwrap_or_else(|error| Task::ready(Err(error)));
        self.note_activity();
        if !task.is_finished() {
            return self.wait_for(task, done);
        }
        match task.wait() {
            Ok(()) if done.is_some() && !writing.unfinished.borrow().is_empty() => {
                return self.wait_for(Task::ready(Ok(())), done);
            }
            Ok(()) => done.into_iter().for_each(|done| _ = next_tick(|| done(Ok(())))),
            Err(error) => self.fail_write(error, done),
        }
        !self.is_destroyed()
    }

    fn wait_for(&self, task: Task<io::Result<()>>, done: Option<Done>) -> bool {
        let writing = &self.0.writing;
        let mut unfinished = writing.unfinished.borrow_mut();
        // The first is being polled, and a failure of the rest is that of the last too.
        let is_past_first = unfinished.len() > 1;
        unfinished.pop_back_if(|(_, done)| is_past_first && done.is_none());
        unfinished.push_back((task, done));
        drop(unfinished);
        self.start_writer();
        let has_room = self.queued_bytes() < HIGH_WATER;
        writing.needs_drain.set(writing.needs_drain.get() || !has_room);
        has_room
    }

    fn fail_write(&self, error: io::Error, done: Option<Done>) {
        done.into_iter().for_each(|done| refuse(done, Some(&error)));
        self.destroy_with(error);
    }

    /// Ends this side once everything is out. Reading goes on.
    pub fn end(&self) {
        if self.0.writing.stage.get() == Stage::Open && !self.is_destroyed() {
            self.0.writing.stage.set(Stage::Ending);
            self.start_writer();
        }
    }

    /// [`write`](Self::write), and then [`end`](Self::end).
    pub fn end_with(&self, data: impl IntoBytes) {
        self.write(data);
        self.end();
    }

    /// How many written bytes are not yet in the kernel. Node calls it `writableLength`.
    pub fn queued_bytes(&self) -> usize {
        self.0.transport.borrow().as_ref().map_or(0, |transport| transport.queued_bytes())
    }

    /// Whether [`write`](Self::write) has returned `false`, and `drain` has yet to come.
    pub fn needs_drain(&self) -> bool {
        self.0.writing.needs_drain.get() && self.is_writable()
    }

    /// Whether it can still be written to.
    pub fn is_writable(&self) -> bool {
        self.0.writing.stage.get() == Stage::Open && !self.is_destroyed()
    }

    fn start_writer(&self) {
        if self.0.writing.writer.get().is_none() {
            let socket = self.clone();
            self.0.writing.writer.set(Some(start(async move { socket.see_writes_out().await })));
        }
    }

    async fn see_writes_out(&self) {
        let writing = &self.0.writing;
        while let Some((outcome, done)) = poll_fn(|cx| self.poll_write(cx)).await {
            if let Err(error) = outcome {
                return self.fail_write(error, done);
            }
            self.note_activity();
            let has_drained =
                writing.unfinished.borrow().is_empty() && writing.stage.get() == Stage::Open;
            let socket = self.clone();
            // As ticks, so that neither is lost if the other destroys the socket or panics.
            step(|| {
                if has_drained && writing.needs_drain.take() {
                    next_tick(move || socket.emit_drain());
                }
                done.into_iter().for_each(|done| _ = next_tick(|| done(Ok(()))));
            })
            .await;
        }
        if let (Stage::Ending, Some(stream)) = (writing.stage.get(), self.stream()) {
            // As in Node, a peer that has gone is no error here. Reading reports that.
            let _ = stream.shutdown().await;
            writing.stage.set(Stage::Finished);
            let socket = self.clone();
            next_tick(move || socket.0.events.finish.emit_last(&socket, ()));
            let socket = self.clone();
            next_tick(move || {
                socket.unpipe_sources();
                socket.settle();
            });
        }
        writing.writer.set(None);
    }

    fn poll_write(&self, cx: &mut Context<'_>) -> Poll<Option<(io::Result<()>, Option<Done>)>> {
        let mut unfinished = self.0.writing.unfinished.borrow_mut();
        let Some((task, _)) = unfinished.front_mut() else { return Poll::Ready(None) };
        let outcome = ready!(Pin::new(task).poll(cx));
        Poll::Ready(unfinished.pop_front().map(|(_, done)| (outcome, done)))
    }

    fn emit_drain(&self) {
        let sources = self.0.writing.sources.borrow().clone();
        sources.iter().for_each(|source| source.hear_of_drain(self));
        if !self.is_destroyed() {
            self.0.events.drain.emit(self, ());
        }
    }

    fn unpipe_sources(&self) {
        self.0.writing.sources.take().iter().for_each(|source| _ = source.unpipe(self));
    }

    /// For a stream that outlives its socket.
    pub(super) fn leave_writes_to_stream(&self) {
        if let (Stage::Ending, Some(stream)) = (self.0.writing.stage.get(), self.stream()) {
            stream.shutdown().detach();
        }
        for (task, done) in self.0.writing.unfinished.take() {
            when(task, |outcome| done.map_or((), |done| done(outcome)));
        }
    }

    pub(super) fn stop_writing(&self, error: Option<&io::Error>) {
        replace(&self.0.writing.writer, None);
        self.0.writing.needs_drain.set(false);
        self.unpipe_sources();
        for (task, done) in self.0.writing.unfinished.take() {
            match done {
                Some(done) if task.is_finished() => _ = next_tick(|| done(task.wait())),
                Some(done) => refuse(done, error),
                None => {}
            }
        }
    }
}

/// Tells a write's callback of a copy of `error`, or that the socket was closed.
fn refuse(done: Done, error: Option<&io::Error>) {
    let copy = error.map_or_else(|| closed("socket"), |error| copy_of(error, -libc::ECANCELED));
    next_tick(|| done(Err(copy)));
}
