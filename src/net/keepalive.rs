//! TCP keep-alive, which the kernel counts in whole seconds.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

use crate::error::invalid_input;

pub(super) fn set_keepalive(fd: BorrowedFd<'_>, idle: Option<Duration>) -> io::Result<()> {
    let socket = SockRef::from(&fd);
    match idle {
        None => socket.set_keepalive(false),
        Some(idle) => {
            socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(whole_seconds(idle)?))
        }
    }
}

/// A keep-alive delay, rounded up.
pub(super) fn whole_seconds(delay: Duration) -> io::Result<Duration> {
    /// Linux's limit.
    const LONGEST: Duration = Duration::from_secs(32767);

    if delay.is_zero() || delay > LONGEST {
        return Err(invalid_input(format!(
            "the keep-alive delay is {delay:?}, but must be above zero and at most {LONGEST:?}"
        )));
    }
    Ok(Duration::from_secs(delay.as_secs() + u64::from(delay.subsec_nanos() > 0)))
}
