//! A small Redis server (RESP2): `redis_server 127.0.0.1:6379`. Try it with `redis-cli`.
//!
//! - Keys: `GET`, `SET` (`EX`, `PX`, `NX`, `XX`), `DEL`, `EXPIRE`, `PEXPIRE`, `TTL`, `PTTL`, `DBSIZE`.
//! - Topics: `PUBLISH`, `SUBSCRIBE`, `UNSUBSCRIBE`, `PUBSUB CHANNELS`.
//! - Others: `PING`, `ECHO`, `QUIT`, and stubs of `CONFIG GET` and `COMMAND`.
//!
//! A request may take 1 MiB, and a subscriber may fall 8 MiB behind. Past either, the client is
//! disconnected. On Ctrl-C or `SIGTERM` it answers the requests that it has read, and exits.

mod client;
mod commands;
mod reply;
mod request;
mod store;
mod topics;

use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use uvtask::net::TcpListener;
use uvtask::signal::{Signal, SignalKind};
use uvtask::{TaskSet, select};

use client::Client;
use store::Store;
use topics::Topics;

const GRACE: Duration = Duration::from_secs(5);

fn main() -> io::Result<()> {
    let address = env::args().nth(1).unwrap_or_else(|| "127.0.0.1:6379".into());
    let interrupt = Signal::once(SignalKind::Interrupt)?;
    let terminate = Signal::once(SignalKind::Terminate)?;
    let (store, topics) = (Arc::new(Store::default()), Arc::new(Topics::default()));
    uvtask::background(Arc::clone(&store).free_expired());

    let cut_short = uvtask::block_on(async {
        let listener = TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);
        let clients = TaskSet::background();
        loop {
            let (stream, _peer) = select! {
                accepted = listener.accept() => accepted?,
                _ = interrupt.recv() => break,
                _ = terminate.recv() => break,
            };
            let client = Client::new(stream, Arc::clone(&store), Arc::clone(&topics));
            clients.spawn(client.serve(clients.context()));
        }
        listener.close();
        io::Result::Ok(clients.shutdown(GRACE).await)
    })?;
    // A client that does not read is no failure of the server's.
    if uvtask::drain(GRACE).is_err() || cut_short > 0 {
        eprintln!("some clients did not take their replies in time");
    }
    Ok(())
}
