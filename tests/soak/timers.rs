//! Timers that must not be early, among many more that are armed and then cancelled.

use std::future::pending;
use std::io;
use std::time::{Duration, Instant};

use futures_lite::future::poll_once;
use uvtask::prelude::*;
use uvtask::time::{Timer, interval, sleep, sleep_until};

use crate::support::ms;
use crate::tally::Activity::Timers;
use crate::tally::Count;

const CANCELLED: usize = 100;
const SLEEPERS: usize = 10;

pub(crate) async fn round() -> io::Result<()> {
    // From a millisecond to weeks, to reach each level of the wheel. Some run out and are never polled again.
    let mut doomed = Vec::with_capacity(CANCELLED);
    for _ in 0..CANCELLED {
        let mut timer = Box::pin(sleep(ms(1 << fastrand::u32(..32))));
        if poll_once(&mut timer).await.is_some() {
            fired(timer.deadline());
        } else {
            doomed.push(timer);
        }
    }
    let doomed_task = uvtask::spawn(sleep(Duration::from_secs(86_400)));

    let sleepers = [(); SLEEPERS].map(|()| {
        let due = Instant::now() + moment();
        uvtask::spawn(async move {
            sleep_until(due).await;
            fired(due);
        })
    });
    time_out().await;
    put_back().await?;
    tick().await?;
    for sleeper in sleepers {
        sleeper.await;
    }

    assert_eq!(doomed_task.cancel().await, None, "a day's sleep has ended");
    Timers.add(Count::Cancelled, doomed.len() + 1);
    fastrand::shuffle(&mut doomed);
    Ok(())
}

async fn time_out() {
    let (start, limit) = (Instant::now(), moment());
    pending::<()>().timeout(limit).await.unwrap_err();
    fired(start + limit);
}

async fn put_back() -> io::Result<()> {
    let period = moment();
    let timer = Timer::new(period);
    let _ = timer.wait().timeout(period / 2).await;
    let start = Instant::now();
    timer.reset();
    timer.wait().await?;
    fired(start + period);
    Ok(())
}

async fn tick() -> io::Result<()> {
    let (start, period) = (Instant::now(), moment());
    let ticks = interval(period);
    for count in 0..3 {
        ticks.tick().await?;
        fired(start + period * count);
    }
    Ok(())
}

fn moment() -> Duration {
    Duration::from_micros(fastrand::u64(1..20_000))
}

#[track_caller]
fn fired(due: Instant) {
    let now = Instant::now();
    assert!(now >= due, "a timer was {:?} early", due - now);
    Timers.add(Count::Fired, 1);
}
