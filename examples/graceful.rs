//! A line server that stops cleanly on Ctrl-C: `graceful 127.0.0.1:7000`.
//!
//! It stops accepting, tells each client, and exits once they have all been told. A second Ctrl-C
//! ends it at once.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;
use std::{env, io};

use uvtask::net::{TcpListener, TcpStream};
use uvtask::prelude::*;
use uvtask::signal::{Signal, SignalKind};
use uvtask::{Task, spawn};

const LONGEST_LINE: usize = 1024;
const GRACE: Duration = Duration::from_secs(5);

fn main() -> io::Result<()> {
    let address = env::args().nth(1).unwrap_or_else(|| "127.0.0.1:7000".into());
    let stop = Signal::once(SignalKind::Interrupt)?;
    uvtask::block_on(async {
        let listener = TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);
        let mut clients: Vec<Task<io::Result<()>>> = Vec::new();
        while let Some(accepted) = unless(&stop, listener.accept()).await {
            if clients.len() == clients.capacity() {
                clients.retain(|client| !client.is_finished());
            }
            clients.push(spawn(serve(accepted?.0, stop.clone())));
        }
        listener.close();
        let all_told = async {
            for client in clients {
                client.await.unwrap_or_else(|error| eprintln!("a client failed: {error}"));
            }
        };
        all_told.timeout(GRACE).await?;
        io::Result::Ok(())
    })?;
    Ok(uvtask::drain(GRACE)?)
}

async fn serve(stream: TcpStream, stop: Signal) -> io::Result<()> {
    while let Some(line) = unless(&stop, stream.read_line(LONGEST_LINE)).await {
        let Some(line) = line? else { return Ok(()) };
        stream.send(line + "\n").await?;
    }
    stream.send("the server is stopping\n").await
}

/// Gives `None` once `stop` has fired. Accepts and reads lose nothing by being dropped then.
async fn unless<T>(stop: &Signal, wait: impl Future<Output = T>) -> Option<T> {
    let (mut stopped, mut wait) = (pin!(stop.recv()), pin!(wait));
    poll_fn(|cx| match stopped.as_mut().poll(cx) {
        Poll::Ready(_) => Poll::Ready(None),
        Poll::Pending => wait.as_mut().poll(cx).map(Some),
    })
    .await
}
