//! Connections in known states, data to send over them, and checks of what came out.

use std::fmt::Debug;
use std::future::poll_fn;
use std::io::{self, ErrorKind, Read};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::AsFd;
use std::pin::pin;
use std::sync::{LazyLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures_lite::future::poll_once;
use socket2::{Domain, SockRef, Socket, Type};
use uvtask::net::{TcpListener, TcpSocket, TcpStream};
use uvtask::{Task, block_on, error_name, spawn};

use crate::support::{eventually, open_descriptors};

/// The far end of a connection. It is a blocking socket that owes nothing to the crate.
pub(crate) type Peer = std::net::TcpStream;

pub(crate) const ANY_PORT: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);
pub(crate) const MIB: usize = 1 << 20;

/// Several times what the kernel holds for a connection made by [`with_peer`].
pub(crate) const PLENTY: usize = 2 * MIB;

const KERNEL_BUFFER: usize = 64 << 10;

pub(crate) fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind(ANY_PORT).wait().unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

pub(crate) fn std_listen() -> (std::net::TcpListener, SocketAddr) {
    let listener = std::net::TcpListener::bind(ANY_PORT).unwrap();
    SockRef::from(&listener).set_recv_buffer_size(KERNEL_BUFFER).unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// A socket that holds `address` and refuses whoever connects to it.
pub(crate) fn refusing(address: impl Into<SocketAddr>) -> (Socket, SocketAddr) {
    let address = address.into();
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None).unwrap();
    socket.bind(&address.into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    (socket, address)
}

/// An address that never answers while the sockets live: a listener whose backlog is full.
pub(crate) fn silent() -> ((Socket, [Peer; 2]), SocketAddr) {
    let (socket, address) = refusing(ANY_PORT);
    socket.listen(1).unwrap();
    ((socket, [(); 2].map(|()| Peer::connect(address).unwrap())), address)
}

/// A connected stream and an accepted one.
pub(crate) fn pair() -> (TcpStream, TcpStream) {
    let (listener, address) = listen();
    let client = TcpStream::connect(address).wait().unwrap();
    (client, block_on(listener.accept()).unwrap().0)
}

pub(crate) fn std_pair() -> (Peer, Peer) {
    let (listener, address) = std_listen();
    let client = Peer::connect(address).unwrap();
    SockRef::from(&client).set_send_buffer_size(KERNEL_BUFFER).unwrap();
    (client, listener.accept().unwrap().0)
}

pub(crate) fn connect_with_small_buffer(address: SocketAddr) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_send_buffer_size(KERNEL_BUFFER).unwrap();
    socket.connect(address).wait().unwrap()
}

/// A stream and its peer, with small kernel buffers on the way to the peer.
pub(crate) fn with_peer() -> (TcpStream, Peer) {
    let (listener, address) = std_listen();
    let stream = connect_with_small_buffer(address);
    let peer = listener.accept().unwrap().0;
    peer.set_nodelay(true).unwrap();
    (stream, peer)
}

/// Like [`with_peer`], with a send of `pattern(PLENTY)` that lasts until the peer reads.
pub(crate) fn congested() -> (TcpStream, Peer, Task<io::Result<()>>) {
    let (stream, peer) = with_peer();
    let send = stream.send(pattern(PLENTY));
    assert!(!send.is_finished());
    (stream, peer, send)
}

/// Random bytes with a prime period, so that any loss, repeat or swap shows.
pub(crate) fn pattern(length: usize) -> Vec<u8> {
    static PERIOD: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut period = vec![0; 65521];
        fastrand::Rng::with_seed(1).fill(&mut period);
        period
    });
    let mut bytes = PERIOD.repeat(length.div_ceil(PERIOD.len()));
    bytes.truncate(length);
    bytes
}

/// Everything that one end of a connection received, and how that ended.
pub(crate) struct Transcript {
    pub(crate) bytes: Vec<u8>,
    pub(crate) end: Result<(), ErrorKind>,
}

impl Transcript {
    pub(crate) fn of_peer(mut peer: &Peer) -> Self {
        let mut bytes = Vec::new();
        let end = peer.read_to_end(&mut bytes).map(drop).map_err(|error| error.kind());
        Self { bytes, end }
    }

    pub(crate) fn in_background(peer: Peer) -> JoinHandle<Self> {
        thread::spawn(move || Self::of_peer(&peer))
    }

    pub(crate) async fn of(stream: &TcpStream) -> Self {
        let mut bytes = Vec::new();
        loop {
            match stream.recv().await {
                Ok(Some(more)) => bytes.extend_from_slice(&more),
                end => return Self { bytes, end: end.map(drop).map_err(|error| error.kind()) },
            }
        }
    }

    /// All of `sent`, and then a clean end.
    #[track_caller]
    pub(crate) fn assert_whole(&self, sent: &[u8]) {
        assert_eq!((self.bytes.len(), self.end), (sent.len(), Ok(())));
        assert!(self.bytes == sent, "the bytes differ");
    }

