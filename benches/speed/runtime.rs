//! What the async runtimes have in common, so that they all run the same code.

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;
use std::{io, thread};

use crate::case::Work;
use crate::contenders::not_a_contender;
use crate::ecosystem::{Ecosystem, serve_page};
use crate::load::{Exchange, Load};
use crate::os;
use crate::primitives::{Primitives, Toolkit};
use crate::sample::Sample;
use crate::scratch::Scratch;
use crate::service::{self, FrameBuffers, Service};
use crate::system::{System, UnixAcceptor};
use crate::window::Timing;
use crate::workload::{Workload, files};

/// A peer keeps one buffer for each echo connection, and its memory figure shows it.
const LEAST_ECHO_BUFFER_LEN: usize = 1024;
const GREATEST_ECHO_BUFFER_LEN: usize = 256 * 1024;
/// What a busy neighbour computes between yields.
const NEIGHBOUR_SLICE: Duration = Duration::from_millis(1);

/// A handle to a running executor with its timers, sockets and signals.
pub(crate) trait Runtime: Primitives + System + Copy + Send + Sync + 'static {
    type Listener: Listener;
    type Datagrams: Datagrams;
    type UserSignal: UserSignal;

    fn block_on<T>(self, future: impl Future<Output = T>) -> T;

    /// Starts the task at once. The result only joins it.
    fn spawn<T: Send + 'static>(
        self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = T> + Send + 'static;

    /// Starts a task whose error, such as a reset, is of no interest.
    fn detach(self, future: impl Future<Output = io::Result<()>> + Send + 'static);

    fn sleep(self, duration: Duration) -> impl Future + Send + 'static;

    /// `None` if the time runs out.
    fn timeout<T>(
        self,
        limit: Duration,
        future: impl Future<Output = T> + Send,
    ) -> impl Future<Output = Option<T>> + Send;

    /// Starts the work at once. The result only joins it.
    fn spawn_blocking<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = T> + Send + 'static;

    /// The connection has `nodelay` on, and closes with a reset.
    fn connect(address: SocketAddr) -> impl Future<Output = io::Result<impl Connection>> + Send;

    fn look_up(host: &str, port: u16) -> impl Future<Output = io::Result<Vec<SocketAddr>>> + Send;

    /// Runs a future on the executor, which `block_on` alone need not do.
    fn in_task<T: Send + 'static>(self, future: impl Future<Output = T> + Send + 'static) -> T {
        self.block_on(async { self.spawn(future).await })
    }
}

/// A TCP listener on a free loopback port.
pub(crate) trait Listener: Sized + Send + Sync + 'static {
    type Connection: Connection;

    fn open() -> impl Future<Output = io::Result<Self>> + Send;
    fn address(&self) -> io::Result<SocketAddr>;
    fn next(&self) -> impl Future<Output = io::Result<Self::Connection>> + Send;
}

/// A stream socket. A runtime overrides a service for which it has calls of its own.
pub(crate) trait Connection: Sized + Send + 'static {
    fn read_some(&mut self, buffer: &mut [u8]) -> impl Future<Output = io::Result<usize>> + Send;
    fn write_whole(&mut self, bytes: &[u8]) -> impl Future<Output = io::Result<()>> + Send;

    fn echo(mut self, message_len: usize) -> impl Future<Output = io::Result<()>> + Send + 'static {
        async move {
            // A read that filled the buffer would cost tokio another, to find that nothing is left.
            let len = (2 * message_len).clamp(LEAST_ECHO_BUFFER_LEN, GREATEST_ECHO_BUFFER_LEN);
            let mut buffer = vec![0; len];
            while let received @ 1.. = self.read_some(&mut buffer).await? {
                self.write_whole(&buffer[..received]).await?;
            }
            Ok(())
        }
    }

    /// Each runtime has its own buffered reader and writer.
    fn answer_lines(self) -> impl Future<Output = io::Result<()>> + Send + 'static {
        async { Err(not_a_contender()) }
    }

    fn answer_frames(mut self) -> impl Future<Output = io::Result<()>> + Send + 'static {
        async move {
            let mut buffers = FrameBuffers::new();
            while let received @ 1.. = self.read_some(buffers.space()).await? {
                self.write_whole(buffers.answer(received)?).await?;
            }
            Ok(())
        }
    }
}

