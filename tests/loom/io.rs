//! The real inbox and outbox, the waits on them and `close`, under a stand-in for the handle.

#[path = "../../src/io/backlog.rs"]
mod backlog;
#[path = "../../src/io/buffer.rs"]
mod buffer;
#[path = "../../src/io/closing.rs"]
mod closing;
#[path = "../../src/io/fault.rs"]
mod fault;
#[path = "../../src/io/gather.rs"]
mod gather;
#[path = "../../src/io/inbox.rs"]
mod inbox;
#[path = "../../src/io/outbox.rs"]
mod outbox;
#[path = "../../src/io/readiness.rs"]
mod readiness;
#[path = "../../src/io/receiving.rs"]
mod receiving;
#[path = "../../src/io/sending.rs"]
mod sending;
#[path = "../../src/io/turn.rs"]
mod turn;

use std::io::{self, IoSlice};
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use inbox::Inbox;
use outbox::Outbox;
use sending::Message;
use stream::Core;

use crate::atomic::Mutex;
use crate::sys::Kernel;
use crate::sys::medium::Medium;
use crate::task::Task;
use crate::uv;

pub struct ByteStream {
    core: Arc<Core>,
}

impl ByteStream {
    /// The model's one connection, whose socket takes `room` bytes.
    pub fn with_room(room: usize) -> Arc<Self> {
        Kernel::lock().room = room;
        let core = Arc::new(Core {
            uv: uv::Stream(Inbox::new(Medium::Tcp)),
            outbox: Mutex::new(Outbox::new(Medium::Tcp, ())),
            gather: gather::Gather::new(),
            standard: None,
            has_fed: false.into(),
            has_failed_send: false.into(),
        });
        Arc::new(Self { core })
    }

    pub fn turn(&self, sleeps: bool) -> bool {
        self.core.uv.turn(sleeps)
    }

    /// Up to `most` bytes, straight from the kernel unless some are buffered.
    pub async fn read(&self, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; most];
        let count = self.core.receive(|received, fd| received.read_into(fd, &mut *bytes)).await?;
        bytes.truncate(count);
        Ok(bytes)
    }

    /// One byte, by way of the buffer, which keeps whatever came with it.
    pub async fn read_buffered(&self) -> io::Result<u8> {
        let mut byte = [0];
        let take = |received: &mut inbox::Received, fd: BorrowedFd<'_>| {
            if received.buffer.is_empty() {
                received.fill(fd)?;
            }
            Ok(received.buffer.take_into(&mut byte[..]))
        };
        assert_eq!(self.core.receive(take).await?, 1);
        Ok(byte[0])
    }

    pub fn send(&self, text: &str) -> Task<io::Result<()>> {
        let parts = &[IoSlice::new(text.as_bytes())];
        self.core.send(Message { parts, owners: &[], may_be_slices: false })
    }

    pub async fn write_all(&self, text: &str) -> io::Result<()> {
        turn::write_all(&self.core, text.as_bytes()).await
    }

    pub fn flush(&self) -> Task<io::Result<()>> {
        self.core.flush()
    }

    fn open_fd(&self) -> io::Result<BorrowedFd<'_>> {
        Ok(self.core.uv.fd())
    }

    fn is_standard(&self) -> bool {
        false
    }
}

mod stream {
    use std::sync::atomic::AtomicBool;

    use super::*;

    pub(super) struct Core {
        pub uv: uv::Stream<Inbox>,
        pub outbox: Mutex<Outbox>,
        pub gather: gather::Gather,
        pub standard: Option<stdio::Standard>,
        /// No model sets these two, so loom need not see them.
        pub has_fed: AtomicBool,
        pub has_failed_send: AtomicBool,
    }

    impl Core {
        pub fn medium(&self) -> Medium {
            Medium::Tcp
        }

        pub fn inbox(&self) -> &Mutex<inbox::Received> {
            &self.uv.promise().received
        }
    }
}

mod linger {
    use super::*;
    use crate::{task, waiters};

    /// Only the wait for the outbox, since the rest goes by the clock.
    pub(super) fn linger(core: Arc<Core>, flushed: Option<outbox::SendPromise>) {
        let deliver = async move {
            waiters::until(&core.outbox, |outbox| outbox.is_flushed().then_some(())).await;
            flushed.into_iter().for_each(|promise| promise.resolve(Ok(())));
        };
        task::spawn_inline(deliver).detach();
    }
}

mod direct {
    use super::*;

    pub(super) fn failure(outbox: &mut Outbox) -> Option<fault::Fault> {
        outbox.hole.filter(|_| outbox.is_dead)
    }
}

mod outgoing {
    pub struct Outgoing;

    impl Outgoing {
        pub fn begin() -> Self {
            Self
        }
    }
}

mod sharing {
    pub type Sharing = ();
}

mod stdio {
    #[derive(Clone, Copy)]
    pub enum Standard {}

    impl Standard {
        pub fn flush_std(self) {}

        pub fn silence(self) -> std::io::Result<()> {
            match self {}
        }
    }
}
