//! Signals to this process. Each watcher hears each exactly once, and they interrupt all the other work.

use std::{io, process};

use futures_lite::future::poll_once;
use uvtask::process::kill;
use uvtask::signal::{Signal, SignalKind};
use uvtask::sync::Context;
use uvtask::time::sleep;

use crate::support::ms;
use crate::tally::Activity::Signals;
use crate::tally::Count;
use crate::watchdog::Pulse;

pub(crate) async fn run(stop: Context) {
    let pulse = Pulse::new(Signals, 0);
    let plain = Signal::new(SignalKind::User1).unwrap();
    let real_time = Signal::new(SignalKind::from_raw(libc::SIGRTMIN())).unwrap();
    loop {
        round(&plain, &real_time).await.unwrap();
        Signals.add(Count::Rounds, 1);
        pulse.beat();
        if stop.run(sleep(ms(10))).await.is_err() {
            break;
        }
    }
}

async fn round(plain: &Signal, real_time: &Signal) -> io::Result<()> {
    let newcomer = Signal::new(plain.kind())?;
    kill(process::id(), plain.kind())?;
    hear(plain, 1).await?;
    hear(&newcomer, 1).await?;

    // The kernel does not merge these.
    let burst = fastrand::usize(1..8);
    (0..burst).try_for_each(|_| kill(process::id(), real_time.kind()))?;
    hear(real_time, burst).await?;

    // Its handler is installed and removed each time.
    let once = Signal::once(SignalKind::User2)?;
    kill(process::id(), once.kind())?;
    once.recv().await?;
    Signals.add(Count::Fired, 1);
    Ok(())
}

async fn hear(watcher: &Signal, count: usize) -> io::Result<()> {
    for _ in 0..count {
        watcher.recv().await?;
    }
    assert!(poll_once(watcher.recv()).await.is_none(), "one {} too many", watcher.kind());
    Signals.add(Count::Fired, count);
    Ok(())
}
