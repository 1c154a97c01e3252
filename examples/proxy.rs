//! Relays each client to another server: `proxy 127.0.0.1:8000 localhost:7000`.

use std::time::Duration;
use std::{env, io, process};

use uvtask::io::copy_bidirectional;
use uvtask::net::{TcpListener, TcpStream};
use uvtask::prelude::*;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);

fn main() -> io::Result<()> {
    let Ok([address, upstream]) = <[String; 2]>::try_from(Vec::from_iter(env::args().skip(1)))
    else {
        eprintln!("usage: proxy LISTEN_ADDRESS UPSTREAM_ADDRESS");
        process::exit(2);
    };
    uvtask::block_on(async {
        let listener = TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);
        loop {
            let (client, _peer) = listener.accept().await?;
            let connecting = TcpStream::connect(&upstream).try_timeout(CONNECT_LIMIT);
            uvtask::background(async move {
                // A clean end would tell the client that the server had nothing to say.
                let server = connecting.await.inspect_err(|_| client.close_reset())?;
                copy_bidirectional(&client, &server).await
            });
        }
    })
}
