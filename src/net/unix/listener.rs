//! A Unix server socket.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::{fmt, fs, io};

use futures_core::Stream;
use socket2::{SockAddr, SockRef, Socket};

use super::UnixStream;
use crate::error::explained;
use crate::fork;
use crate::io::Sharing;
use crate::lock::lock;
use crate::net::acceptor::Acceptor;
use crate::net::{Incoming, incoming};
use crate::next::Next;
use crate::sys::unix::std_address;
use crate::task::Task;

/// A Unix socket that accepts connections, as a [`TcpListener`](crate::net::TcpListener) does.
///
/// Closing it, or dropping the last clone, removes the file that [`bind`](Self::bind) made, unless
/// its descriptor has been asked for and so may live on elsewhere.
#[derive(Clone)]
pub struct UnixListener(Arc<Shared>, Next<Option<io::Result<UnixStream>>>);

struct Shared {
    acceptor: Acceptor,
    file: Mutex<Option<SocketFile>>,
}

#[derive(PartialEq, Eq)]
struct SocketFile {
    path: PathBuf,
    /// Its device and inode, which tell it from a successor's.
    identity: (u64, u64),
}

impl SocketFile {
    fn at(path: &Path) -> Option<Self> {
        let metadata = fs::symlink_metadata(path).ok()?;
        Some(Self {
            path: std::path::absolute(path).ok()?,
            identity: (metadata.dev(), metadata.ino()),
        })
    }
}

impl UnixListener {
    fn new(socket: Socket, is_exposed: bool, file: Option<SocketFile>) -> io::Result<Self> {
        let acceptor = Acceptor::new(socket, "unix listener", is_exposed)?;
        Ok(Self(Arc::new(Shared { acceptor, file: Mutex::new(file) }), Next::new()))
    }

    /// Starts listening at `path`. On Linux, one that starts with a NUL is an abstract name, which
    /// has no file. Who may connect depends on the file's permissions, and so on the umask.
    ///
    /// # Errors
    ///
    /// [`AddrInUse`](io::ErrorKind::AddrInUse) if there is a file already, even one that a crash
    /// left. [`InvalidInput`](io::ErrorKind::InvalidInput) if the path is longer than 107 bytes
    /// (103 on macOS). The message names the path.
    pub fn bind(path: impl AsRef<Path>) -> Task<io::Result<Self>> {
        let path = path.as_ref();
        let bind = || {
            let (address, socket) = (super::address(path)?, super::new_socket()?);
            socket.bind(&address)?;
            socket.listen(i32::MAX)?;
            Self::new(socket, false, address.as_pathname().and_then(SocketFile::at))
        };
        Task::done_at_once(
            bind().map_err(|error| explained(error, format_args!("listen at {path:?}"))),
        )
    }

    /// Takes over a listener made elsewhere, and makes it non-blocking. Its file is never removed.
    ///
    /// # Errors
    ///
    /// If it is not a listening Unix socket.
    pub fn from_std(listener: std::os::unix::net::UnixListener) -> io::Result<Self> {
        Self::new(super::adopt(listener.into(), true)?, true, None)
    }

    /// Waits for a connection, as [`TcpListener::accept`](crate::net::TcpListener::accept) does.
    ///
    /// # Errors
    ///
    /// If the listener is closed.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future loses no connection.
    pub async fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        into_stream(self.0.acceptor.accept().await?)
    }

    /// Gives a connection if one is waiting.
    ///
    /// # Errors
    ///
    /// If the listener is closed, or descriptors have run out.
    pub fn try_accept(&self) -> io::Result<Option<(UnixStream, SocketAddr)>> {
        self.0.acceptor.try_accept()?.map(into_stream).transpose()
    }

    /// The connections as a stream, which holds a clone of the listener. It ends when the listener
    /// is closed, and after an error.
    pub fn incoming(&self) -> Incoming<UnixStream> {
        Incoming::new(self.clone())
    }

    /// The address that it listens on.
    ///
    /// # Errors
    ///
    /// If the listener is closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        std_address(&SockRef::from(&self.0.acceptor.gate.open_fd()?).local_addr()?)
    }

    /// Stops listening, for all clones. Waiting and later accepts fail. Connections that were
    /// accepted live on.
    pub fn close(&self) {
        self.0.remove_file();
        self.0.acceptor.gate.close();
    }
}

impl Shared {
    /// Call it while the socket is open, which keeps its inode from going to another file.
    fn remove_file(&self) {
        if !fork::is_child()
            && !self.acceptor.is_exposed()
            && let Some(file) = lock(&self.file).take()
            && SocketFile::at(&file.path).as_ref() == Some(&file)
        {
            // If this fails, the next `bind` says why.
            let _ = fs::remove_file(file.path);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.remove_file();
    }
}

fn into_stream((socket, peer): (Socket, SockAddr)) -> io::Result<(UnixStream, SocketAddr)> {
    Ok((UnixStream::new(socket, Sharing::Exclusive)?, std_address(&peer)?))
}

/// Its connections, until it is closed. Unlike [`incoming`](Self::incoming), it goes on after an
/// error.
impl Stream for UnixListener {
    type Item = io::Result<UnixStream>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let accept = |this: Self| async move { incoming::item(this.accept().await) };
        Next::poll(self, cx, |this| &mut this.1, accept)
    }
}

/// The number stays valid until the last clone is dropped, but after [`UnixListener::close`] it
/// stands for `/dev/null`.
impl AsFd for UnixListener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.acceptor.expose()
    }
}

impl AsRawFd for UnixListener {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl fmt::Debug for UnixListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UnixListener").field("local", &self.local_addr().ok()).finish()
    }
}
