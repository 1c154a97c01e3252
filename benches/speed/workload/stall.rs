//! How much a task that blocks its thread delays the timers of another.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::timers::short_sleep_lateness;
use crate::runtime::{Connection, Listener, Runtime};
use crate::sample::Sample;
use crate::window::{Meter, Timing};

/// Long enough for spare workers to fall asleep, which is the hard case.
const CALM: Duration = Duration::from_millis(30);
const BLOCKED: Duration = Duration::from_millis(200);

/// What wakes the task that blocks.
#[derive(Clone, Copy)]
pub(crate) enum Trigger {
    Io,
    Timer,
}

/// The reading is the worst lateness, in milliseconds.
pub(super) async fn measure(
    runtime: impl Runtime,
    trigger: Trigger,
    timing: Timing,
) -> io::Result<Sample> {
    let done = Arc::new(AtomicBool::new(false));
    let ticker = runtime.spawn(tick_until(runtime, done.clone()));
    let blocker = runtime.spawn(block_repeatedly(runtime, trigger, timing.measured));
    blocker.await?;
    done.store(true, Ordering::Relaxed);
    ticker.await
}

async fn tick_until(runtime: impl Runtime, done: Arc<AtomicBool>) -> io::Result<Sample> {
    let meter = Meter::of_this_process();
    let mut worst = Duration::ZERO;
    let mut ticks = 0.0;
    while !done.load(Ordering::Relaxed) {
        worst = worst.max(short_sleep_lateness(runtime).await?);
        ticks += 1.0;
    }
    Ok(meter.sample(ticks, worst.as_secs_f64() * 1e3))
}

async fn block_repeatedly<R: Runtime>(
    runtime: R,
    trigger: Trigger,
    duration: Duration,
) -> io::Result<()> {
    let started = Instant::now();
    loop {
        match trigger {
            Trigger::Io => wait_for_a_byte::<R::Listener>().await?,
            Trigger::Timer => drop(runtime.sleep(CALM).await),
        }
        thread::sleep(BLOCKED);
        if started.elapsed() >= duration {
            return Ok(());
        }
    }
}

async fn wait_for_a_byte<L: Listener>() -> io::Result<()> {
    let listener = L::open().await?;
    let mut client = TcpStream::connect(listener.address()?)?;
    let mut connection = listener.next().await?;
    thread::spawn(move || {
        thread::sleep(CALM);
        client.write_all(b"!")
    });
    connection.read_some(&mut [0]).await?;
    // Closing them now could wake another worker, and so hide the stall.
    std::mem::forget((listener, connection));
    Ok(())
}
