//! A server and its clients in one process. It checks every reply, and ends by itself.

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use uvtask::net::{TcpListener, TcpStream, lookup_host};
use uvtask::prelude::*;
use uvtask::time::interval;
use uvtask::{Promise, background, spawn, spawn_blocking};

const CLIENTS: usize = 100;
const REQUESTS: usize = 20;
const LONGEST_LINE: usize = 100;
const PROMPT: &str = "STILL THERE?";
const IDLE_LIMIT: Duration = Duration::from_millis(250);
const REPLY_LIMIT: Duration = Duration::from_secs(10);

fn main() -> io::Result<()> {
    uvtask::block_on(tour())?;
    uvtask::drain(REPLY_LIMIT)?;
    println!("done");
    Ok(())
}

async fn tour() -> io::Result<()> {
    let addresses = lookup_host("localhost", 0).await?;
    println!("localhost is {}", addresses[0].ip());

    let listener = TcpListener::bind(addresses).await?;
    let address = listener.local_addr()?;
    let server = spawn(serve(listener));
    println!("a server that shouts is listening on {address}");

    let start = Instant::now();
    let clients: Vec<_> = (0..CLIENTS).map(|id| spawn(talk(id, address.port()))).collect();
    for client in clients {
        client.await?;
    }
    let (replies, took) = (CLIENTS * REQUESTS, start.elapsed());
    println!("{CLIENTS} clients, each on a 2 ms timer, checked {replies} replies in {took:.0?}");

    stay_silent(address).await?;

    let (promise, answer) = Promise::new();
    spawn_blocking(move || promise.resolve((1..=100_u32).sum::<u32>())).detach();
    println!("a blocking job resolved a promise with {}", answer.await?);

    server.cancel().await;
    let refusal = TcpStream::connect(address).await.err();
    let refusal = refusal.ok_or_else(|| io::Error::other("the cancelled server still listens"))?;
    println!("the server was cancelled, so connecting gives {}", uvtask::error_name(&refusal));
    Ok(())
}

async fn serve(listener: TcpListener) -> io::Result<()> {
    loop {
        let (stream, _peer) = listener.accept().await?;
        background(shout_back(stream));
    }
}

/// Answers each line in upper case.
async fn shout_back(stream: TcpStream) -> io::Result<()> {
    loop {
        match stream.read_line(LONGEST_LINE).timeout(IDLE_LIMIT).await {
            Ok(line) => match line? {
                Some(line) => stream.feed(&format!("{}\n", line.to_uppercase())).await?,
                None => return Ok(()),
            },
            Err(uvtask::TimedOut) => stream.send_all([PROMPT, "\n"]).await?,
        }
    }
}

async fn talk(id: usize, port: u16) -> io::Result<()> {
    let stream = TcpStream::connect(("localhost", port)).try_timeout(REPLY_LIMIT).await?;
    let pace = interval(Duration::from_millis(2));
    for request in 0..REQUESTS {
        pace.tick().await?;
        stream.send(format!("client {id}, request {request}\n")).await?;
        expect(&stream, &format!("CLIENT {id}, REQUEST {request}")).await?;
    }
    stream.close().await
}

/// Pauses in the middle of a line, to show that a read which times out loses nothing.
async fn stay_silent(address: SocketAddr) -> io::Result<()> {
    let stream = TcpStream::connect(address).await?;
    stream.send("half a ").await?;
    expect(&stream, PROMPT).await?;
    stream.send("line\n").await?;
    expect(&stream, "HALF A LINE").await?;
    println!("the server's read timed out on half a line, and the line still arrived whole");
    Ok(())
}

/// Checks the next reply, passing over the server's prompts.
async fn expect(stream: &TcpStream, wanted: &str) -> io::Result<()> {
    loop {
        match stream.read_line(LONGEST_LINE).try_timeout(REPLY_LIMIT).await?.as_deref() {
            Some(reply) if reply == wanted => return Ok(()),
            Some(PROMPT) => {}
            reply => return Err(io::Error::other(format!("wanted {wanted:?}, got {reply:?}"))),
        }
    }
}
