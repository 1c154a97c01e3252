//! A count of permits that goes to waiters strictly in turn.

use std::task::{Poll, Waker};

use super::line::{Line, Ticket};
use super::monitor::Later;

pub(super) struct Permits {
    free: usize,
    /// How many each waiter wants. One who has been called has been given that many.
    line: Line<usize>,
}

impl Permits {
    pub(super) const fn new(free: usize) -> Self {
        Self { free, line: Line::new() }
    }

    pub(super) fn free(&self) -> usize {
        self.free
    }

    #[inline]
    pub(super) fn try_take(&mut self, count: usize) -> bool {
        let is_granted = count == 0 || count <= self.free && !self.line.has_uncalled();
        self.free -= if is_granted { count } else { 0 };
        is_granted
    }

    /// A caller that stops polling with a `ticket` must [`give_up`](Self::give_up).
    #[inline]
    pub(super) fn poll_take(
        &mut self,
        count: usize,
        ticket: &mut Option<Ticket>,
        waker: &Waker,
        later: &mut Later,
    ) -> Poll<()> {
        if let Some(called) = ticket.take_if(|ticket| self.line.is_called(ticket)) {
            self.line.leave(called, later);
            return Poll::Ready(());
        }
        match ticket {
            Some(ticket) => self.line.stay(ticket, waker, later),
            None if self.try_take(count) => return Poll::Ready(()),
            None => *ticket = Some(self.line.join(waker.clone(), count)),
        }
        Poll::Pending
    }

    pub(super) fn give_up(&mut self, ticket: Ticket, later: &mut Later) {
        let (count, was_given) = self.line.leave(ticket, later);
        // Even with none to return, it may have been in the way of one who wants fewer.
        self.add(if was_given { count } else { 0 }, later);
    }

    #[inline]
    pub(super) fn add(&mut self, count: usize, later: &mut Later) {
        self.free = self.free.saturating_add(count);
        while let Some(&mut wanted) = self.line.front().filter(|wanted| **wanted <= self.free) {
            self.free -= wanted;
            self.line.call(later);
        }
    }
}
