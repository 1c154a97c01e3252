//! Copying from one stream to another, as a proxy does.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::task::Poll;

use super::ByteStream;
use super::buffer::READ_SIZE;
use crate::fork;
use crate::lock::lock;

/// Which of the two streams a copy failed on.
enum Failure {
    Source(io::Error),
    Target(io::Error),
}

/// Copies everything from `from` to `to`, then shuts `to` down for writing, unless it is
/// [`stdout`](super::stdout) or [`stderr`](super::stderr). Gives the byte count.
///
/// # Errors
///
/// If either stream fails. The other is then closed, and its peer sees a reset after the last byte
/// that could be delivered, so a cut-off stream never looks whole.
///
/// # Cancel safety
///
/// Dropping the future loses no bytes: each is either unread or on its way.
pub async fn copy(from: &ByteStream, to: &ByteStream) -> io::Result<u64> {
    forward(from, to).await.map_err(|failure| {
        let (error, other) = match failure {
            Failure::Source(error) => (error, to),
            Failure::Target(error) => (error, from),
        };
        other.close_as_failed(&error);
        error
    })
}

/// Copies both ways at once until both have ended, carrying each half-close across. Gives the byte
/// counts from `a` to `b` and from `b` to `a`.
///
/// # Errors
///
/// If either stream fails. What it had received still goes to the other, which is then reset.
///
/// # Cancel safety
///
/// Dropping the future loses no bytes: each is either unread or on its way.
///
/// ```no_run
/// # async fn relay(client: uvtask::net::TcpStream) -> std::io::Result<()> {
/// let server = uvtask::net::TcpStream::connect("localhost:7000").await?;
/// uvtask::io::copy_bidirectional(&client, &server).await?;
/// # Ok(()) }
/// ```
pub async fn copy_bidirectional(a: &ByteStream, b: &ByteStream) -> io::Result<(u64, u64)> {
    let mut directions = [(pin!(forward(a, b)), a, b, None), (pin!(forward(b, a)), b, a, None)];
    poll_fn(|cx| {
        for (copying, from, to, count) in &mut directions {
            if count.is_some() {
                continue;
            }
            let (error, failed, other) = match copying.as_mut().poll(cx) {
                Poll::Pending => continue,
                Poll::Ready(Ok(total)) => {
                    *count = Some(total);
                    continue;
                }
                Poll::Ready(Err(Failure::Source(error))) => (error, from, to),
                Poll::Ready(Err(Failure::Target(error))) => (error, to, from),
            };
            salvage(failed, other);
            other.close_as_failed(&error);
            return Poll::Ready(Err(error));
        }
        directions[0].3.zip(directions[1].3).map_or(Poll::Pending, |counts| Poll::Ready(Ok(counts)))
    })
    .await
}

async fn forward(from: &ByteStream, to: &ByteStream) -> Result<u64, Failure> {
    let mut total = 0;
    while let Some(bytes) = from.recv().await.map_err(Failure::Source)? {
        total += bytes.len() as u64;
        to.send(bytes).await.map_err(Failure::Target)?;
    }
    if !to.is_standard() {
        to.shutdown().await.map_err(Failure::Target)?;
    }
    Ok(total)
}

/// Queues on `to` what `failed` received before it failed, such as a server's last reply.
fn salvage(failed: &ByteStream, to: &ByteStream) {
    if fork::is_child() {
        return;
    }
    // Only a dead connection is sure to run dry.
    let is_dead = failed.core.medium().is_disconnected(failed.core.uv.fd());
    loop {
        let mut received = lock(failed.core.inbox());
        if failed.core.uv.promise().reclaim(&mut received).is_err() {
            return;
        }
        if is_dead && received.buffer.is_empty() && received.end.is_none() {
            let outcome = received.read_now(READ_SIZE, failed.core.uv.fd());
            received.record(outcome);
        }
        let bytes = received.buffer.take_all();
        drop(received);
        if bytes.is_empty() {
            return;
        }
        to.send(bytes).detach();
    }
}
