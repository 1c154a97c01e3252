//! The real lock and deferred list, with stand-ins for what libuv does under them.

#[path = "../../src/uv/held.rs"]
mod held;
#[path = "../../src/uv/loop_lock.rs"]
mod loop_lock;

use std::fs::File;
use std::os::fd::BorrowedFd;
use std::{io, mem, ptr};

use bytes::Bytes;
pub(crate) use held::{Deferred, Held};
use loop_lock::LoopLock;

use crate::lock::Flag;
use crate::mutex::assert_no_mutex;
use crate::promise::{self, Pending};
use crate::sys::Kernel;

loom::lazy_static! {
    static ref LOOP: Loop = Loop { lock: LoopLock::new(new_held()), interrupt: Flag::default() };
}

fn new_held() -> Held {
    Held::new(ptr::null_mut(), File::open("/dev/null").unwrap().into())
}

/// A loop with no events, so only an interrupt ends its sleep.
pub struct Loop {
    lock: LoopLock,
    interrupt: Flag,
}

impl Loop {
    pub fn get() -> Option<&'static Self> {
        Some(&LOOP)
    }

    pub(crate) fn submit(&self, job: impl FnOnce(&Held) + Send + 'static) {
        self.lock.submit(job, || self.interrupt());
    }

    /// Like libuv, it uses up an interrupt whether or not it sleeps.
    pub(crate) fn turn(&self, wants_sleep: bool) -> Deferred {
        self.lock.turn(wants_sleep, |_, sleeps| match sleeps {
            true => *self.interrupt.wait() = false,
            false => self.interrupt.lower(),
        })
    }

    pub fn interrupt(&self) {
        self.interrupt.raise();
    }
}

pub(crate) trait Readable {
    fn resolve(&self, fd: BorrowedFd<'_>, event: Result<(), Code>, held: &Held) -> Interest;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    Keep,
    Stop,
}

/// The [`Kernel`]'s connection, with a loop of its own: [`Loop`]'s steps would multiply the search.
pub(crate) struct Stream<P>(pub P);

impl<P: Readable> Stream<P> {
    pub fn promise(&self) -> &P {
        &self.0
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the stand-ins never use it.
        unsafe { BorrowedFd::borrow_raw(i32::MAX) }
    }

    pub fn watch(&self) {
        assert_no_mutex();
        Kernel::announce(|kernel| kernel.is_watched = true);
    }

    pub fn write(&self, bytes: Bytes) -> Pending<Result<(), Code>> {
        assert_no_mutex();
        let (promise, pending) = promise::pair();
        Kernel::announce(|kernel| {
            assert!(kernel.write.replace((bytes, promise)).is_none(), "two writes are in flight");
        });
        pending
    }

    pub fn release(&self) {
        unreachable!("no model frees the socket")
    }

    /// Reports input and ends the write in flight. Returns `false` once the model is over.
    pub fn turn(&self, sleeps: bool) -> bool {
        let mut kernel = Kernel::when(|kernel| {
            !sleeps || kernel.is_over || kernel.reports_input() || kernel.write.is_some()
        });
        if kernel.is_over {
            return false;
        }
        let is_readable = kernel.reports_input();
        // Stopped beforehand, since a start that is submitted during a turn is run after it.
        kernel.is_watched &= !is_readable;
        let written = mem::take(&mut kernel.write).map(|(bytes, promise)| {
            kernel.output.extend(bytes);
            promise
        });
        drop(kernel);

        if is_readable {
            let (held, mut deferred) = (new_held(), Deferred::default());
            if self.0.resolve(self.fd(), Ok(()), &held) == Interest::Keep {
                Kernel::lock().is_watched = true;
            }
            held.move_deferred(&mut deferred);
            deferred.run();
        }
        written.into_iter().for_each(|promise| promise.resolve(Ok(())));
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(i32);

impl Code {
    pub const BROKEN_PIPE: Self = Self(libc::EPIPE);
    pub const CANCELLED: Self = Self(libc::ECANCELED);
    pub const NO_BUFFER_SPACE: Self = Self(libc::ENOBUFS);
    pub const NO_MEMORY: Self = Self(libc::ENOMEM);
    pub const RESET: Self = Self(libc::ECONNRESET);

    pub fn of(error: &io::Error) -> Self {
        Self(error.raw_os_error().unwrap())
    }
}

impl From<Code> for io::Error {
    fn from(code: Code) -> Self {
        Self::from_raw_os_error(code.0)
    }
}
