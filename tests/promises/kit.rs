//! Streams of every kind, and probes that several promises share.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, OwnedFd};
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::{io, mem};

use uvtask::io::ByteStream;
use uvtask::net::{TcpListener, TcpStream, UdpSocket, UnixStream};
use uvtask::{Task, block_on, spawn};

pub(crate) const ANY_PORT: &str = "127.0.0.1:0";

/// More than the kernel holds for any [`Link`].
pub(crate) const PLENTY: usize = 1 << 20;

/// What a stream runs over. A foreign one came through `from_fd`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    Tcp,
    Unix,
    ForeignSocket,
    ForeignPipe,
}

pub(crate) const LINKS: [Link; 4] = [Link::Tcp, Link::Unix, Link::ForeignSocket, Link::ForeignPipe];

impl Link {
    /// A stream to read, and its blocking far end.
    pub(crate) fn incoming(self) -> (ByteStream, File) {
        self.open(|(reader, writer)| (reader.into(), writer.into()))
    }

    /// A stream to write, and its blocking far end.
    pub(crate) fn outgoing(self) -> (ByteStream, File) {
        self.open(|(reader, writer)| (writer.into(), reader.into()))
    }

    fn open(
        self,
        order: fn((io::PipeReader, io::PipeWriter)) -> (OwnedFd, OwnedFd),
    ) -> (ByteStream, File) {
        let unix = || std::os::unix::net::UnixStream::pair().unwrap();
        let (stream, peer): (ByteStream, OwnedFd) = match self {
            Self::Tcp => {
                let (stream, peer) = connection();
                ((*stream).clone(), peer.into())
            }
            Self::Unix => {
                let (ours, peer) = unix();
                ((*UnixStream::from_std(ours).unwrap()).clone(), peer.into())
            }
            Self::ForeignSocket => {
                let (ours, peer) = unix();
                (ByteStream::from_fd(ours).unwrap(), peer.into())
            }
            Self::ForeignPipe => {
                let (ours, peer) = order(io::pipe().unwrap());
                (ByteStream::from_fd(ours).unwrap(), peer)
            }
        };
        (stream, peer.into())
    }
}

/// A stream and its blocking peer, with small kernel buffers on the way to the peer.
pub(crate) fn connection() -> (TcpStream, std::net::TcpStream) {
    let listener = std::net::TcpListener::bind(ANY_PORT).unwrap();
    socket2::SockRef::from(&listener).set_recv_buffer_size(64 << 10).unwrap();
    let stream = TcpStream::connect(listener.local_addr().unwrap()).wait().unwrap();
    stream.set_send_buffer_size(64 << 10).unwrap();
    let peer = listener.accept().unwrap().0;
    peer.set_nodelay(true).unwrap();
    (stream, peer)
}

pub(crate) fn listener() -> TcpListener {
    TcpListener::bind(ANY_PORT).wait().unwrap()
}

/// A socket that hears what it sends.
pub(crate) fn looped_udp() -> UdpSocket {
    let socket = UdpSocket::bind(ANY_PORT).wait().unwrap();
    socket.connect(socket.local_addr().unwrap()).wait().unwrap();
    socket
}

pub(crate) fn is_raw(terminal: &File) -> bool {
    // SAFETY: all zeroes is a valid `termios`, and the pointer is to a local.
    unsafe {
        let mut modes: libc::termios = mem::zeroed();
        assert_eq!(libc::tcgetattr(terminal.as_raw_fd(), &mut modes), 0);
        modes.c_lflag & libc::ICANON == 0
    }
}

pub(crate) fn read_all(mut peer: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    peer.read_to_end(&mut bytes).unwrap();
    bytes
}

pub(crate) fn raise(signal: libc::c_int) {
    // SAFETY: it has no preconditions.
    assert_eq!(unsafe { libc::raise(signal) }, 0);
}

/// Polls `future` until it has to wait, and gives a channel that hears when it is woken.
#[track_caller]
pub(crate) fn begun<F: Future>(future: F) -> (Pin<Box<F>>, mpsc::Receiver<()>) {
    struct Bell(mpsc::Sender<()>);

    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            _ = self.0.send(());
        }
    }

    let ((bell, rings), mut future) = (mpsc::channel(), Box::pin(future));
    let waker = Waker::from(Arc::new(Bell(bell)));
    // Inside `block_on` it has a full budget, so `Pending` is not a yield.
    let poll = block_on(async { future.as_mut().poll(&mut Context::from_waker(&waker)) });
    assert!(poll.is_pending(), "it did not wait");
    (future, rings)
}

/// Spawns `future`, and returns once it is waiting.
pub(crate) fn parked<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> Task<T> {
    let (report, polls) = mpsc::channel();
    let mut future = Box::pin(future);
    let task = spawn(std::future::poll_fn(move |cx| {
        let poll = future.as_mut().poll(cx);
        _ = report.send(poll.is_pending());
        poll
    }));
    assert!(polls.recv().unwrap(), "it did not wait");
    task
}

/// Gives the text of each failure that the error hook hears.
pub(crate) fn listen_to_hook() -> mpsc::Receiver<String> {
    let (sender, heard) = mpsc::channel();
    uvtask::set_error_hook(move |failure| _ = sender.send(failure.to_string()));
    heard
}

pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
