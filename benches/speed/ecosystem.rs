//! How a runtime meets other crates, so that they all run the same code.

use std::convert::Infallible;
use std::{fs, future, io};

use bytes::Bytes;
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode, Version, rt};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::runtime::{Listener, Runtime};
use crate::sample::Sample;
use crate::service;

/// A runtime's adapters for hyper and for tokio's traits, and its HTTP client.
pub(crate) trait Ecosystem: Runtime {
    type HttpClient: HttpClient;

    fn hyper_io(
        connection: <Self::Listener as Listener>::Connection,
    ) -> impl rt::Read + rt::Write + Unpin + Send + 'static;
    fn hyper_timer() -> impl rt::Timer + Send + Sync + 'static;
    fn tokio_io(file: fs::File) -> impl AsyncRead + AsyncWrite + Unpin + Send;
}

/// A client with a pool of connections, which its clones share.
pub(crate) trait HttpClient: Clone + Send + Sync + 'static {
    /// Default settings, but for a root certificate in PEM form.
    fn open(root: Option<&str>) -> io::Result<Self>;
    /// A `POST` of `upload` if there is one, or else a `GET`.
    fn fetch(
        &self,
        url: &str,
        upload: Option<Bytes>,
    ) -> impl Future<Output = io::Result<Reply>> + Send;
}

/// A response, with all its body.
#[derive(PartialEq)]
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) version: Version,
    pub(crate) body: Bytes,
}

/// Answers every request with `page`, through hyper's HTTP/1 server.
pub(crate) async fn serve_page<R: Ecosystem>(
    runtime: R,
    page: &'static [u8],
) -> io::Result<Sample> {
    let mut builder = http1::Builder::new();
    builder.timer(R::hyper_timer());
    let answer = move |_| future::ready(Ok::<_, Infallible>(Response::new(Full::new(page))));
    let listener = R::Listener::open().await?;
    service::announce(listener.address()?.port());
    loop {
        let stream = R::hyper_io(listener.next().await?);
        let connection = builder.serve_connection(stream, service_fn(answer));
        runtime.detach(async { connection.await.map_err(io::Error::other) });
    }
}
