//! uvtask through `compat()`, and its HTTP client.

use std::net::SocketAddr;
use std::{fs, io};

use bytes::Bytes;
use hyper::rt;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use uvtask::compat::{Compat, Timer};
use uvtask::fs::File;
use uvtask::http::Client;
use uvtask::net::{TcpListener, TcpStream};

use super::Uvtask;
use crate::ecosystem::{Ecosystem, HttpClient, Reply};
use crate::runtime::{Connection, Listener};

impl Ecosystem for Uvtask {
    type HttpClient = Client;

    fn hyper_io(connection: TcpStream) -> impl rt::Read + rt::Write + Unpin + Send + 'static {
        connection.compat()
    }

    fn hyper_timer() -> impl rt::Timer + Send + Sync + 'static {
        Timer
    }

    fn tokio_io(file: fs::File) -> impl AsyncRead + AsyncWrite + Unpin + Send {
        File::from(file).compat()
    }
}

impl HttpClient for Client {
    fn open(root: Option<&str>) -> io::Result<Self> {
        Ok(match root {
            Some(pem) => Self::builder().add_roots(pem)?.build(),
            None => Self::new(),
        })
    }

    async fn fetch(&self, url: &str, upload: Option<Bytes>) -> io::Result<Reply> {
        let response = match upload {
            Some(body) => self.post(url, body).await?,
            None => self.get(url).await?,
        };
        let (status, version) = (response.status(), response.version());
        Ok(Reply { status, version, body: response.bytes().await? })
    }
}

/// Its connections are used only through tokio's traits.
pub(super) struct CompatListener(TcpListener);

impl Listener for CompatListener {
    type Connection = Compat<TcpStream>;

    async fn open() -> io::Result<Self> {
        TcpListener::open().await.map(Self)
    }

    fn address(&self) -> io::Result<SocketAddr> {
        self.0.address()
    }

    async fn next(&self) -> io::Result<Self::Connection> {
        Ok(self.0.next().await?.compat())
    }
}

impl Connection for Compat<TcpStream> {
    async fn read_some(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read(buffer).await
    }

    async fn write_whole(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes).await
    }
}
