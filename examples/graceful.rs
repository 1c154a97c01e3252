//! A line server that stops cleanly on Ctrl-C: `graceful 127.0.0.1:7000`.
//!
//! It stops accepting, tells each client, and exits once they have all been told. A second Ctrl-C
//! ends it at once.

use std::time::Duration;
use std::{env, io};

use uvtask::net::{TcpListener, TcpStream};
use uvtask::signal::{Signal, SignalKind};
use uvtask::sync::Context;
use uvtask::{TaskSet, select};

const LONGEST_LINE: usize = 1024;
const GRACE: Duration = Duration::from_secs(5);

fn main() -> io::Result<()> {
    let address = env::args().nth(1).unwrap_or_else(|| "127.0.0.1:7000".into());
    let stop = Signal::once(SignalKind::Interrupt)?;
    uvtask::block_on(async {
        let listener = TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);
        let clients = TaskSet::background();
        loop {
            select! {
                accepted = listener.accept() => clients.spawn(serve(accepted?.0, clients.context())),
                _ = stop.recv() => break,
            }
        }
        listener.close();
        match clients.shutdown(GRACE).await {
            0 => Ok(()),
            left => Err(io::Error::other(format!("{left} clients could not be told in time"))),
        }
    })?;
    Ok(uvtask::drain(GRACE)?)
}

async fn serve(stream: TcpStream, stopping: Context) -> io::Result<()> {
    // Only the read is cut short, since it loses nothing by that.
    while let Ok(line) = stopping.run(stream.read_line(LONGEST_LINE)).await {
        let Some(line) = line? else { return Ok(()) };
        stream.send(line + "\n").await?;
    }
    stream.send("the server is stopping\n").await
}
