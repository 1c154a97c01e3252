//! An event with no value and no memory.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use super::line::{Line, Ticket};
use super::monitor::{Later, Monitor};
use crate::runtime::budget;

/// Wakes those who are waiting now. With nobody waiting, a notification is lost.
///
/// So call [`notified`](Self::notified) first, then look at the state, and then await:
///
/// ```
/// use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
/// use uvtask::sync::Notify;
///
/// static DONE: AtomicBool = AtomicBool::new(false);
/// static CHANGED: Notify = Notify::new();
///
/// std::thread::spawn(|| {
///     DONE.store(true, SeqCst);
///     CHANGED.notify_all();
/// });
/// uvtask::block_on(async {
///     let changed = CHANGED.notified();
///     if !DONE.load(SeqCst) {
///         changed.await;
///     }
/// });
/// ```
pub struct Notify(Monitor<Line<Call>>);

/// How a waiter was called, if it has been.
#[derive(PartialEq, Eq)]
enum Call {
    Alone,
    WithAll,
}

impl Notify {
    /// One that nobody waits for yet.
    pub const fn new() -> Self {
        Self(Monitor::new(Line::new()))
    }

    /// Waits for a notification. It counts as waiting from this call, not from its first poll.
    ///
    /// # Cancel safety
    ///
    /// If it is dropped after [`notify_one`](Self::notify_one) picked it, the next waiter is woken.
    pub fn notified(&self) -> Notified<'_> {
        let ticket = self.0.with(|line, _| line.join(Waker::noop().clone(), Call::Alone));
        Notified { notify: self, ticket: Some(ticket) }
    }

    /// Wakes the one that has waited longest, and says whether there was one.
    pub fn notify_one(&self) -> bool {
        self.0.with(Line::call)
    }

    /// Wakes all that are waiting.
    pub fn notify_all(&self) {
        self.0.with(|line, later| {
            while let Some(call) = line.front() {
                *call = Call::WithAll;
                line.call(later);
            }
        });
    }
}

impl Default for Notify {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Notify {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notify").field("waiters", &self.0.read(Line::len)).finish()
    }
}

/// The future of [`Notify::notified`].
#[derive(Debug)]
#[must_use = "dropping it stops the wait"]
pub struct Notified<'a> {
    notify: &'a Notify,
    ticket: Option<Ticket>,
}

impl Notified<'_> {
    /// Waits for the notification without using it up: a drop still passes it on.
    pub(super) fn poll_peek(&self, cx: &Context<'_>) -> Poll<()> {
        let Some(ticket) = &self.ticket else { return Poll::Ready(()) };
        self.notify.0.with(|line, later| poll_call(line, ticket, cx.waker(), later))
    }

    pub(super) fn use_up(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.notify.0.with(|line, later| line.leave(ticket, later));
        }
    }
}

fn poll_call(line: &mut Line<Call>, ticket: &Ticket, waker: &Waker, later: &mut Later) -> Poll<()> {
    if line.is_called(ticket) {
        return Poll::Ready(());
    }
    line.stay(ticket, waker, later);
    Poll::Pending
}

impl Future for Notified<'_> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        ready!(budget::poll_spend_little(cx));
        let Self { notify, ticket } = self.get_mut();
        notify.0.with(|line, later| {
            if let Some(ticket) = ticket {
                ready!(poll_call(line, ticket, cx.waker(), later));
            }
            ticket.take().map(|ticket| line.leave(ticket, later));
            Poll::Ready(())
        })
    }
}

impl Drop for Notified<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.notify.0.with(|line, later| {
                if line.leave(ticket, later) == (Call::Alone, true) {
                    line.call(later);
                }
            });
        }
    }
}
