//! Sends every client's bytes back to it: `echo_server 127.0.0.1:7000`.

use std::{env, io};

use uvtask::net::TcpListener;

fn main() -> io::Result<()> {
    let address = env::args().nth(1).unwrap_or_else(|| "127.0.0.1:7000".into());
    uvtask::block_on(async {
        let listener = TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);
        loop {
            let (stream, _peer) = listener.accept().await?;
            uvtask::background(async move {
                while let Some(bytes) = stream.recv().await? {
                    stream.send(bytes).await?;
                }
                io::Result::Ok(())
            });
        }
    })
}
