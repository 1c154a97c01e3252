//! Messages through channels, and selecting among them.

use std::pin::pin;
use std::{slice, thread};

use super::timers::NEVER;
use crate::primitives::{Receiver, Sender, Toolkit};
use crate::runtime::Runtime;
use crate::sample::Sample;
use crate::window::{Timing, Window};

pub(super) const WORDS_IN_KIB: usize = 1024 / size_of::<u64>();

const CAPACITY: usize = 128;
const SENDERS: usize = 4;
/// Operations between looks at the clock.
const BATCH: usize = 256;
/// What a task sends before it ends. It limits an unbounded channel's backlog.
const QUOTA: usize = 10_000;

/// Two tasks pass an array of `WORDS` words there and back.
pub(super) async fn ping_pong<R: Runtime, const WORDS: usize>(
    runtime: R,
    timing: Timing,
) -> Sample {
    ping_pong_through::<R, WORDS, _>(runtime, |pongs| pongs, timing).await
}

/// The receive has to wait, so its timer is armed and then cancelled.
pub(super) async fn ping_pong_with_timeout<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    ping_pong_through::<R, 1, _>(runtime, |pongs| Limited(runtime, pongs), timing).await
}

/// A receiver with a timeout on each receive.
struct Limited<R, I>(R, I);

impl<T, R: Runtime, I: Receiver<T>> Receiver<T> for Limited<R, I> {
    async fn take(&mut self) -> Option<T> {
        self.0.timeout(NEVER, self.1.take()).await.expect("a timeout fired early")
    }

    fn take_blocking(&mut self) -> Option<T> {
        unreachable!("only tasks have timeouts")
    }
}

async fn ping_pong_through<R: Runtime, const WORDS: usize, W: Receiver<[u64; WORDS]>>(
    runtime: R,
    wrap: impl FnOnce(R::Receiver<[u64; WORDS]>) -> W,
    timing: Timing,
) -> Sample {
    let (ping, mut pings) = R::bounded::<[u64; WORDS]>(1);
    let (pong, pongs) = R::bounded(1);
    let echo = runtime.spawn(async move {
        while let Some(message) = pings.take().await {
            assert!(pong.put(message).await, "the channel closed early");
        }
    });
    let sample = round_trips(ping, wrap(pongs), timing).await;
    echo.await;
    sample
}

pub(super) fn ping_pong_with_thread<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    let (ping, mut pings) = R::bounded::<[u64; 1]>(1);
    let (pong, pongs) = R::bounded(1);
    thread::scope(|threads| {
        threads.spawn(move || {
            while let Some(message) = pings.take_blocking() {
                assert!(pong.put_blocking(message), "the channel closed early");
            }
        });
        runtime.in_task(round_trips(ping, pongs, timing))
    })
}

async fn round_trips<const WORDS: usize>(
    ping: impl Sender<[u64; WORDS]>,
    mut pongs: impl Receiver<[u64; WORDS]>,
    timing: Timing,
) -> Sample {
    let mut serial = 0;
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for _ in 0..BATCH {
            serial += 1;
            assert!(ping.put([serial; WORDS]).await, "the channel closed early");
            let reply = pongs.take().await.expect("the channel closed early");
            assert_eq!([reply[0], reply[WORDS - 1]], [serial; 2], "a reply differs");
        }
        window.count(BATCH);
    }
    window.finish()
}

pub(super) async fn fan_in_bounded<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    fan_in(runtime, R::bounded(CAPACITY), timing).await
}

pub(super) async fn fan_in_unbounded<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    fan_in(runtime, R::unbounded(), timing).await
}

async fn fan_in(
    runtime: impl Runtime,
    (sender, mut receiver): (impl Sender<Note>, impl Receiver<Note>),
    timing: Timing,
) -> Sample {
    let senders = vec![sender; SENDERS];
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let sending = send_quotas(runtime, &senders);
        let mut tally = Tally::default();
        for _ in 0..SENDERS * QUOTA {
            tally.check(receiver.take().await);
        }
        sending.await;
        window.count(SENDERS * QUOTA);
    }
    window.finish()
}

/// The threads send until the receiver is dropped, so that starting them is not timed.
pub(super) fn fan_in_from_threads<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    let (sender, mut receiver) = R::bounded(CAPACITY);
    thread::scope(|threads| {
        for (from, sender) in vec![sender; SENDERS].into_iter().enumerate() {
            threads.spawn(move || (0..).all(|serial| sender.put_blocking(Note { from, serial })));
        }
        runtime.in_task(async move {
            let mut tally = Tally::default();
            let mut window = Window::in_process(timing);
            while window.is_open() {
                for _ in 0..BATCH {
                    tally.check(receiver.take().await);
                }
                window.count(BATCH);
            }
            window.finish()
        })
    })
}

pub(super) async fn select_either<R: Runtime>(runtime: R, timing: Timing) -> Sample {
    let (to_first, mut first) = R::bounded(CAPACITY);
    let (to_second, mut second) = R::bounded(CAPACITY);
    let senders = [to_first, to_second];
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let sending = send_quotas(runtime, &senders);
        let mut tally = Tally::default();
        for _ in 0..senders.len() * QUOTA {
            tally.check(R::select_either(&mut first, &mut second).await);
        }
        sending.await;
        window.count(senders.len() * QUOTA);
    }
    window.finish()
}

/// A server's loop: only the channel ever wins.
pub(super) async fn select_guarded<R: Runtime + Toolkit>(runtime: R, timing: Timing) -> Sample {
    let (sender, mut receiver) = R::bounded(CAPACITY);
    let mut sleep = pin!(runtime.sleep(NEVER));
    let token = R::Token::default();
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let sending = send_quotas(runtime, slice::from_ref(&sender));
        let mut tally = Tally::default();
        for _ in 0..QUOTA {
            tally.check(R::select_guarded(&mut receiver, sleep.as_mut(), &token).await);
        }
        sending.await;
        window.count(QUOTA);
    }
    window.finish()
}

/// Starts a task for each sender at once. The result only joins them.
fn send_quotas(
    runtime: impl Runtime,
    senders: &[impl Sender<Note>],
) -> impl Future<Output = ()> + Send {
    let mut tasks = Vec::new();
    for (from, sender) in senders.iter().cloned().enumerate() {
        tasks.push(runtime.spawn(async move {
            for serial in 0..QUOTA {
                assert!(sender.put(Note { from, serial }).await, "the channel closed early");
            }
        }));
    }
    super::join_all(tasks)
}

#[derive(Clone, Copy)]
struct Note {
    from: usize,
    serial: usize,
}

/// How many notes have come from each sender.
#[derive(Default)]
struct Tally([usize; SENDERS]);

impl Tally {
    fn check(&mut self, note: Option<Note>) {
        let Note { from, serial } = note.expect("a message was due");
        assert_eq!(serial, self.0[from], "a message was lost, repeated or out of order");
        self.0[from] += 1;
    }
}
