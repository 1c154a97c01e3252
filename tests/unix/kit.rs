//! Every medium of a byte stream, and what the tests ask the kernel about descriptors.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::PathBuf;

use tempfile::TempDir;
use uvtask::io::{ByteStream, fifo_reader, fifo_writer};
use uvtask::net::UnixStream;
use uvtask::time::sleep;

use crate::fixtures::{MIB, with_peer};
use crate::support::ms;
use crate::support::os::{pty, set_disposition};

pub(crate) type StdStream = std::os::unix::net::UnixStream;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Medium {
    Tcp,
    Unix,
    Pipe,
    Fifo,
    BlockingPipe,
    BlockingSocket,
    Pty,
}

impl Medium {
    /// The reading end and the writing end.
    pub(crate) fn open(self) -> (ByteStream, ByteStream) {
        match self {
            Self::Tcp => {
                let (writer, peer) = with_peer();
                (uvtask::net::TcpStream::from_std(peer).unwrap().into(), writer.into())
            }
            Self::Unix => UnixStream::pair().map(|(a, b)| (a.into(), b.into())).unwrap(),
            Self::Pipe => uvtask::io::pipe().unwrap(),
            Self::Fifo => {
                let (_folder, path) = fifo();
                (fifo_reader(&path).wait().unwrap(), fifo_writer(&path).wait().unwrap())
            }
            _ => {
                let (reader, writer) = self.descriptors();
                (ByteStream::from_fd(reader).unwrap(), ByteStream::from_fd(writer).unwrap())
            }
        }
    }

    /// The two ends of a blocking medium, before they are streams.
    pub(crate) fn descriptors(self) -> (OwnedFd, OwnedFd) {
        match self {
            Self::BlockingPipe => io::pipe().map(|(a, b)| (a.into(), b.into())).unwrap(),
            Self::BlockingSocket => StdStream::pair().map(|(a, b)| (a.into(), b.into())).unwrap(),
            Self::Pty => raw_pty(),
            _ => unreachable!("{self:?} is made by the crate"),
        }
    }

    /// All that comes until the end, which a terminal's master reports as `EIO`.
    pub(crate) async fn read_to_end(self, reader: &ByteStream) -> Vec<u8> {
        let mut bytes = Vec::new();
        loop {
            match reader.recv().await {
                Ok(Some(more)) => bytes.extend_from_slice(&more),
                Err(error) if self == Self::Pty && error.raw_os_error() == Some(libc::EIO) => break,
                end => break assert_eq!(end.unwrap(), None),
            }
        }
        bytes
    }
}

/// The master and the slave.
fn raw_pty() -> (OwnedFd, OwnedFd) {
    let (master, slave) = pty();
    // SAFETY: the slave is open, and all zeroes is a `termios`.
    unsafe {
        let mut modes = std::mem::zeroed();
        assert_eq!(libc::tcgetattr(slave.as_raw_fd(), &raw mut modes), 0);
        libc::cfmakeraw(&raw mut modes);
        assert_eq!(libc::tcsetattr(slave.as_raw_fd(), libc::TCSANOW, &raw const modes), 0);
    }
    (master.into(), slave.into())
}

/// A path with no file yet, in a directory of its own.
pub(crate) fn place() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("place");
    (folder, path)
}

pub(crate) fn fifo() -> (TempDir, PathBuf) {
    let (folder, path) = place();
    let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes()).unwrap();
    // SAFETY: the name ends with a NUL.
    assert_eq!(unsafe { libc::mkfifo(name.as_ptr(), 0o600) }, 0);
    (folder, path)
}

/// A nameless file, positioned at its start.
pub(crate) fn file_with(contents: impl AsRef<[u8]>) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    io::Seek::rewind(&mut file).unwrap();
    file
}

/// Reads `expected`, with pauses that let the writer fill the kernel's buffer again and again.
pub(crate) async fn assert_reads_slowly(reader: &ByteStream, expected: &[u8]) {
    for piece in expected.chunks(MIB / 2) {
        sleep(ms(2)).await;
        let mut bytes = vec![0; piece.len()];
        reader.read_exact(&mut bytes).await.unwrap();
        assert!(bytes == piece, "the bytes differ");
    }
}

/// The answer to `F_GETFL` or `F_GETFD`.
pub(crate) fn flags(fd: impl AsFd, query: libc::c_int) -> libc::c_int {
    // SAFETY: these only read flags.
    let flags = unsafe { libc::fcntl(fd.as_fd().as_raw_fd(), query) };
    assert!(flags >= 0);
    flags
}

/// Lets `SIGPIPE` kill the process, which must be the test's own.
pub(crate) fn default_sigpipe() {
    set_disposition(libc::SIGPIPE, libc::SIG_DFL);
}

/// Makes a test of each function for each medium.
macro_rules! for_media {
    ($tests:tt on $($module:ident: $medium:ident),+ $(,)?) => {
        $(mod $module { crate::kit::for_media!(@each $medium $tests); })+
    };
    (@each $medium:ident [$($test:ident),+ $(,)?]) => {
        $(#[test] fn $test() { super::$test(crate::kit::Medium::$medium) })+
    };
}
pub(crate) use for_media;
