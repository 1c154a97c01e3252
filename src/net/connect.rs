//! Connecting to whichever of a host's addresses answers first (Happy Eyeballs, RFC 8305).

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::task::Poll;
use std::time::Duration;

use super::{TcpSocket, TcpStream};
use crate::time::sleep;

/// How long an attempt has before the next one starts beside it.
const HEAD_START: Duration = Duration::from_millis(250);

/// Tries every address. Dropping the future closes every attempt.
pub(super) async fn race(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    if let [only] = addresses[..] {
        return attempt(only).await;
    }
    let mut waiting = alternate_families(addresses);
    let mut attempts = Vec::new();
    let mut head_start = None;
    let mut failure: Option<io::Error> = None;
    poll_fn(|cx| {
        loop {
            if head_start.is_none()
                && let Some(address) = waiting.pop_front()
            {
                attempts.push(Box::pin(attempt(address)));
                head_start = Some(sleep(HEAD_START));
            }
            let mut index = 0;
            while let Some(attempt) = attempts.get_mut(index) {
                match attempt.as_mut().poll(cx) {
                    Poll::Pending => index += 1,
                    Poll::Ready(Ok(stream)) => return Poll::Ready(Ok(stream)),
                    Poll::Ready(Err(error)) => {
                        failure = failure
                            .take()
                            .filter(|first| !is_about_this_machine(first))
                            .or(Some(error));
                        drop(attempts.remove(index));
                        head_start = None;
                    }
                }
            }
            head_start.take_if(|sleep| waiting.is_empty() || sleep.poll_deadline(cx).is_ready());
            if attempts.is_empty() && waiting.is_empty() {
                return Poll::Ready(Err(failure
                    .take()
                    .unwrap_or_else(|| io::ErrorKind::NotFound.into())));
            }
            if head_start.is_some() || waiting.is_empty() {
                return Poll::Pending;
            }
        }
    })
    .await
}

async fn attempt(address: SocketAddr) -> io::Result<TcpStream> {
    TcpSocket::for_address(address)?.connect_now(address).await
}

/// Whether `error` only says that this machine cannot use an address or its family.
pub(super) fn is_about_this_machine(error: &io::Error) -> bool {
    matches!(
        error.raw_os_error(),
        Some(libc::EAFNOSUPPORT | libc::EADDRNOTAVAIL | libc::ENETUNREACH)
    )
}

/// Keeps the resolver's order within each family, and starts with its first choice.
fn alternate_families(addresses: Vec<SocketAddr>) -> VecDeque<SocketAddr> {
    let first_is_v4 = addresses.first().is_some_and(SocketAddr::is_ipv4);
    let (preferred, others): (Vec<_>, Vec<_>) =
        addresses.into_iter().partition(|address| address.is_ipv4() == first_is_v4);
    let pairs = (0..preferred.len().max(others.len()))
        .flat_map(|rank| [preferred.get(rank), others.get(rank)]);
    pairs.flatten().copied().collect()
}
