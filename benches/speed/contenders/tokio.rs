//! tokio, with either scheduler.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Builder;

use crate::runtime::{Connection, Listener, Runtime};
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