/// A UDP socket.
pub(crate) trait Datagrams: Sized + Send + Sync + 'static {
    /// Takes over a non-blocking socket.
    fn adopt(socket: UdpSocket) -> io::Result<Self>;
    fn send_one(&self, data: &[u8]) -> impl Future<Output = io::Result<usize>> + Send;
    fn send_one_to(
        &self,
        data: &[u8],
        peer: SocketAddr,
    ) -> impl Future<Output = io::Result<usize>> + Send;
    fn receive(
        &self,
        buffer: &mut [u8],
    ) -> impl Future<Output = io::Result<(usize, SocketAddr)>> + Send;

    fn send_each(
        &self,
        datagrams: &[impl AsRef<[u8]> + Sync],
    ) -> impl Future<Output = io::Result<()>> + Send {
        async move {
            for datagram in datagrams {
                self.send_one(datagram.as_ref()).await?;
            }
            Ok(())
        }
    }

    /// A runtime overrides this if it has a call for batches.
    fn send_all(
        &self,
        datagrams: &[impl AsRef<[u8]> + Sync],
    ) -> impl Future<Output = io::Result<()>> + Send {
        self.send_each(datagrams)
    }
}

/// A watcher of `SIGUSR1`.
pub(crate) trait UserSignal: Sized + Send + 'static {
    fn watch() -> io::Result<Self>;
    fn arrival(&mut self) -> impl Future<Output = io::Result<()>> + Send;
}

/// Does a case's work. A server returns only if it fails.
pub(crate) fn run<R: Runtime>(runtime: R, work: Work, timing: Timing) -> io::Result<Sample> {
    match work {
        Work::Served(Load::UnixEcho { .. }) => runtime.in_task(serve_unix_echo(runtime)),
        Work::Served(load) => serve::<R::Listener>(runtime, load),
        Work::InProcess(workload) => workload.run(runtime, timing),
    }
}

/// Like [`run`], and also does the work that needs a [`Toolkit`] or an [`Ecosystem`].
pub(crate) fn run_with_toolkit(
    runtime: impl Ecosystem + Toolkit,
    work: Work,
    timing: Timing,
) -> io::Result<Sample> {
    match work {
        Work::InProcess(Workload::Coordination(workload)) => Ok(workload.run(runtime, timing)),
        Work::InProcess(Workload::CopyFile) => files::copy(runtime, timing),
        Work::InProcess(Workload::Fetch(fetch)) => fetch.run(runtime, timing),
        Work::Served(Load::RoundTrips { exchange: Exchange::Hello, .. }) => {
            runtime.in_task(serve_page(runtime, service::HELLO))
        }
        Work::Served(Load::Pages { len }) => {
            runtime.in_task(serve_page(runtime, service::pattern(len).leak()))
        }
        _ => run(runtime, work, timing),
    }
}

/// Serves a load over TCP. The listener need not be the runtime's own.
pub(crate) fn serve<L: Listener>(runtime: impl Runtime, load: Load) -> io::Result<Sample> {
    let service = load.service()?;
    runtime.in_task(async move {
        if let Load::OpenLoop { has_busy_neighbour: true, .. } = load {
            start_busy_neighbour(runtime)?;
        }
        let listener = L::open().await?;
        service::announce(listener.address()?.port());
        accept(runtime, listener, service).await
    })
}

fn start_busy_neighbour<R: Runtime>(runtime: R) -> io::Result<()> {
    for _ in 0..thread::available_parallelism()?.get() {
        runtime.detach(async {
            loop {
                os::compute_for(NEIGHBOUR_SLICE);
                R::yield_now().await;
            }
        });
    }
    Ok(())
}

/// Returns only if it fails.
pub(crate) async fn accept<T>(
    runtime: impl Runtime,
    listener: impl Listener,
    service: Service,
) -> io::Result<T> {
    loop {
        let connection = listener.next().await?;
        // Choosing outside the task keeps each task as small as its own service.
        match service {
            Service::Echo { message_len } => runtime.detach(connection.echo(message_len)),
            Service::Lines => runtime.detach(connection.answer_lines()),
            Service::Frames => runtime.detach(connection.answer_frames()),
            Service::Source { chunk } => runtime.detach(source(connection, chunk)),
            Service::Sink { chunk } => runtime.detach(sink(connection, chunk)),
        }
    }
}

async fn serve_unix_echo<R: Runtime>(runtime: R) -> io::Result<Sample> {
    let scratch = Scratch::for_socket()?;
    let listener = R::UnixAcceptor::open(&scratch.path).await?;
    service::announce(scratch.path.display());
    loop {
        runtime.detach(listener.next().await?.echo(service::REQUEST_LEN));
    }
}

async fn source(mut connection: impl Connection, chunk: usize) -> io::Result<()> {
    let pattern = service::pattern(chunk);
    loop {
        connection.write_whole(&pattern).await?;
    }
}

async fn sink(mut connection: impl Connection, chunk: usize) -> io::Result<()> {
    let mut buffer = vec![0; chunk];
    let mut total = 0_u64;
    while let received @ 1.. = connection.read_some(&mut buffer).await? {
        total += received as u64;
    }
    connection.write_whole(&total.to_be_bytes()).await
}
