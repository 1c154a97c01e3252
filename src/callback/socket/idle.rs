//! A socket's idle timeout.

use std::cell::Cell;
use std::time::Duration;

use super::{Socket, replace};
use crate::callback::Handle;
use crate::callback::timers::reusable_timer;

#[derive(Default)]
pub(super) struct Idle {
    timer: Cell<Option<Handle>>,
    /// What was queued at the last sign of life.
    queued_bytes: Cell<usize>,
}

impl Socket {
    /// Emits [`timeout`](Self::on_timeout) whenever nothing has been read or written for `limit`:
    /// once, until something is again. Zero switches that off. It does not keep
    /// [`run`](crate::callback::run) going.
    pub fn set_timeout(&self, limit: Duration) -> &Self {
        let socket = self.clone();
        let check = move |timer: &Handle| {
            let queued = socket.queued_bytes();
            // A long write that is getting on is no idleness.
            if socket.0.idle.queued_bytes.replace(queued) != queued && queued > 0 {
                timer.refresh();
            } else {
                socket.0.events.timeout.emit(&socket, ());
            }
        };
        let is_on = !limit.is_zero() && !self.is_destroyed();
        replace(&self.0.idle.timer, is_on.then(|| reusable_timer(limit, check).unref()));
        self.0.idle.queued_bytes.set(self.queued_bytes());
        self
    }

    #[inline]
    pub(super) fn note_activity(&self) {
        if let Some(timer) = self.0.idle.timer.get() {
            timer.refresh();
            self.0.idle.queued_bytes.set(self.queued_bytes());
        }
    }
}
