//! One connection as the kernel has it. Each call is a point at which threads are switched.

use std::io;

use bytes::Bytes;
use loom::sync::{Condvar, Mutex, MutexGuard};

use crate::promise::Resolver;
use crate::uv::Code;

loom::lazy_static! {
    static ref KERNEL: (Mutex<Kernel>, Condvar) = Default::default();
}

#[derive(Default)]
pub struct Kernel {
    pub input: Vec<u8>,
    pub has_peer_ended: bool,
    pub output: Vec<u8>,
    /// How many more bytes a write can put out.
    pub room: usize,
    pub is_watched: bool,
    /// The `uv_write` in flight.
    pub write: Option<(Bytes, Resolver<Result<(), Code>>)>,
    /// Whether the model has its result, so that the loop may stop.
    pub is_over: bool,
}

impl Kernel {
    pub fn lock() -> MutexGuard<'static, Self> {
        KERNEL.0.lock().unwrap()
    }

    /// Makes a change that [`Kernel::when`] may be waiting for.
    pub fn announce(change: impl FnOnce(&mut Self)) {
        let mut kernel = Self::lock();
        change(&mut kernel);
        KERNEL.1.notify_one();
    }

    pub fn when(holds: impl Fn(&Self) -> bool) -> MutexGuard<'static, Self> {
        let mut kernel = Self::lock();
        while !holds(&kernel) {
            kernel = KERNEL.1.wait(kernel).unwrap();
        }
        kernel
    }

    pub fn reports_input(&self) -> bool {
        self.is_watched && (self.has_peer_ended || !self.input.is_empty())
    }

    fn recv(&mut self, most: usize) -> io::Result<Vec<u8>> {
        if self.input.is_empty() && !self.has_peer_ended {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        Ok(self.input.drain(..most.min(self.input.len())).collect())
    }
}

pub mod medium {
    use std::io::{self, IoSlice};
    use std::os::fd::BorrowedFd;

    use bytes::BufMut;

    use super::Kernel;
    use super::unix::Arrivals;

    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub enum Medium {
        #[default]
        Tcp,
        File,
    }

    impl Medium {
        pub fn is_socket(self) -> bool {
            true
        }

        pub fn is_foreign(self) -> bool {
            false
        }

        pub fn is_disconnected(self, _: BorrowedFd<'_>) -> bool {
            false
        }

        pub fn read(
            self,
            _: BorrowedFd<'_>,
            mut target: impl BufMut,
            _: &mut Arrivals,
        ) -> io::Result<usize> {
            let bytes = Kernel::lock().recv(target.remaining_mut())?;
            target.put_slice(&bytes);
            Ok(bytes.len())
        }

        pub fn read_appending(
            self,
            fd: BorrowedFd<'_>,
            target: &mut Vec<u8>,
            arrivals: &mut Arrivals,
        ) -> io::Result<usize> {
            self.read(fd, target, arrivals)
        }

        pub fn probe(self, _: BorrowedFd<'_>) -> io::Result<usize> {
            unreachable!("no model peeks")
        }

        pub fn write(self, _: BorrowedFd<'_>, parts: &[IoSlice<'_>]) -> io::Result<usize> {
            let mut kernel = Kernel::lock();
            let taken = Vec::from_iter(parts.iter().flat_map(|part| &**part).take(kernel.room));
            kernel.room -= taken.len();
            kernel.output.extend(taken.iter().copied());
            Ok(taken.len())
        }
    }

    pub fn write_all_blocking(_: BorrowedFd<'_>, _: &[u8]) -> io::Result<()> {
        unreachable!("the socket is not foreign")
    }
}

pub mod descriptor {
    pub fn is_write_end_of_pipe(_: std::os::fd::BorrowedFd<'_>) -> bool {
        false
    }
}

pub mod socket {
    use std::os::fd::BorrowedFd;

    pub struct SavedOptions;

    impl SavedOptions {
        pub fn begin_backlog(_: BorrowedFd<'_>) -> Self {
            Self
        }

        pub fn restore(&self, _: BorrowedFd<'_>, _has_hole: bool) {}
    }

    pub fn reset_on_close(_: BorrowedFd<'_>) {}
}

pub mod unix {
    pub type Arrivals = Vec<std::os::fd::OwnedFd>;
}
