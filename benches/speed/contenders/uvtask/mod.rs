//! uvtask, through its public API.

mod callback;
mod ecosystem;
mod primitives;
mod system;

use std::io;
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use futures::FutureExt;
use uvtask::net::{TcpListener, TcpStream, UdpSocket};
use uvtask::signal::{Signal, SignalKind};
use uvtask::time::TimeoutExt;

use super::tokio::Tokio;
use crate::case::{Case, Setup, Work};
use crate::load::Load;
use crate::runtime::{
    Connection, Datagrams, Listener, Runtime, UserSignal, run_with_toolkit, serve,
};
use crate::sample::Sample;
use crate::service::{ANY_LOOPBACK_PORT, MAX_FRAME_LEN, parse_frame, reply_frame, reply_line};
use crate::window::Timing;
use crate::workload::Workload;
use ecosystem::CompatListener;

pub(super) fn run(case: &Case, timing: Timing) -> io::Result<Sample> {
    match case.work {
        _ if case.setup == Setup::ThroughC => Err(become_c_server()),
        Work::Served(load) if case.setup == Setup::ThroughCompat => {
            serve::<CompatListener>(Uvtask, load)
        }
        Work::Served(load) if case.setup == Setup::OnTokio => {
            serve::<TcpListener>(Tokio::multi_thread(case.setup)?, load)
        }
        Work::Served(load) if case.setup == Setup::OnTokioCurrent => {
            serve::<TcpListener>(Tokio::current_thread()?, load)
        }
        Work::Served(Load::CallbackEcho { .. }) => callback::serve(callback::echo),
        Work::Served(Load::Piped) => callback::serve(callback::pipe),
        Work::InProcess(Workload::Callbacks(work)) => callback::measure(work, timing),
        work => run_with_toolkit(Uvtask::start(case.setup)?, work, timing),
    }
}

/// Returns only if the server does not start.
fn become_c_server() -> io::Error {
    let error = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/target/c-bench/echo")).exec();
    io::Error::new(error.kind(), format!("the C server, which `make bench` builds: {error}"))
}

#[derive(Clone, Copy)]
pub(super) struct Uvtask;

impl Uvtask {
    fn start(setup: Setup) -> io::Result<Self> {
        match setup {
            Setup::NoBusyPoll => uvtask::Config::new().busy_poll(false).apply()?,
            Setup::Workers(count) => uvtask::Config::new().workers(count).apply()?,
            _ => {}
        }
        Ok(Self)
    }
}

impl Runtime for Uvtask {
    type Listener = TcpListener;
    type Datagrams = UdpSocket;
    type UserSignal = Signal;

    fn block_on<T>(self, future: impl Future<Output = T>) -> T {
        uvtask::block_on(future)
    }

    fn spawn<T: Send + 'static>(
        self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = T> + Send + 'static {
        uvtask::spawn(future)
    }

    fn detach(self, future: impl Future<Output = io::Result<()>> + Send + 'static) {
        uvtask::spawn(future).detach();
    }

    fn sleep(self, duration: Duration) -> impl Future + Send + 'static {
        uvtask::time::sleep(duration)
    }

    fn timeout<T>(
        self,
        limit: Duration,
        future: impl Future<Output = T> + Send,
    ) -> impl Future<Output = Option<T>> + Send {
        future.timeout(limit).map(Result::ok)
    }

    fn spawn_blocking<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = T> + Send + 'static {
        uvtask::spawn_blocking(work)
    }

    async fn connect(address: SocketAddr) -> io::Result<impl Connection> {
        Ok(Resetting(TcpStream::connect(address).await?))
    }

    async fn look_up(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        uvtask::net::lookup_host(host, port).await
    }
}

impl Listener for TcpListener {
    type Connection = TcpStream;

    async fn open() -> io::Result<Self> {
        Self::bind(ANY_LOOPBACK_PORT).await
    }

    fn address(&self) -> io::Result<SocketAddr> {
        self.local_addr()
    }

    async fn next(&self) -> io::Result<TcpStream> {
        Ok(self.accept().await?.0)
    }
}

impl Connection for TcpStream {
    async fn read_some(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read(buffer).await
    }

    async fn write_whole(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes).await
    }

    async fn echo(self, _: usize) -> io::Result<()> {
        while let Some(bytes) = self.recv().await? {
            self.send(bytes).await?;
        }
        Ok(())
    }

    async fn answer_lines(self) -> io::Result<()> {
        while let Some(line) = self.read_line(MAX_FRAME_LEN).await? {
            self.feed(&reply_line(line.as_bytes())?).await?;
        }
        Ok(())
    }

    async fn answer_frames(self) -> io::Result<()> {
        while let Some(id) = self.read_frame(MAX_FRAME_LEN, parse_frame).await? {
            self.feed(&reply_frame(id)).await?;
        }
        Ok(())
    }
}

/// A client that ends as the peers' do: with a reset, and no half-close before it.
struct Resetting(TcpStream);

impl Connection for Resetting {
    async fn read_some(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_some(buffer).await
    }

    async fn write_whole(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_whole(bytes).await
    }
}

impl Drop for Resetting {
    fn drop(&mut self) {
        self.0.close_reset();
    }
}

impl Datagrams for UdpSocket {
    fn adopt(socket: std::net::UdpSocket) -> io::Result<Self> {
        Self::from_std(socket)
    }

    async fn send_one(&self, data: &[u8]) -> io::Result<usize> {
        self.send(data).await
    }

    async fn send_one_to(&self, data: &[u8], peer: SocketAddr) -> io::Result<usize> {
        self.send_to(data, peer).await
    }

    async fn receive(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.recv_from(buffer).await
    }

    async fn send_all(&self, datagrams: &[impl AsRef<[u8]> + Sync]) -> io::Result<()> {
        self.send_batch(datagrams).await.map(drop)
    }
}

impl UserSignal for Signal {
    fn watch() -> io::Result<Self> {
        Self::new(SignalKind::User1)
    }

    async fn arrival(&mut self) -> io::Result<()> {
        self.recv().await.map_err(io::Error::other)
    }
}
