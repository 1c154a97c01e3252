//! tokio with hyper-util and reqwest.

use std::time::Duration;
use std::{fs, io};

use bytes::Bytes;
use hyper::rt;
use hyper_util::rt::{TokioIo, TokioTimer};
use reqwest::{Certificate, Client};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::Tokio;
use crate::ecosystem::{Ecosystem, HttpClient, Reply};

/// uvtask's default. reqwest has none.
const TIMEOUT: Duration = Duration::from_secs(30);

impl Ecosystem for Tokio {
    type HttpClient = Client;

    fn hyper_io(connection: TcpStream) -> impl rt::Read + rt::Write + Unpin + Send + 'static {
        TokioIo::new(connection)
    }

    fn hyper_timer() -> impl rt::Timer + Send + Sync + 'static {
        TokioTimer::new()
    }

    fn tokio_io(file: fs::File) -> impl AsyncRead + AsyncWrite + Unpin + Send {
        tokio::fs::File::from(file)
    }
}

impl HttpClient for Client {
    fn open(root: Option<&str>) -> io::Result<Self> {
        let root = root.map(|pem| Certificate::from_pem(pem.as_bytes())).transpose();
        let builder = Self::builder().no_proxy().timeout(TIMEOUT);
        root.and_then(|root| builder.tls_certs_merge(root).build()).map_err(io::Error::other)
    }

    async fn fetch(&self, url: &str, upload: Option<Bytes>) -> io::Result<Reply> {
        let request = match upload {
            Some(body) => self.post(url).body(body),
            None => self.get(url),
        };
        let response = request.send().await.map_err(io::Error::other)?;
        let (status, version) = (response.status(), response.version());
        Ok(Reply { status, version, body: response.bytes().await.map_err(io::Error::other)? })
    }
}
