//! A Unix connection.

use std::ops::Deref;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::SocketAddr;
use std::path::Path;
use std::{fmt, io};

use socket2::{Domain, SockRef, Socket, Type};

use crate::error::explained;
use crate::io::{ByteStream, Sharing, retry_while, unix_transport};
use crate::sys::unix::{peer_credentials, std_address};
use crate::task::Task;
use crate::{runtime, sys};

/// A Unix connection. It reads, writes and closes through the [`ByteStream`] that it dereferences
/// to, and can carry descriptors to another process.
///
/// It cannot be reset as TCP can, so once closed it waits for its peer without limit. If it is cut
/// short, by `close_reset` or by exit with bytes queued, its peer sees an ordinary end. On Linux,
/// a peer whose own bytes were left unread gets `ConnectionReset` instead.
///
/// The peer is trusted in one respect: it can pass a descriptor that is slow to close, and that
/// holds up the thread that closes it, which may be the one that drives the loop.
///
/// ```
/// # uvtask::block_on(async {
/// let (ours, theirs) = uvtask::net::UnixStream::pair()?;
/// ours.send_handle("a file\n", std::fs::File::open("/dev/null")?).await?;
/// assert_eq!(theirs.read_line(80).await?.as_deref(), Some("a file"));
/// let _file = theirs.recv_handle().await?.map(std::fs::File::from);
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct UnixStream(ByteStream);

/// Who is at the other end of a [`UnixStream`], as of when it connected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credentials {
    /// Its user.
    pub uid: u32,
    /// Its group.
    pub gid: u32,
    /// Its process, where the system says.
    pub pid: Option<u32>,
}

impl UnixStream {
    pub(super) fn new(socket: Socket, sharing: Sharing) -> io::Result<Self> {
        Ok(Self(ByteStream::new(unix_transport(socket.into())?, sharing)))
    }

    /// Starts connecting to `path`, or, if that starts with a NUL, to an abstract name. While the
    /// listener's backlog is full, it waits. Dropping the task abandons the connect.
    ///
    /// # Errors
    ///
    /// [`NotFound`](io::ErrorKind::NotFound) if there is no such file,
    /// [`ConnectionRefused`](io::ErrorKind::ConnectionRefused) if nobody listens, and
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if the path is too long. The message names the
    /// path.
    pub fn connect(path: impl AsRef<Path>) -> Task<io::Result<Self>> {
        let path = path.as_ref().to_owned();
        retry_while(libc::EAGAIN, move || {
            let connect = || {
                let (address, socket) = (super::address(&path)?, super::new_socket()?);
                sys::retry(|| socket.connect(&address))?;
                Self::new(socket, Sharing::Exclusive)
            };
            connect().map_err(|error| explained(error, format_args!("connect to {path:?}")))
        })
    }

    /// Two streams that are connected to each other.
    ///
    /// # Errors
    ///
    /// If descriptors have run out.
    pub fn pair() -> io::Result<(Self, Self)> {
        runtime::event_loop()?;
        let adopt = |socket| {
            sys::socket::adopt(&socket).and_then(|()| Self::new(socket, Sharing::Exclusive))
        };
        let (one, other) = Socket::pair(Domain::UNIX, Type::STREAM, None)?;
        Ok((adopt(one)?, adopt(other)?))
    }

    /// Takes over a connection made elsewhere, and makes it non-blocking. Since a duplicate may
    /// still be in use, closing does not half-close it.
    ///
    /// # Errors
    ///
    /// If it is not a Unix stream socket, or is a listener.
    pub fn from_std(stream: std::os::unix::net::UnixStream) -> io::Result<Self> {
        Self::new(super::adopt(stream.into(), false)?, Sharing::Shared)
    }

    /// Writes `data`, and with it a duplicate of `handle`: a socket, a pipe, a file or any
    /// descriptor.
    ///
    /// One of this crate's streams is [shared](ByteStream::share) from then on, so dropping it
    /// leaves the connection to the receiver.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if `data` is empty. Otherwise as
    /// [`write_all`](ByteStream::write_all).
    ///
    /// # Cancel safety
    ///
    /// As for [`write_all`](ByteStream::write_all).
    pub async fn send_handle(
        &self,
        data: &(impl AsRef<[u8]> + ?Sized),
        handle: impl AsFd,
    ) -> io::Result<()> {
        self.0.send_descriptor(data.as_ref(), handle.as_fd()).await
    }

    /// Waits for the next handle. `None` means that the stream has ended without one.
    ///
    /// Handles come in order, and each has come by the time that the first of its bytes can be
    /// read. The bytes are left to the reading methods. Turn a handle into a socket with
    /// `from_std(handle.into())`, or into any stream with [`ByteStream::from_fd`].
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) if 1 MiB is unread and no handle has come. All
    /// reading fails once a handle is lost: with `EMFILE` if descriptors had run out, and with
    /// `ETOOMANYREFS` if over 256 were left waiting. Otherwise as [`recv`](ByteStream::recv).
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no handle and no bytes.
    pub async fn recv_handle(&self) -> io::Result<Option<OwnedFd>> {
        self.0.recv_descriptor().await
    }

    /// The address of this end.
    ///
    /// # Errors
    ///
    /// If the stream is closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        std_address(&SockRef::from(&self.open_fd()?).local_addr()?)
    }

    /// The address of the other end. A client's usually has no name.
    ///
    /// # Errors
    ///
    /// If the stream is closed.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        std_address(&SockRef::from(&self.open_fd()?).peer_addr()?)
    }

    /// Who is at the other end.
    ///
    /// # Errors
    ///
    /// If the stream is closed.
    pub fn peer_cred(&self) -> io::Result<Credentials> {
        peer_credentials(self.open_fd()?).map(|(uid, gid, pid)| Credentials { uid, gid, pid })
    }
}

impl Deref for UnixStream {
    type Target = ByteStream;

    fn deref(&self) -> &ByteStream {
        &self.0
    }
}

impl From<UnixStream> for ByteStream {
    fn from(stream: UnixStream) -> Self {
        stream.0
    }
}

impl AsFd for UnixStream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsRawFd for UnixStream {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

impl fmt::Debug for UnixStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UnixStream")
            .field("local", &self.local_addr().ok())
            .field("peer", &self.peer_addr().ok())
            .field("fd", &self.number())
            .finish()
    }
}
