//! A program with a hang and a socket leak, and the dump that shows both. See docs/debugging.md.

use std::sync::Mutex;
use std::time::Duration;
use std::{io, thread};

use uvtask::net::{TcpListener, TcpStream};
use uvtask::{Config, Promise, block_on, spawn};

static CACHE: Mutex<()> = Mutex::new(());

fn main() -> io::Result<()> {
    Config::new().workers(1).track_tasks(true).apply()?;
    let listener = TcpListener::bind("127.0.0.1:0").wait()?;
    let address = listener.local_addr()?;

    // The leak: clients come and go, but nobody takes them off the list.
    let mut subscribers = Vec::new();
    for _ in 0..2 {
        drop(std::net::TcpStream::connect(address)?);
        subscribers.push(block_on(listener.accept())?.0);
    }

    // The hang: a lock is held across a request that is never answered.
    let (locked, is_locked) = Promise::new();
    let _refresh = uvtask::spawn_local(async move {
        let guard = CACHE.lock();
        let backend = TcpStream::connect(address).await?;
        let _ = locked.resolve(());
        backend.recv().await.inspect(|_| drop(guard))
    });
    block_on(is_locked)?;
    let _reader = spawn(async { drop(CACHE.lock()) });

    while uvtask::metrics().blocked_workers == 0 {
        thread::sleep(Duration::from_millis(200));
    }
    println!("{}", uvtask::dump());
    Ok(())
}
