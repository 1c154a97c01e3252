//! Making the two ends of a connection.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use fastrand::Rng;
use uvtask::callback::{self, Socket};
use uvtask::io::ByteStream;
use uvtask::net::{TcpListener, TcpStream, UnixListener, UnixStream};

use crate::conversation::Interface;
use crate::timing::Patience;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Medium {
    Tcp,
    Unix,
    Pipe,
}

/// How an end likes to finish. The verdict is strictest on one whose peer stays to the end.
#[derive(Clone, Copy)]
pub(crate) enum Temper {
    Steady,
    Mixed,
    Abrupt,
}

pub(crate) enum Ending {
    Shutdown,
    Close,
    Drop,
    Reset,
}

impl Temper {
    pub(crate) fn ending(self, random: &mut Rng) -> Ending {
        match (self, random.u8(..3)) {
            (Self::Steady, _) => Ending::Shutdown,
            (Self::Mixed, _) if random.bool() => Ending::Shutdown,
            (_, 0) => Ending::Close,
            (_, 1) => Ending::Drop,
            (_, _) => Ending::Reset,
        }
    }
}

#[derive(Clone)]
pub(crate) struct End {
    pub(crate) stream: ByteStream,
    /// The same stream, if it can carry handles.
    pub(crate) unix: Option<UnixStream>,
    pub(crate) reads: bool,
    pub(crate) writes: bool,
    pub(crate) temper: Temper,
}

impl End {
    fn duplex(stream: impl Into<ByteStream>) -> Self {
        Self { stream: stream.into(), unix: None, reads: true, writes: true, temper: Temper::Mixed }
    }

    fn unix(stream: UnixStream) -> Self {
        Self { unix: Some(stream.clone()), ..Self::duplex(stream) }
    }
}

impl Medium {
    pub(crate) fn pick(random: &mut Rng) -> Self {
        [Self::Tcp, Self::Tcp, Self::Unix, Self::Pipe][random.usize(..4)]
    }

    pub(crate) fn open(self, random: &mut Rng, interface: Interface) -> [End; 2] {
        let shrinks = [(); 2].map(|()| self != Self::Pipe && random.u8(..4) > 0);
        let ends = match interface {
            _ if self == Self::Pipe => pipe(random),
            Interface::OwnFutures => uvtask::block_on(self.connect(random)),
            Interface::ForeignFutures => futures::executor::block_on(self.connect(random)),
            Interface::Callbacks => self.connect_by_callbacks(),
        };
        let ends = ends.unwrap();
        // Otherwise the kernel takes nearly every write at once.
        for (end, _) in ends.iter().zip(shrinks).filter(|(_, shrinks)| *shrinks) {
            let size = if self == Self::Tcp { 48 << 10 } else { 4 << 10 };
            end.stream.set_send_buffer_size(size).unwrap();
        }
        ends
    }

    /// Accepts are dropped and made again, which must not lose the connection.
    async fn connect(self, random: &mut Rng) -> io::Result<[End; 2]> {
        if self == Self::Tcp {
            let listener = TcpListener::bind("127.0.0.1:0").await?;
            let address = listener.local_addr()?;
            assert!(Patience::Polls(random.u8(..3)).attempt(listener.accept()).await.is_none());
            let client = TcpStream::connect(address);
            let (server, _) = Patience::persist(random, || listener.accept()).await?;
            let client = client.await?;
            // One that is abandoned, and never accepted, must leave nothing behind.
            Patience::Polls(random.u8(..3)).attempt(TcpStream::connect(address)).await;
            Ok([client, server].map(End::duplex))
        } else if random.bool() {
            Ok(<[_; 2]>::from(UnixStream::pair()?).map(End::unix))
        } else {
            let directory = tempfile::tempdir()?;
            let path = directory.path().join("socket");
            let listener = UnixListener::bind(&path).await?;
            let client = UnixStream::connect(&path);
            let (server, _) = Patience::persist(random, || listener.accept()).await?;
            Ok([client.await?, server].map(End::unix))
        }
    }

    fn connect_by_callbacks(self) -> io::Result<[End; 2]> {
        let ends = Rc::new(RefCell::new(Vec::new()));
        let keep = {
            let ends = Rc::clone(&ends);
            move |socket: Socket| ends.borrow_mut().push(End::duplex(socket.into_stream().unwrap()))
        };
        let connected = {
            let keep = keep.clone();
            move |socket: io::Result<Socket>| keep(socket.unwrap())
        };
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("socket");
        let server = match self {
            Self::Tcp => callback::listen("127.0.0.1:0", drop)?,
            _ => callback::listen_unix(&path, drop)?,
        };
        server.on_connection(move |server, socket| {
            keep(socket);
            server.close();
        });
        match self {
            Self::Tcp => callback::connect(server.local_addr()?, connected),
            _ => callback::connect_unix(&path, connected),
        };
        callback::run()?;
        Ok(ends.take().try_into().unwrap_or_else(|_| panic!("an end is missing")))
    }
}

fn pipe(random: &mut Rng) -> io::Result<[End; 2]> {
    let (reader, writer) = if random.bool() {
        uvtask::io::pipe()?
    } else {
        let (reader, writer) = io::pipe()?;
        (ByteStream::from_fd(reader)?, ByteStream::from_fd(writer)?)
    };
    Ok([End { writes: false, ..End::duplex(reader) }, End { reads: false, ..End::duplex(writer) }])
}
