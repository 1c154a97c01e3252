//! Connections that last the whole run, and exchange a message now and then.

use std::io;
use std::time::Duration;

use uvtask::sync::Context;
use uvtask::time::sleep;

use crate::tally::Count;
use crate::wire::Wire;

pub(crate) async fn ask(mut wire: Wire, silence: Duration, stop: Context) -> io::Result<()> {
    loop {
        wire.speak().await?;
        wire.hear().await?;
        wire.activity.add(Count::Rounds, 1);
        if stop.run(sleep(silence.mul_f64(fastrand::f64()))).await.is_err() {
            break;
        }
    }
    wire.stream.shutdown().await?;
    wire.hear_end().await
}

pub(crate) async fn serve(mut wire: Wire) -> io::Result<()> {
    while wire.stream.peek(&mut [0]).await? > 0 {
        wire.hear().await?;
        wire.speak().await?;
        wire.activity.add(Count::Rounds, 1);
    }
    Ok(())
}
