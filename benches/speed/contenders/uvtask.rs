//! uvtask, through its public API.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use uvtask::net::{TcpListener, TcpStream};

use crate::case::Setup;
use crate::runtime::{Connection, Listener, Runtime};
use crate::service::{ANY_LOOPBACK_PORT, MAX_FRAME_LEN, parse_frame, reply_frame};

#[derive(Clone, Copy)]
pub(super) struct Uvtask;

impl Uvtask {
    pub(super) fn start(setup: Setup) -> io::Result<Self> {
        if setup == Setup::NoBusyPoll {
            uvtask::Config::new().busy_poll(false).apply()?;
        }
        Ok(Self)
    }
}

impl Runtime for Uvtask {
    type Listener = TcpListener;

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

    async fn echo(self) -> io::Result<()> {
        while let Some(bytes) = self.recv().await? {
            self.send(bytes).await?;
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
