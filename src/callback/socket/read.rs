//! A socket's input: flowing, pausing, piping, and its end.
//!
//! One activity reads for as long as the socket lives. A wait loses nothing, so to change what it
//! waits for, it is simply started again.

use std::cell::{Cell, RefCell};
use std::future::pending;

use bytes::Bytes;

use super::{Socket, replace};
use crate::callback::abandon::keep;
use crate::callback::dispatcher::{start, step};
use crate::callback::{Handle, next_tick};
use crate::io::{ByteStream, HIGH_WATER};

pub(super) struct Reading {
    reader: Cell<Option<Handle>>,
    flow: Cell<Flow>,
    /// Whether the reader waits for the peer, and so keeps `run` going.
    is_listening: Cell<bool>,
    has_ended: Cell<bool>,
    pipes: RefCell<Vec<Pipe>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    NotAskedFor,
    Flowing,
    Paused,
}

#[derive(Clone)]
struct Pipe {
    target: Socket,
    ends_target: bool,
    /// Whether it waits for the target to drain.
    is_full: bool,
}

impl Reading {
    pub(super) fn new(is_readable: bool) -> Self {
        let (reader, is_listening, pipes) = Default::default();
        Self {
            reader,
            flow: Cell::new(Flow::NotAskedFor),
            is_listening,
            has_ended: Cell::new(!is_readable),
            pipes,
        }
    }

    pub(super) fn abandon(&self) {
        self.pipes.take();
    }

    pub(super) fn has_ended(&self) -> bool {
        self.has_ended.get()
    }
}

/// Reading.
impl Socket {
    /// Stops `data` events. Up to 64 KiB more is kept, and then the peer has to wait.
    pub fn pause(&self) -> &Self {
        self.set_flow(Flow::Paused)
    }

    /// Starts `data` events. With no handler and no pipe, the bytes are dropped.
    pub fn resume(&self) -> &Self {
        self.set_flow(Flow::Flowing)
    }

    /// Whether it has been [paused](Self::pause), by a call or by a full pipe.
    pub fn is_paused(&self) -> bool {
        self.0.reading.flow.get() == Flow::Paused
    }

