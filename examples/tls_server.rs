//! Serves HTTPS with rustls and hyper: `tls_server 127.0.0.1:8443 cert.pem key.pem`.
//!
//! For a trial, make those with `openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem
//! -subj /CN=localhost -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE`.
//!
//! tokio-rustls and `TokioIo` use only tokio's traits, so no tokio runtime runs.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{env, future, io, process};

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto::Builder;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use uvtask::compat::{Executor, Timer};
use uvtask::net::{TcpListener, TcpStream};
use uvtask::prelude::*;
use uvtask::select;
use uvtask::time::sleep;

/// How long a client may keep us waiting.
const PATIENCE: Duration = Duration::from_secs(10);

fn main() -> Result<(), Box<dyn Error>> {
    let Ok([address, chain, key]) = <[String; 3]>::try_from(Vec::from_iter(env::args().skip(1)))
    else {
        eprintln!("usage: tls_server ADDRESS CERT.pem KEY.pem");
        process::exit(2);
    };
    let chain = CertificateDer::pem_file_iter(&chain)
        .and_then(Iterator::collect)
        .map_err(|error| format!("{chain}: {error}"))?;
    let key = PrivateKeyDer::from_pem_file(&key).map_err(|error| format!("{key}: {error}"))?;
    let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    uvtask::block_on(async {
        let listener = TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);
        loop {
            let (stream, _peer) = listener.accept().await?;
            // Not `background`, which would report every client that breaks off.
            uvtask::spawn(serve(stream, acceptor.clone())).detach();
        }
    })
}

async fn serve(stream: TcpStream, acceptor: TlsAcceptor) -> io::Result<()> {
    let stream = acceptor.accept(stream.compat()).try_timeout(PATIENCE).await?;
    let mut builder = match stream.get_ref().1.alpn_protocol() {
        Some(b"h2") => Builder::new(Executor).http2_only(),
        _ => Builder::new(Executor).http1_only(),
    };
    builder.http1().timer(Timer).header_read_timeout(PATIENCE);
    builder.http2().timer(Timer).keep_alive_interval(PATIENCE).keep_alive_timeout(PATIENCE);

    // Those limits miss a client that never sends HTTP/2's preface.
    let asked = AtomicBool::new(false);
    let never_asks = async {
        sleep(PATIENCE).await;
        if asked.load(Relaxed) {
            future::pending().await
        }
    };
    let service = service_fn(|request| {
        asked.store(true, Relaxed);
        respond(request)
    });
    select! {
        end = builder.serve_connection(TokioIo::new(stream), service) => end.map_err(io::Error::other),
        () = never_asks => Err(io::ErrorKind::TimedOut.into()),
    }
}

async fn respond(request: Request<Incoming>) -> io::Result<Response<Full<Bytes>>> {
    Ok(Response::new(format!("hello over {:?}\n", request.version()).into()))
}
