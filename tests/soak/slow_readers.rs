//! A writer that goes as fast as it is let, and a reader that sips. The writer must be held back.

use std::io::{self, ErrorKind};

use uvtask::time::sleep;

use crate::support::ms;
use crate::tally::Count;
use crate::wire::Wire;
use crate::{KIB, MIB};

const PIECE: usize = 16 * KIB;

/// The stream's limit for `feed` and `try_send`, which one piece may overshoot.
const MOST_QUEUED: usize = 64 * KIB + PIECE;

/// Far more than the buffers between the two ends hold.
const MOST_UNHINDERED: usize = 16 * MIB;

pub(crate) async fn converse(wire: Wire, leads: bool) -> io::Result<()> {
    // Left alone, the kernel would grow these to megabytes.
    wire.stream.set_send_buffer_size(64 * KIB)?;
    wire.stream.set_recv_buffer_size(128 * KIB)?;
    if leads { pour(wire).await } else { sip(wire).await }
}

async fn pour(mut wire: Wire) -> io::Result<()> {
    for _ in 0..fastrand::u8(1..10) {
        let refused = fill(&mut wire)?;
        wire.activity.add(Count::HeldBack, 1);
        wire.write(refused).await?;
    }
    wire.stream.shutdown().await?;
    let mut receipt = [0; size_of::<usize>()];
    wire.stream.read_exact(&mut receipt).await?;
    assert_eq!(usize::from_le_bytes(receipt), wire.outgoing.position, "bytes read and written");
    wire.hear_end().await
}

/// Sends pieces until one is refused, and gives that one.
fn fill(wire: &mut Wire) -> io::Result<&'static [u8]> {
    for _ in 0..MOST_UNHINDERED / PIECE {
        let queued = wire.stream.queued_bytes();
        assert!(queued <= MOST_QUEUED, "{queued} bytes are queued for a slow reader");
        let piece = wire.take(PIECE);
        match wire.stream.try_send(piece.to_vec()) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(piece),
            outcome => outcome?,
        }
    }
    panic!("a slow reader did not hold its writer back");
}

async fn sip(mut wire: Wire) -> io::Result<()> {
    while wire.read(fastrand::usize(1..2 * PIECE)).await? > 0 {
        sleep(ms(fastrand::u64(5..30))).await;
    }
    wire.stream.send(wire.incoming.position.to_le_bytes().to_vec()).await
}
