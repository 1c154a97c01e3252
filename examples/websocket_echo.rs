//! Sends every WebSocket message back, with async-tungstenite: `websocket_echo 127.0.0.1:9001`.

use std::time::Duration;
use std::{env, io, process};

use async_tungstenite::tungstenite;
use futures::StreamExt;
use uvtask::net::{TcpListener, TcpStream};
use uvtask::prelude::*;

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);

fn main() -> io::Result<()> {
    let Ok([address]) = <[String; 1]>::try_from(Vec::from_iter(env::args().skip(1))) else {
        eprintln!("usage: websocket_echo ADDRESS");
        process::exit(2);
    };
    uvtask::block_on(async {
        let listener = TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);
        loop {
            let (stream, _peer) = listener.accept().await?;
            // Not `background`, which would report every client that breaks off.
            uvtask::spawn(echo(stream)).detach();
        }
    })
}

async fn echo(stream: TcpStream) -> tungstenite::Result<()> {
    let handshake = async_tungstenite::accept_async(stream.compat()).timeout(HANDSHAKE_LIMIT);
    let mut socket = handshake.await.map_err(io::Error::from)??;
    while let Some(message) = socket.next().await.transpose()? {
        // The next read answers a ping or a close.
        if message.is_text() || message.is_binary() {
            socket.send(message).await?;
        }
    }
    Ok(())
}
