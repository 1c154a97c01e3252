//! Random operations on many threads. Every byte is checked, and no descriptor may leak.

use std::io::{self, Read, Seek, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use futures_lite::future;
use uvtask::net::TcpStream;
use uvtask::prelude::*;
use uvtask::{block_on, spawn};

use crate::fixtures::*;
use crate::support::isolated;

fn random_length(rng: &mut Rng) -> usize {
    let bits = rng.u32(1..19);
    rng.usize(1..1 << bits)
}

fn random_patience(rng: &mut Rng) -> Duration {
    Duration::from_micros(rng.u64(..300))
}

async fn write_randomly(mut stream: TcpStream, length: usize, mut rng: Rng) -> io::Result<()> {
    let sent = pattern(length);
    let mut rest = &sent[..];
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(random_length(&mut rng).min(rest.len()));
        let patience = random_patience(&mut rng);
        match rng.u8(..8) {
            0 => stream.send(piece).detach(),
            1 => stream.send(piece.to_vec()).timeout(patience).await.unwrap_or(Ok(()))?,
            2 => stream.send_all(piece.chunks(1 + piece.len() / 5)).await?,
            3 => stream.write_all(piece).await?,
            4 => match stream.feed(piece).timeout(patience).await {
                Ok(outcome) => outcome?,
                Err(_) => continue,
            },
            5 => match stream.try_send(piece) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
                outcome => outcome?,
            },
            6 => {
                stream.flush().timeout(patience).await.unwrap_or(Ok(()))?;
                continue;
            }
            _ => {
                let clone = stream.clone();
                spawn(async move { drop(stream) }).detach();
                stream = clone;
                continue;
            }
        }
        rest = after;
    }
    stream.shutdown().await
}

/// Some bytes, which may be none, or `None` at the end of the stream.
async fn read_once(stream: TcpStream, method: u8, length: usize) -> io::Result<Option<Vec<u8>>> {
    let mut buffer = vec![0; length];
    let count = match method {
        0 => return Ok(stream.recv().await?.map(Vec::from)),
        1 => return Ok(stream.read_until(length as u8, MIB).await?.map(Vec::from)),
        2 => {
            let frame = stream.read_frame(256, parse_frame).await?;
            return Ok(frame.map(|body| [vec![body.len() as u8], body].concat()));
        }
        3 => return Ok((stream.peek(&mut buffer).await? > 0).then(Vec::new)),
        4 => stream.read(&mut buffer).await?,
        _ => stream.read_exact(&mut buffer).await.map(|()| length)?,
    };
    buffer.truncate(count);
    Ok((count > 0).then_some(buffer))
}

async fn read_randomly(stream: TcpStream, mut rng: Rng) -> Transcript {
    let mut bytes = Vec::new();
    loop {
        let read = read_once(stream.clone(), rng.u8(..6), random_length(&mut rng));
        match read.timeout(random_patience(&mut rng)).await {
            Ok(Ok(Some(more))) => bytes.extend(more),
            Ok(Ok(None)) => return Transcript { bytes, end: Ok(()) },
            Ok(Err(_)) => {
                let rest = Transcript::of(&stream).await;
                return Transcript { bytes: [bytes, rest.bytes].concat(), end: rest.end };
            }
            Err(_) => {}
        }
    }
}

/// Sends both ways over one connection, and resets one in four at a random moment.
async fn exchange(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let (a, b) = pair();
    socket2::SockRef::from(&a).set_send_buffer_size(64 << 10).unwrap();
    let directions = [(&a, &b), (&b, &a)].map(|(from, to)| {
        let length = rng.usize(..MIB);
        let writer = spawn(write_randomly(from.clone(), length, rng.fork()));
        (length, writer, read_randomly(to.clone(), rng.fork()))
    });
    let victim = (rng.u8(..4) == 0).then(|| a.clone());
    drop((a, b));
    let is_reset = victim.is_some();
    if let Some(victim) = victim {
        let pause = uvtask::time::sleep(10 * random_patience(&mut rng));
        spawn(pause).map(move |()| victim.close_reset()).detach();
    }
    let [forth, back] = directions.map(|(length, writer, reader)| async move {
        let (transcript, written) = (reader.await, writer.await);
        if is_reset && transcript.end.is_err() {
            assert!(pattern(length).starts_with(&transcript.bytes), "the bytes differ");
        } else {
            transcript.assert_whole(&pattern(length));
            assert!(is_reset || written.is_ok(), "{written:?}");
        }
    });
    future::zip(forth, back).await;
}

#[test]
fn random_sends_reads_timeouts_clones_and_drops_keep_every_byte() {
    isolated(|| {
        assert_no_leak(|| {
            thread::scope(|scope| {
                for first in 0..4 {
                    scope.spawn(move || {
                        for seed in (first..240).step_by(4) {
                            println!("seed {seed}");
                            match seed % 3 {
                                0 => block_on(exchange(seed)),
                                1 => spawn(exchange(seed)).wait(),
                                _ => future::block_on(exchange(seed)),
                            }
                        }
                    });
                }
            });
        });
    });
}

/// Fails if somebody else reads, writes or closes the descriptor of a new file.
fn use_a_file() {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(b"mine").unwrap();
    thread::yield_now();
    let mut contents = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut contents).unwrap();
    assert_eq!(contents, b"mine");
}

async fn abandon_operations(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let (listener, address) = listen();
    let server = spawn(serve_echo(listener.clone()));
    for _ in 0..300 {
        let connecting = TcpStream::connect(address);
        if rng.u8(..4) == 0 {
            continue;
        }
        let Ok(stream) = connecting.timeout(random_patience(&mut rng)).await else { continue };
        let (stream, sent) = (stream.unwrap(), pattern(random_length(&mut rng)));
        stream.send(&sent).detach();
        if let Ok(back) = stream.recv().timeout(random_patience(&mut rng)).await {
            assert!(sent.starts_with(&back.unwrap().unwrap()), "stray bytes");
        }
        if rng.bool() {
            stream.close_reset();
        }
    }
    listener.close();
    assert_closed(server.await);
}

#[test]
fn operations_dropped_midway_never_touch_another_threads_files() {
    isolated(|| {
        assert_no_leak(|| {
            let is_done = AtomicBool::new(false);
            thread::scope(|scope| {
                scope.spawn(|| {
                    while !is_done.load(Relaxed) {
                        use_a_file();
                    }
                });
                let droppers =
                    [1, 2].map(|seed| scope.spawn(move || block_on(abandon_operations(seed))));
                let outcomes = droppers.map(|dropper| dropper.join());
                is_done.store(true, Relaxed);
                assert!(outcomes.iter().all(Result::is_ok));
            });
        });
    });
}
