//! A limit on how many do something at once.

use std::future::poll_fn;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::{fmt, mem};

use super::line::Ticket;
use super::monitor::Monitor;
use super::permits::Permits;
use crate::runtime::budget;

/// Permits that are handed out in the order in which they were asked for, and come back when
/// dropped.
///
/// ```
/// let slots = uvtask::sync::Semaphore::new(1);
/// let permit = uvtask::block_on(slots.acquire());
/// assert!(slots.try_acquire().is_none());
/// drop(permit);
/// assert_eq!(slots.available_permits(), 1);
/// ```
pub struct Semaphore(Monitor<Permits>);

/// Permits borrowed from a [`Semaphore`].
#[derive(Debug)]
#[must_use = "dropping a permit returns it at once"]
pub struct SemaphorePermit<'a> {
    semaphore: &'a Semaphore,
    count: usize,
}

/// A permit that keeps its [`Semaphore`] alive, and so can move into a spawned task.
#[derive(Debug)]
#[must_use = "dropping a permit returns it at once"]
pub struct OwnedSemaphorePermit {
    semaphore: Arc<Semaphore>,
    count: usize,
}

impl Semaphore {
    /// A semaphore with `permits` free.
    pub const fn new(permits: usize) -> Self {
        Self(Monitor::new(Permits::new(permits)))
    }

    /// Waits for a permit.
    ///
    /// # Cancel safety
    ///
    /// Dropping it loses its turn and no permit: one that it was offered goes to the next waiter.
    #[inline]
    pub fn acquire(&self) -> impl Future<Output = SemaphorePermit<'_>> {
        self.acquire_many(1)
    }

    /// Waits for `count` permits at once. Later callers wait behind it, even for fewer.
    ///
    /// # Cancel safety
    ///
    /// As for [`acquire`](Self::acquire).
    #[inline]
    pub fn acquire_many(&self, count: usize) -> impl Future<Output = SemaphorePermit<'_>> {
        Acquire { semaphore: self, count, ticket: None }
    }

    /// Like [`acquire`](Self::acquire), for a permit that borrows nothing.
    ///
    /// # Cancel safety
    ///
    /// As for [`acquire`](Self::acquire).
    pub async fn acquire_owned(self: Arc<Self>) -> OwnedSemaphorePermit {
        self.acquire().await.forget();
        OwnedSemaphorePermit { semaphore: self, count: 1 }
    }

    /// Like [`acquire_owned`](Self::acquire_owned), for `count` permits, and it takes its place in
    /// line in this call.
    pub(crate) fn join_line(
        self: Arc<Self>,
        count: usize,
    ) -> impl Future<Output = OwnedSemaphorePermit> {
        let mut wait = Acquire { semaphore: self, count, ticket: None };
        let mut permit = None;
        let mut poll = move |waker: &Waker| {
            wait.poll_take(waker)
                .map(|()| OwnedSemaphorePermit { semaphore: Arc::clone(&wait.semaphore), count })
        };
        if let Poll::Ready(granted) = poll(Waker::noop()) {
            permit = Some(granted);
        }
        poll_fn(move |cx| permit.take().map_or_else(|| poll(cx.waker()), Poll::Ready))
    }

    /// A permit, if one is free and nobody is waiting.
    pub fn try_acquire(&self) -> Option<SemaphorePermit<'_>> {
        self.try_acquire_many(1)
    }

    /// `count` permits, if that many are free and nobody is waiting.
    pub fn try_acquire_many(&self, count: usize) -> Option<SemaphorePermit<'_>> {
        let is_granted = self.0.with(|permits, _| permits.try_take(count));
        is_granted.then(|| SemaphorePermit { semaphore: self, count })
    }

    /// Like [`try_acquire`](Self::try_acquire), for a permit that borrows nothing.
    pub fn try_acquire_owned(self: Arc<Self>) -> Option<OwnedSemaphorePermit> {
        self.try_acquire()?.forget();
        Some(OwnedSemaphorePermit { semaphore: self, count: 1 })
    }

    /// Makes `count` more permits. The number that are free stops at `usize::MAX`.
    #[inline]
    pub fn add_permits(&self, count: usize) {
        self.0.with(|permits, later| permits.add(count, later));
    }

    /// How many permits are free.
    pub fn available_permits(&self) -> usize {
        self.0.read(Permits::free)
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore").field("available", &self.available_permits()).finish()
    }
}

struct Acquire<S: Deref<Target = Semaphore>> {
    semaphore: S,
    count: usize,
    ticket: Option<Ticket>,
}

impl<S: Deref<Target = Semaphore>> Acquire<S> {
    #[inline]
    fn poll_take(&mut self, waker: &Waker) -> Poll<()> {
        let Self { semaphore, count, ticket } = self;
        semaphore.0.with(|permits, later| permits.poll_take(*count, ticket, waker, later))
    }
}

impl<'a> Future for Acquire<&'a Semaphore> {
    type Output = SemaphorePermit<'a>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(budget::poll_spend_little(cx));
        ready!(self.poll_take(cx.waker()));
        Poll::Ready(SemaphorePermit { semaphore: self.semaphore, count: self.count })
    }
}

impl<S: Deref<Target = Semaphore>> Drop for Acquire<S> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.semaphore.0.with(|permits, later| permits.give_up(ticket, later));
        }
    }
}

impl SemaphorePermit<'_> {
    /// Keeps the permits from ever coming back.
    pub fn forget(self) {
        mem::forget(self);
    }
}

impl Drop for SemaphorePermit<'_> {
    #[inline]
    fn drop(&mut self) {
        self.semaphore.add_permits(self.count);
    }
}

impl OwnedSemaphorePermit {
    /// Keeps the permit from ever coming back.
    pub fn forget(mut self) {
        self.count = 0;
    }
}

impl Drop for OwnedSemaphorePermit {
    fn drop(&mut self) {
        self.semaphore.add_permits(self.count);
    }
}
