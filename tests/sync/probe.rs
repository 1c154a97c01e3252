//! Futures that are polled by hand, and show whether they have been woken.

use std::future::pending;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

/// Rendezvous, tight, roomy and unbounded.
pub(crate) const CAPACITIES: [usize; 4] = [0, 1, 128, usize::MAX];

/// Counts the wake-ups of the latest poll.
#[derive(Default)]
pub(crate) struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Wakes {
    pub(crate) fn any(&self) -> bool {
        self.0.load(SeqCst) > 0
    }

    /// Polls with a new waker, so that waking a stale one does not count. A poll that only yields,
    /// for want of budget, is repeated.
    pub(crate) fn poll<T>(
        self: &mut Arc<Self>,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Option<T> {
        for _ in 0..100 {
            *self = Arc::default();
            match poll(&mut Context::from_waker(&Waker::from(self.clone()))) {
                Poll::Ready(output) => return Some(output),
                Poll::Pending if !self.any() => return None,
                Poll::Pending => {}
            }
        }
        panic!("it keeps waking itself");
    }
}

pub(crate) struct Probe<'a, T> {
    future: Pin<Box<dyn Future<Output = T> + 'a>>,
    wakes: Arc<Wakes>,
}

impl<'a, T> Probe<'a, T> {
    pub(crate) fn new(future: impl Future<Output = T> + 'a) -> Self {
        Self { future: Box::pin(future), wakes: Arc::default() }
    }

    pub(crate) fn poll(&mut self) -> Option<T> {
        self.wakes.poll(|cx| self.future.as_mut().poll(cx))
    }

    pub(crate) fn is_woken(&self) -> bool {
        self.wakes.any()
    }

    /// The output of a future that must have been woken for it.
    #[track_caller]
    pub(crate) fn finish(mut self) -> T {
        assert!(self.is_woken(), "it was not woken");
        self.poll().expect("it was woken in vain")
    }

    #[track_caller]
    pub(crate) fn assert_waits(&mut self) {
        assert!(!self.is_woken(), "it was woken");
        assert!(self.poll().is_none(), "it ended");
    }
}

/// Polls `future`, which must wait.
#[track_caller]
pub(crate) fn parked<'a, T>(future: impl Future<Output = T> + 'a) -> Probe<'a, T> {
    let mut probe = Probe::new(future);
    probe.assert_waits();
    probe
}

/// The output of a future that must not wait.
#[track_caller]
pub(crate) fn now<T>(future: impl Future<Output = T>) -> T {
    Probe::new(future).poll().expect("it waits")
}

/// `future` as an arm of a select whose other arm never wins.
pub(crate) async fn in_select<T>(future: impl Future<Output = T>) -> T {
    uvtask::select! {
        biased;
        output = future => output,
        output = pending() => output,
    }
}

/// Runs `case` once for each seed, and names the one that fails.
pub(crate) fn for_seeds(what: &str, seeds: u64, case: impl Fn(&mut fastrand::Rng)) {
    struct Blame<'a>(&'a str, u64);

    impl Drop for Blame<'_> {
        fn drop(&mut self) {
            if thread::panicking() {
                eprintln!("{} failed with seed {}", self.0, self.1);
            }
        }
    }

    for seed in 0..seeds {
        let _blame = Blame(what, seed);
        case(&mut fastrand::Rng::with_seed(seed));
    }
}

/// An index into a list of `len`, unless it is empty.
pub(crate) fn pick(rng: &mut fastrand::Rng, len: usize) -> Option<usize> {
    (len > 0).then(|| rng.usize(..len))
}