    /// Writes all that comes to `target`, pausing whenever that is full, and then ends it. It gives
    /// `target` back, for the next `pipe`. Standard output and error are never ended.
    ///
    /// As in Node, an error on one does not destroy the other. A target that is destroyed is
    /// unpiped.
    pub fn pipe<'a>(&self, target: &'a Self) -> &'a Self {
        self.add_pipe(target, !target.stream().is_some_and(|stream| stream.is_standard()))
    }

    /// Like [`pipe`](Self::pipe), but leaves `target` open at the end.
    pub fn pipe_without_end<'a>(&self, target: &'a Self) -> &'a Self {
        self.add_pipe(target, false)
    }

    fn add_pipe<'a>(&self, target: &'a Self, ends_target: bool) -> &'a Self {
        if self.0.reading.has_ended() && ends_target {
            let target = target.clone();
            next_tick(move || target.end());
        } else if !self.is_destroyed() && !target.is_destroyed() {
            let is_full = target.needs_drain();
            self.0.reading.pipes.borrow_mut().push(Pipe {
                target: target.clone(),
                ends_target,
                is_full,
            });
            target.0.writing.sources.borrow_mut().push(self.clone());
            self.set_flow(if is_full { Flow::Paused } else { Flow::Flowing });
        }
        target
    }

    /// Undoes a [`pipe`](Self::pipe). If that was the last, the socket is paused.
    pub fn unpipe(&self, target: &Self) -> &Self {
        let removed: Vec<_> = self
            .0
            .reading
            .pipes
            .borrow_mut()
            .extract_if(.., |pipe| pipe.target == *target)
            .collect();
        target.0.writing.sources.borrow_mut().retain(|source| source != self);
        if !removed.is_empty() && self.0.reading.pipes.borrow().is_empty() {
            self.pause();
        } else if removed.iter().any(|pipe| pipe.is_full) {
            self.resume_unless_full();
        }
        self
    }

    pub(super) fn hear_of_drain(&self, target: &Self) {
        self.mark_full(target, false);
        self.resume_unless_full();
    }

    fn mark_full(&self, target: &Self, is_full: bool) {
        let mut pipes = self.0.reading.pipes.borrow_mut();
        pipes
            .iter_mut()
            .filter(|pipe| pipe.target == *target)
            .for_each(|pipe| pipe.is_full = is_full);
    }

    pub(in crate::callback) fn resume_unless_full(&self) {
        if !self.0.reading.pipes.borrow().iter().any(|pipe| pipe.is_full) {
            self.resume();
        }
    }

    pub(super) fn flow_unless_paused(&self) {
        if !self.is_paused() {
            self.resume();
        }
    }

    fn set_flow(&self, flow: Flow) -> &Self {
        let was_flowing = self.0.reading.flow.replace(flow) == Flow::Flowing;
        if was_flowing != (flow == Flow::Flowing) && !self.0.reading.has_ended() {
            self.restart_reader();
        }
        self
    }

    #[track_caller]
    pub(super) fn restart_reader(&self) {
        let Some(stream) = self.stream() else { return };
        let is_flowing = self.0.reading.flow.get() == Flow::Flowing;
        // Standard input is left for others until it is asked for.
        let is_listening = !self.0.reading.has_ended() && (is_flowing || !stream.is_standard());
        let socket = keep(self);
        let reader = start(async move {
            match (is_listening, is_flowing) {
                (true, true) => socket.flow(&stream).await,
                (true, false) => socket.read_ahead(&stream).await,
                (false, _) => {}
            }
            socket.set_listening(false);
            // This keeps the socket alive until it is destroyed.
            pending().await
        });
        replace(&self.0.reading.reader, Some(reader));
        self.set_listening(is_listening);
    }

    fn set_listening(&self, is_listening: bool) {
        self.0.reading.is_listening.set(is_listening);
        self.update_ref();
    }

    pub(super) fn update_ref(&self) {
        let Reading { reader, is_listening, .. } = &self.0.reading;
        reader
            .get()
            .inspect(|reader| _ = reader.set_ref(self.0.is_ref.get() && is_listening.get()));
    }

    async fn flow(&self, stream: &ByteStream) {
        loop {
            match stream.recv().await {
                Ok(Some(data)) => step(|| self.emit_data(data)).await,
                Ok(None) => return step(|| self.emit_end()).await,
                Err(error) => return step(|| self.destroy_with(error)).await,
            }
        }
    }

    /// As Node does, so that an error, or an end with nothing before it, is heard of while paused.
    async fn read_ahead(&self, stream: &ByteStream) {
        match stream.read_ahead(HIGH_WATER).await {
            Ok(0) => step(|| self.emit_end()).await,
            Ok(_) => {}
            Err(error) => step(|| self.destroy_with(error)).await,
        }
    }

    #[inline]
    fn emit_data(&self, data: Bytes) {
        self.note_activity();
        let targets: Vec<_> =
            self.0.reading.pipes.borrow().iter().map(|pipe| pipe.target.clone()).collect();
        if targets.is_empty() {
            self.0.events.data.emit(self, data);
            return;
        }
        self.0.events.data.emit(self, data.clone());
        for target in targets.iter().filter(|target| !target.is_destroyed()) {
            if !target.write(data.clone()) {
                self.mark_full(target, true);
                self.pause();
            }
        }
    }

    fn emit_end(&self) {
        self.0.reading.has_ended.set(true);
        // Each part is a tick, so that a handler's panic cannot keep the socket from closing.
        let socket = self.clone();
        next_tick(move || socket.0.events.end.emit_last(&socket, ()));
        let socket = self.clone();
        next_tick(move || {
            for Pipe { target, ends_target, .. } in socket.take_pipes() {
                if ends_target {
                    target.end();
                }
            }
            // Behind the ticks that the handler has queued, which may still write.
            next_tick(move || {
                if !socket.0.allows_half_open.get() {
                    socket.end();
                }
                socket.settle();
            });
        });
    }

    fn take_pipes(&self) -> Vec<Pipe> {
        let pipes = self.0.reading.pipes.take();
        pipes.iter().for_each(|pipe| {
            pipe.target.0.writing.sources.borrow_mut().retain(|source| source != self)
        });
        pipes
    }

    pub(super) fn stop_reading(&self) {
        replace(&self.0.reading.reader, None);
        self.take_pipes();
    }
}
