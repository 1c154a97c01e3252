//! smol, on one thread unless the work is parallel.

mod primitives;
mod system;

use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::time::Duration;
use std::{future, io, thread};

use async_signal::{Signal, Signals};
use futures::FutureExt;
use smol::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter};
use smol::stream::StreamExt;
use smol::{Async, Executor, Timer};

use crate::case::Work;
use crate::os;
use crate::runtime::{Connection, Datagrams, Listener, Runtime, UserSignal};
use crate::service;

static EXECUTOR: Executor<'static> = Executor::new();

#[derive(Clone, Copy)]
pub(super) struct Smol;

impl Smol {
    pub(super) fn suited_to(work: Work) -> io::Result<Self> {
        if matches!(work, Work::InProcess(workload) if workload.is_parallel()) {
            // The thread in `block_on` takes the remaining core.
            for _ in 1..thread::available_parallelism()?.get() {
                thread::spawn(|| Self.block_on(future::pending::<()>()));
            }
        }
        Ok(Self)
    }
}

impl Runtime for Smol {
    type Listener = Async<TcpListener>;
    type Datagrams = Async<UdpSocket>;
    type UserSignal = Signals;

    fn block_on<T>(self, future: impl Future<Output = T>) -> T {
        smol::block_on(EXECUTOR.run(future))
    }

    fn spawn<T: Send + 'static>(
        self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = T> + Send + 'static {
        EXECUTOR.spawn(future)
    }

    fn detach(self, future: impl Future<Output = io::Result<()>> + Send + 'static) {
        EXECUTOR.spawn(future).detach();
    }

    fn sleep(self, duration: Duration) -> impl Future + Send + 'static {
        Timer::after(duration)
    }

    fn timeout<T>(
        self,
        limit: Duration,
        future: impl Future<Output = T> + Send,
    ) -> impl Future<Output = Option<T>> + Send {
        smol::future::or(future.map(Some), FutureExt::map(Timer::after(limit), |_| None))
    }

    fn spawn_blocking<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl Future<Output = T> + Send + 'static {
        smol::unblock(work)
    }

    async fn connect(address: SocketAddr) -> io::Result<impl Connection> {
        let stream = Async::<TcpStream>::connect(address).await?;
        stream.get_ref().set_nodelay(true)?;
        os::reset_on_close(&stream)?;
        Ok(stream)
    }

    async fn look_up(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        smol::net::resolve((host, port)).await
    }
}

impl Listener for Async<TcpListener> {
    type Connection = Async<TcpStream>;

    async fn open() -> io::Result<Self> {
        Self::new(service::listen()?)
    }

    fn address(&self) -> io::Result<SocketAddr> {
        self.get_ref().local_addr()
    }

    async fn next(&self) -> io::Result<Async<TcpStream>> {
        Ok(self.accept().await?.0)
    }
}

impl Connection for Async<TcpStream> {
    async fn read_some(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read(buffer).await
    }

    async fn write_whole(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes).await
    }

    async fn answer_lines(self) -> io::Result<()> {
        let (mut reader, mut writer) = (BufReader::new(&self), BufWriter::new(&self));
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

impl Datagrams for Async<UdpSocket> {
    fn adopt(socket: UdpSocket) -> io::Result<Self> {
        Self::new(socket)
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

impl UserSignal for Signals {
    fn watch() -> io::Result<Self> {
        Self::new([Signal::Usr1])
    }

    async fn arrival(&mut self) -> io::Result<()> {
        self.next().await.ok_or(io::ErrorKind::UnexpectedEof)?.map(drop)
    }
}