    /// The start of `sent`, and then a reset.
    #[track_caller]
    pub(crate) fn assert_cut_off(&self, sent: &[u8]) {
        assert_eq!(self.end, Err(ErrorKind::ConnectionReset), "after {} bytes", self.bytes.len());
        assert!(sent.starts_with(&self.bytes), "the bytes differ");
    }

    /// All of `sent`, and then a reset.
    #[track_caller]
    pub(crate) fn assert_whole_then_reset(&self, sent: &[u8]) {
        self.assert_cut_off(sent);
        assert_eq!(self.bytes.len(), sent.len());
    }
}

#[track_caller]
pub(crate) fn assert_peer_reads(mut peer: &Peer, expected: &[u8]) {
    let mut bytes = vec![0; expected.len()];
    peer.read_exact(&mut bytes).unwrap();
    assert!(bytes == expected, "the bytes differ");
}

pub(crate) fn reset(peer: Peer) {
    SockRef::from(&peer).set_linger(Some(Duration::ZERO)).unwrap();
}

/// Waits for the kernel to see the connection end, and leaves its error to be found.
pub(crate) fn until_disconnected(socket: &impl AsFd) {
    eventually("the connection ends", || SockRef::from(socket).peer_addr().is_err());
}

/// Polls `future` once, finds that it has to wait, and drops it.
pub(crate) async fn assert_waits(future: impl Future) {
    assert!(poll_once(future).await.is_none(), "it did not wait");
}

/// Spawns `future`, and returns once it is waiting.
pub(crate) fn parked<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> Task<T> {
    let (report, polls) = mpsc::channel();
    let task = spawn(async move {
        let mut future = pin!(future);
        poll_fn(|cx| {
            let poll = future.as_mut().poll(cx);
            let _ = report.send(poll.is_pending());
            poll
        })
        .await
    });
    assert!(polls.recv().unwrap(), "it did not wait");
    task
}

pub(crate) fn parked_reader(stream: &TcpStream) -> Task<Transcript> {
    let stream = stream.clone();
    parked(async move { Transcript::of(&stream).await })
}

/// The echo server of the crate's first example.
pub(crate) async fn serve_echo(listener: TcpListener) -> io::Result<()> {
    loop {
        spawn(echo(listener.accept().await?.0)).detach();
    }
}

pub(crate) async fn echo(stream: TcpStream) -> io::Result<()> {
    while let Some(bytes) = stream.recv().await? {
        stream.send(bytes).await?;
    }
    Ok(())
}

/// Sends `length` bytes to an echoing peer, and checks what comes back.
pub(crate) async fn round_trip(stream: &TcpStream, length: usize) {
    let (sent, mut back) = (pattern(length), vec![0; length]);
    let send = stream.send(&sent);
    stream.read_exact(&mut back).await.unwrap();
    send.await.unwrap();
    assert!(back == sent, "the bytes differ");
}

/// Shows that the runtime still serves new connections.
pub(crate) async fn use_the_network(length: usize) {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let connecting = TcpStream::connect(listener.local_addr().unwrap());
    let server = spawn(echo(listener.accept().await.unwrap().0));
    let client = connecting.await.unwrap();
    round_trip(&client, length).await;
    client.shutdown().await.unwrap();
    server.await.unwrap();
}

/// Has the loop open the descriptors that it keeps, which come with its first timer and stream.
/// Gives that stream, since closing it would change the count at some later moment.
pub(crate) fn warm_up() -> (TcpStream, Peer) {
    block_on(uvtask::time::sleep(Duration::from_millis(5)));
    with_peer()
}

/// Runs `body`, and waits for the descriptors that it opened to be closed. Needs its own process.
pub(crate) fn assert_no_leak(body: impl FnOnce()) {
    let _first = warm_up();
    let before = open_descriptors();
    body();
    eventually("the descriptors are closed", || open_descriptors() == before);
}

/// A length byte, and then that many bytes.
pub(crate) fn parse_frame(bytes: &[u8]) -> io::Result<Option<(Vec<u8>, usize)>> {
    let end = 1 + usize::from(bytes[0]);
    Ok(bytes.get(1..end).map(|body| (body.to_vec(), end)))
}

#[track_caller]
pub(crate) fn assert_error<T: Debug>(result: io::Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{words:?} is not in: {error}");
}

#[track_caller]
pub(crate) fn assert_closed<T: Debug>(result: io::Result<T>) {
    assert_error(result, ErrorKind::NotConnected, "is closed");
}

#[track_caller]
pub(crate) fn assert_named<T: Debug>(result: io::Result<T>, name: &str) {
    let error = result.unwrap_err();
    assert_eq!(error_name(&error), name, "{error}");
}

/// The kernel gives one of two errors for a connection that its peer has reset.
#[track_caller]
pub(crate) fn assert_broken<T: Debug>(result: io::Result<T>) {
    let error = result.unwrap_err();
    assert!(matches!(error.raw_os_error(), Some(libc::ECONNRESET | libc::EPIPE)), "{error}");
}
