//! tokio, with either scheduler.

mod ecosystem;
mod primitives;
mod system;

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures::FutureExt;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinHandle;

use crate::case::Setup;
use crate::os;
use crate::runtime::{Connection, Datagrams, Listener, Runtime, UserSignal};
use crate::service;

#[derive(Clone, Copy)]
pub(super) struct Tokio(&'static tokio::runtime::Runtime);

impl Tokio {
    pub(super) fn multi_thread(setup: Setup) -> io::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        if let Setup::Workers(count) = setup {
            builder.worker_threads(count);
        }
        Self::start(builder)
    }

    pub(super) fn current_thread() -> io::Result<Self> {
        Self::start(Builder::new_current_thread())
    }

    fn start(mut builder: Builder) -> io::Result<Self> {
        Ok(Self(Box::leak(Box::new(builder.enable_all().build()?))))
    }
}

impl Runtime for Tokio {
    type Listener = TcpListener;
    type Datagrams = UdpSocket;
    type UserSignal = Signal;

    fn block_on<T>(self, future: impl Future<Output = T>) -> T {
        self.0.block_on(future)
    }

    fn spawn<T: Send + 'static>(
        self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = T> + Send + 'static {
        join(self.0.spawn(future))
    }

    fn detach(self, future: impl Future<Output = io::Result<()>> + Send + 'static) {
        self.0.spawn(future);
    }

    fn sleep(self, duration: Duration) -> impl Future + Send + 'static {
        tokio::time::sleep(duration)
    }

    fn timeout<T>(
        self,
        limit: Duration,
        future: impl Future<Output = T> + Send,
    ) -> impl Future<Output = Option<T>> + Send {
        tokio::time::timeout(limit, future).map(Result::ok)
    }

    fn spawn_blocking<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = T> + Send + 'static {
        join(self.0.spawn_blocking(work))
    }

    async fn connect(address: SocketAddr) -> io::Result<impl Connection> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        os::reset_on_close(&stream)?;
        Ok(stream)
    }

    async fn look_up(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        Ok(tokio::net::lookup_host((host, port)).await?.collect())
    }
}

/// An `async` block would hold the handle twice, which tokio's memory figures would show.
fn join<T>(task: JoinHandle<T>) -> impl Future<Output = T> {
    task.map(|result| result.expect("a task panicked"))
}

impl Listener for TcpListener {
    type Connection = TcpStream;

    async fn open() -> io::Result<Self> {
        Self::from_std(service::listen()?)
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

    async fn answer_lines(mut self) -> io::Result<()> {
        let (reader, writer) = self.split();
        let (mut reader, mut writer) = (BufReader::new(reader), BufWriter::new(writer));
        let mut line = String::new();
        while reader.read_line(&mut line).await? > 0 {
            writer.write_all(&service::reply_line(line.as_bytes())?).await?;
            line.clear();
            // One write answers all the lines of one read.
            if !reader.buffer().contains(&b'\n') {
                writer.flush().await?;
            }
        }
        Ok(())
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
}

impl UserSignal for Signal {
    fn watch() -> io::Result<Self> {
        signal(SignalKind::user_defined1())
    }

    async fn arrival(&mut self) -> io::Result<()> {
        self.recv().await.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}
