//! Connections that one end resets while the other is reading or writing. That never looks like a clean end.

use std::io::{self, ErrorKind};

use crate::KIB;
use crate::wire::Wire;

pub(crate) async fn converse(mut wire: Wire, leads: bool) -> io::Result<()> {
    if leads {
        wire.speak().await?;
        wire.hear().await?;
        return reset(wire).await;
    }
    wire.hear().await?;
    wire.speak().await?;
    let error = if wire.plan.bool() { flood(&mut wire).await } else { drain(&mut wire).await };
    match error.kind() {
        ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    }
}

async fn reset(mut wire: Wire) -> io::Result<()> {
    let peer_floods = wire.plan.bool();
    let last_words = wire.take(fastrand::usize(1..200 * KIB));
    wire.stream.send(last_words.to_vec()).detach();
    if peer_floods {
        assert!(wire.recv().await? > 0, "a flood ended cleanly");
    }
    wire.stream.close_reset();
    Ok(())
}

async fn flood(wire: &mut Wire) -> io::Error {
    // Not before the peer has answered, since it would take this for part of the last message.
    if let Err(error) = wire.recv().await {
        return error;
    }
    loop {
        let bytes = wire.take(16 * KIB);
        if let Err(error) = wire.write(bytes).await {
            return error;
        }
    }
}

/// Whatever comes before the reset must be right.
async fn drain(wire: &mut Wire) -> io::Error {
    loop {
        match wire.recv().await {
            Ok(count) => assert!(count > 0, "a reset looked like a clean end"),
            Err(error) => return error,
        }
    }
}
