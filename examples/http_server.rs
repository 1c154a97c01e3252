//! Serves HTTP/1.1, and HTTP/2 with prior knowledge, with hyper: `http_server 127.0.0.1:8080`.
//!
//! On Ctrl-C or SIGTERM it stops accepting, closes idle connections, and lets requests finish.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{env, future, io, process};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::server::conn::auto::Builder;
use uvtask::compat::{Executor, Timer};
use uvtask::net::{TcpListener, TcpStream};
use uvtask::prelude::*;
use uvtask::signal::{Signal, SignalKind};
use uvtask::sync::Context;
use uvtask::time::sleep;
use uvtask::{TaskSet, select};

/// How long a client may keep us waiting.
const PATIENCE: Duration = Duration::from_secs(10);
const GRACE: Duration = Duration::from_secs(5);

fn main() -> io::Result<()> {
    let Ok([address]) = <[String; 1]>::try_from(Vec::from_iter(env::args().skip(1))) else {
        eprintln!("usage: http_server ADDRESS");
        process::exit(2);
    };
    let interrupt = Signal::once(SignalKind::Interrupt)?;
    let terminate = Signal::once(SignalKind::Terminate)?;
    uvtask::block_on(async {
        let listener = TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);
        let clients = TaskSet::background();
        loop {
            select! {
                accepted = listener.accept() => clients.spawn(serve(accepted?.0, clients.context())),
                _ = interrupt.recv() => break,
                _ = terminate.recv() => break,
            }
        }
        listener.close();
        // hyper flushes before a connection ends, so there is nothing to drain after this.
        let left = clients.shutdown(GRACE).await;
        if left > 0 {
            eprintln!("connections cut off: {left}");
        }
        Ok(())
    })
}

/// A connection's errors are its client's doing, so they are not reported.
async fn serve(stream: TcpStream, stopping: Context) {
    let mut builder = Builder::new(Executor);
    builder.http1().timer(Timer).header_read_timeout(PATIENCE);
    builder.http2().timer(Timer).keep_alive_interval(PATIENCE).keep_alive_timeout(PATIENCE);

    // An HTTP/2 client can answer pings and never ask, so bound all that precedes the first request.
    let asked = AtomicBool::new(false);
    let never_asks = async {
        sleep(PATIENCE).await;
        if asked.load(Relaxed) {
            future::pending().await
        }
    };
    let service = service_fn(|request| {
        asked.store(true, Relaxed);
        respond(request).try_timeout(PATIENCE)
    });

    let mut connection = pin!(builder.serve_connection(stream.compat(), service));
    select! {
        _ = &mut connection => {}
        () = never_asks => {}
        _ = stopping.cancelled() => {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

async fn respond(mut request: Request<Incoming>) -> io::Result<Response<Full<Bytes>>> {
    // An unread body would cost the client its connection.
    while let Some(frame) = request.frame().await {
        frame.map_err(io::Error::other)?;
    }
    let (status, text) = match request.uri().path() {
        "/" => (StatusCode::OK, "hello\n"),
        _ => (StatusCode::NOT_FOUND, "not found\n"),
    };
    Response::builder().status(status).body(text.into()).map_err(io::Error::other)
}
