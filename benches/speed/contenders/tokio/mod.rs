//! tokio, with either scheduler.

mod ecosystem;
mod primitives;
mod system;

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::runtime::{Connection, Datagrams, Listener, Runtime, UserSignal};
use crate::service;

#[derive(Clone, Copy)]
pub(super) struct Tokio(&'static tokio::runtime::Runtime);

impl Tokio {
    pub(super) fn multi_thread() -> io::Result<Self> {
        Self::start(Builder::new_multi_thread())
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
        let task = self.0.spawn(future);
        async { task.await.expect("a task panicked") }
    }

    fn detach(self, future: impl Future<Output = io::Result<()>> + Send + 'static) {
        self.0.spawn(future);
    }

    fn sleep(self, duration: Duration) -> impl Future + Send + 'static {
        tokio::time::sleep(duration)
    }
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
