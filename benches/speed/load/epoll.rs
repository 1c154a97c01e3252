//! Just enough of epoll to learn which connections have something to read.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;
use std::{io, ptr};

use crate::os::check;

const EVENTS_PER_WAIT: usize = 256;

pub(super) struct Epoll {
    descriptor: OwnedFd,
    events: [libc::epoll_event; EVENTS_PER_WAIT],
}

impl Epoll {
    pub(super) fn new() -> io::Result<Self> {
        // SAFETY: the call takes no pointer, and nothing else owns the descriptor that it returns.
        let descriptor = unsafe { OwnedFd::from_raw_fd(check(libc::epoll_create1(0))?) };
        let events = [libc::epoll_event { events: 0, u64: 0 }; EVENTS_PER_WAIT];
        Ok(Self { descriptor, events })
    }

    /// Edge-triggered, which spares the kernel a second look at each socket.
    pub(super) fn watch(&self, socket: &impl AsRawFd, key: usize) -> io::Result<()> {
        let mut event =
            libc::epoll_event { events: (libc::EPOLLIN | libc::EPOLLET) as u32, u64: key as u64 };
        let (epoll, socket) = (self.descriptor.as_raw_fd(), socket.as_raw_fd());
        // SAFETY: `event` is valid during the call.
        check(unsafe { libc::epoll_ctl(epoll, libc::EPOLL_CTL_ADD, socket, &mut event) }).map(drop)
    }

    /// Whether input comes within `limit`. `epoll_wait` counts only whole milliseconds.
    pub(super) fn has_input_within(&self, limit: Duration) -> io::Result<bool> {
        let mut entry =
            libc::pollfd { fd: self.descriptor.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        let limit =
            libc::timespec { tv_sec: limit.as_secs() as _, tv_nsec: limit.subsec_nanos().into() };
        // SAFETY: `entry` and `limit` are valid during the call, and the mask may be null.
        Ok(check(unsafe { libc::ppoll(&mut entry, 1, &limit, ptr::null()) })? > 0)
    }

    /// Blocks until there is input, and gives the keys of the sockets that have it.
    pub(super) fn wait(&mut self) -> io::Result<impl Iterator<Item = usize>> {
        let (epoll, events) = (self.descriptor.as_raw_fd(), self.events.as_mut_ptr());
        // SAFETY: `events` has room for `EVENTS_PER_WAIT` events.
        let result = unsafe { libc::epoll_wait(epoll, events, EVENTS_PER_WAIT as i32, -1) };
        let ready = match check(result) {
            // Attaching a tracer interrupts the wait.
            Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
            result => result? as usize,
        };
        Ok(self.events[..ready].iter().map(|event| event.u64 as usize))
    }
}
