//! Lists of what is alive, for `drain` and `dump`, and what `dump` says of a handle.

use std::net::SocketAddr;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::sync::{Arc, Mutex, Weak};

use slab::Slab;
use socket2::{SockAddr, SockRef};

use crate::fork;
use crate::lock::lock;

pub(crate) struct Registry<T>(Mutex<Slab<Weak<T>>>);

impl<T> Registry<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Slab::new()))
    }

    /// Makes a `T` with its key, which its destructor must [`remove`](Self::remove).
    pub(crate) fn add(&self, make: impl FnOnce(usize) -> T) -> Arc<T> {
        Arc::new_cyclic(|weak| {
            let key = lock(&self.0).insert(Weak::clone(weak));
            make(key)
        })
    }

    /// Lists a part of something, whose owner must [`remove`](Self::remove) the key. A visit may
    /// keep the part alive, but never its owner.
    pub(crate) fn add_part(&self, part: T) -> (Arc<T>, usize) {
        let part = Arc::new(part);
        let key = lock(&self.0).insert(Arc::downgrade(&part));
        (part, key)
    }

    pub(crate) fn remove(&self, key: usize) {
        if !fork::is_child() {
            lock(&self.0).remove(key);
        }
    }

    /// Those that are listed now, for as long as they live.
    pub(crate) fn list(&self) -> Vec<Weak<T>> {
        lock(&self.0).iter().map(|(_, weak)| Weak::clone(weak)).collect()
    }

    /// Visits each with no lock held, since the visit may turn out to own it last.
    pub(crate) fn each(&self) -> impl Iterator<Item = Arc<T>> + use<T> {
        self.list().into_iter().filter_map(|weak| weak.upgrade())
    }
}

/// One live handle in a [`Dump`](crate::Dump).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HandleInfo {
    /// What it is, such as `"tcp stream"`, `"unix listener"`, `"pipe"`, `"stdin"`, `"signal"` or
    /// `"child process"`.
    pub kind: &'static str,
    /// `"open"`, `"peer ended"`, `"failed"`, `"closing"` or `"closed"`; for a signal, its name.
    pub state: String,
    /// Its descriptor.
    pub fd: Option<RawFd>,
    /// Its own address.
    pub local: Option<SocketAddr>,
    /// Its peer's address.
    pub peer: Option<SocketAddr>,
    /// Bytes that are sent but not yet in the kernel.
    pub queued_bytes: usize,
    /// Bytes that are received but not yet read, apart from those in the kernel.
    pub unread_bytes: usize,
    /// Futures that wait to read, accept or receive.
    pub waiting_readers: usize,
    /// Unfinished writes, and futures that wait for room.
    pub waiting_writers: usize,
}

impl HandleInfo {
    pub(crate) fn new(kind: &'static str, state: &str, fd: Option<BorrowedFd<'_>>) -> Self {
        let address = |ask: fn(&socket2::Socket) -> std::io::Result<SockAddr>| {
            ask(&SockRef::from(&fd?)).ok()?.as_socket()
        };
        Self {
            kind,
            state: state.to_owned(),
            fd: fd.map(|fd| fd.as_raw_fd()),
            local: address(socket2::Socket::local_addr),
            peer: address(socket2::Socket::peer_addr),
            queued_bytes: 0,
            unread_bytes: 0,
            waiting_readers: 0,
            waiting_writers: 0,
        }
    }
}
