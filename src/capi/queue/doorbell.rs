//! A descriptor that is readable while a queue has something to do.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Wake, Waker};

use crate::runtime;
use crate::sync::agenda::Agenda;
use crate::sys::medium::Medium;
use crate::sys::socket;

pub(super) struct Doorbell {
    bell: UnixStream,
    button: UnixStream,
    is_rung: AtomicBool,
}

impl Doorbell {
    pub(super) fn new() -> io::Result<Arc<Self>> {
        runtime::event_loop()?;
        let (bell, button) = UnixStream::pair()?;
        Ok(Arc::new(Self { bell, button, is_rung: AtomicBool::new(false) }))
    }

    pub(super) fn fd(&self) -> RawFd {
        self.bell.as_raw_fd()
    }

    /// Has it show whether anything is on `agenda`, from now on.
    pub(super) fn follow(self: &Arc<Self>, agenda: &Agenda) {
        let _unless_silent = Medium::ForeignSocket.read(
            self.bell.as_fd(),
            &mut [0; 64][..],
            &mut Default::default(),
        );
        // A ring that this swallows was for something that is listed, and is seen below.
        self.is_rung.store(false, SeqCst);
        if agenda.listen(&Waker::from(Arc::clone(self))) > 0 {
            self.wake_by_ref();
        }
    }
}

impl Wake for Doorbell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.is_rung.swap(true, SeqCst) {
            // If there is no room, it is readable already.
            let _ = socket::send(self.button.as_fd(), &[IoSlice::new(b"!")]);
        }
    }
}
