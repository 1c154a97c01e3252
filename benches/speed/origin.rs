//! The server that the HTTP clients share: hyper on one tokio thread.
//!
//! It has its own process, so that a client's CPU figure leaves it out.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode, Version};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use crate::driver::Child;
use crate::ecosystem::Reply;
use crate::service::{self, pattern};
use crate::window::Timing;

const SMALL_LEN: usize = 100;
const LARGE_LEN: usize = 16 << 20;

/// How a client and the origin talk.
#[derive(Clone, Copy)]
pub(crate) enum Protocol {
    Http1,
    Http2OverTls,
}

impl Protocol {
    pub(crate) const ALL: [Self; 2] = [Self::Http1, Self::Http2OverTls];

    pub(crate) fn scheme(self) -> &'static str {
        match self {
            Self::Http1 => "http",
            Self::Http2OverTls => "https",
        }
    }

    fn version(self) -> Version {
        match self {
            Self::Http1 => Version::HTTP_11,
            Self::Http2OverTls => Version::HTTP_2,
        }
    }
}

/// What a client can ask for.
#[derive(Clone, Copy)]
pub(crate) enum Resource {
    Small,
    Download,
    /// The reply is the number of bytes that arrived.
    Upload,
}

impl Resource {
    const ALL: [Self; 3] = [Self::Small, Self::Download, Self::Upload];

    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Small => "/small",
            Self::Download => "/download",
            Self::Upload => "/upload",
        }
    }

    pub(crate) fn upload(self) -> Option<Bytes> {
        matches!(self, Self::Upload).then(|| pattern(LARGE_LEN).into())
    }

    pub(crate) fn reply(self, protocol: Protocol) -> Reply {
        let body = match self {
            Self::Small => pattern(SMALL_LEN).into(),
            Self::Download => pattern(LARGE_LEN).into(),
            Self::Upload => receipt(LARGE_LEN),
        };
        Reply { status: StatusCode::OK, version: protocol.version(), body }
    }
}

/// A running server, which ends when this is dropped.
pub(crate) struct Origin {
    pub(crate) url: String,
    /// The certificate to trust, in PEM form.
    pub(crate) root: Option<String>,
    _process: Child,
}

impl Origin {
    pub(crate) fn start(protocol: Protocol, timing: Timing) -> io::Result<Self> {
        let mut process = Child::start(&["--origin", protocol.scheme()], timing)?;
        let (url, root) = serde_json::from_str(&process.read_line()?)?;
        Ok(Self { url, root, _process: process })
    }
}

/// Prints what [`Origin::start`] reads, and then returns only if it fails.
pub(crate) fn serve(protocol: Protocol) -> io::Result<()> {
    let listener = service::listen()?;
    let address = listener.local_addr()?;
    let (tls, root) = match protocol {
        Protocol::Http1 => None,
        Protocol::Http2OverTls => Some(self_signed(address.ip().to_string())?),
    }
    .unzip();
    let large = Bytes::from_static(pattern(LARGE_LEN).leak());
    println!("{}", json!([format!("{}://{address}", protocol.scheme()), root]));
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = TcpListener::from_std(listener)?;
        loop {
            tokio::spawn(converse(listener.accept().await?.0, tls.clone(), large.clone()));
        }
    })
}

fn self_signed(host: String) -> io::Result<(TlsAcceptor, String)> {
    let identity = rcgen::generate_simple_self_signed([host]).map_err(io::Error::other)?;
    let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], identity.signing_key.into())
        .map_err(io::Error::other)?;
    config.alpn_protocols.push(b"h2".into());
    Ok((Arc::new(config).into(), identity.cert.pem()))
}

async fn converse(stream: TcpStream, tls: Option<TlsAcceptor>, large: Bytes) -> io::Result<()> {
    let service = service_fn(move |request| answer(request, large.clone()));
    match tls {
        None => http1::Builder::new().serve_connection(TokioIo::new(stream), service).await,
        Some(tls) => {
            let stream = TokioIo::new(tls.accept(stream).await?);
            http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await
        }
    }
    .map_err(io::Error::other)
}

async fn answer(mut request: Request<Incoming>, large: Bytes) -> io::Result<Response<Full<Bytes>>> {
    let resource = Resource::ALL.into_iter().find(|it| it.path() == request.uri().path());
    let body = match resource.ok_or(io::ErrorKind::NotFound)? {
        Resource::Small => large.slice(..SMALL_LEN),
        Resource::Download => large,
        Resource::Upload => {
            let mut total = 0;
            while let Some(frame) = request.frame().await {
                total += frame.map_err(io::Error::other)?.data_ref().map_or(0, Bytes::len);
            }
            receipt(total)
        }
    };
    Ok(Response::new(Full::new(body)))
}

fn receipt(len: usize) -> Bytes {
    len.to_string().into()
}
