//! Ways to wait, and to give up waiting.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use fastrand::Rng;
use uvtask::prelude::*;
use uvtask::time::sleep;

/// Up to 4 ms, and mostly far less.
pub(crate) fn moment(random: &mut Rng) -> Duration {
    let most = 1 << random.u32(4..=12);
    Duration::from_micros(random.u64(..most))
}

pub(crate) async fn dawdle(random: &mut Rng) {
    match random.u8(..8) {
        0 => sleep(moment(random)).await,
        1 => uvtask::yield_now().await,
        2 => std::thread::yield_now(),
        _ => {}
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Patience {
    Endless,
    Polls(u8),
    Timeout(Duration),
    Select(Duration),
}

impl Patience {
    pub(crate) fn pick(random: &mut Rng) -> Self {
        match random.u8(..6) {
            0 => Self::Polls(random.u8(..4)),
            1 => Self::Timeout(moment(random)),
            2 => Self::Select(moment(random)),
            _ => Self::Endless,
        }
    }

    /// Gives `None` if it dropped `future` unfinished.
    pub(crate) async fn attempt<T>(self, future: impl Future<Output = T>) -> Option<T> {
        match self {
            Self::Endless => Some(future.await),
            Self::Timeout(limit) => future.timeout(limit).await.ok(),
            Self::Select(limit) => uvtask::select! {
                output = future => Some(output),
                () = sleep(limit) => None,
            },
            Self::Polls(count) => {
                let mut future = pin!(future);
                for _ in 0..count {
                    let poll = poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx))).await;
                    if let Poll::Ready(output) = poll {
                        return Some(output);
                    }
                    uvtask::yield_now().await;
                }
                None
            }
        }
    }

    /// Drops and restarts a wait until it ends.
    pub(crate) async fn persist<F: Future>(random: &mut Rng, wait: impl Fn() -> F) -> F::Output {
        loop {
            if let Some(output) = Self::pick(random).attempt(wait()).await {
                return output;
            }
        }
    }
}
