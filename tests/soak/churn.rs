//! Short connections that end cleanly, in each of the ways, with every byte delivered.

use std::io;

use crate::wire::Wire;

pub(crate) async fn converse(mut wire: Wire, leads: bool) -> io::Result<()> {
    match wire.plan.u8(..3) {
        0 => reply_and_drop(wire, leads).await,
        1 => half_close(wire, leads).await,
        _ => send_and_drop_at_once(wire, leads).await,
    }
}

async fn reply_and_drop(mut wire: Wire, leads: bool) -> io::Result<()> {
    if leads {
        wire.speak().await?;
        wire.hear().await?;
        wire.hear_end().await
    } else {
        wire.hear().await?;
        wire.speak().await
    }
}

async fn half_close(mut wire: Wire, leads: bool) -> io::Result<()> {
    if leads {
        wire.speak().await?;
        wire.stream.shutdown().await?;
    }
    wire.hear().await?;
    wire.hear_end().await?;
    if !leads {
        wire.speak().await?;
    }
    wire.stream.close().await
}

async fn send_and_drop_at_once(mut wire: Wire, leads: bool) -> io::Result<()> {
    if leads {
        let length = wire.next_length();
        let bytes = wire.take(length);
        wire.stream.send(bytes.to_vec()).detach();
        Ok(())
    } else {
        wire.hear().await?;
        wire.hear_end().await
    }
}
