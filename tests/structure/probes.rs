//! What the subjects here share, beyond the runtime's kit.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use uvtask::{Promise, yield_now};

use crate::kit::OnDrop;

#[derive(Debug, PartialEq)]
pub(crate) struct Fault(pub(crate) &'static str);

/// A count that tasks share.
#[derive(Clone, Default)]
pub(crate) struct Tally(Arc<AtomicUsize>);

impl Tally {
    pub(crate) fn add(&self) {
        self.0.fetch_add(1, SeqCst);
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// A value that adds one when it is dropped.
    pub(crate) fn guard(&self) -> impl Send + Sync + use<> {
        let tally = self.clone();
        OnDrop(move || tally.add())
    }

    /// Adds one for each poll of `future`.
    pub(crate) async fn polls<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        poll_fn(|cx| {
            self.add();
            future.as_mut().poll(cx)
        })
        .await
    }

    pub(crate) async fn reaches(&self, count: usize) {
        while self.get() < count {
            yield_now().await;
        }
    }
}

/// Orders events without a clock.
pub(crate) async fn after_yields<T>(count: usize, value: T) -> T {
    for _ in 0..count {
        yield_now().await;
    }
    value
}

/// `count` futures, and the promises that end them.
pub(crate) fn promised<T>(count: usize) -> (Vec<Promise<T>>, Vec<impl Future<Output = T>>) {
    let pairs = (0..count).map(|_| Promise::new());
    pairs.map(|(promise, task)| (promise, async { task.await.unwrap() })).unzip()
}

/// Resident memory less the program's code, of which one page fault can map a megabyte.
pub(crate) fn heap_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
}
