//! Tasks with a thread each, which drops the future when it ends or is cancelled; inline tasks; and
//! the real `Promise`.

#[path = "../../src/task/promise.rs"]
mod by_hand;

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

pub use by_hand::Promise;

use crate::executor::block_on;
pub(crate) use crate::guarded::Guarded;
use crate::mutex::assert_no_mutex;
use crate::promise::{self, Pending};
use crate::sync::channel::{self, Sender};

pub struct Task<T> {
    source: Source<T>,
    cancels_on_drop: bool,
}

enum Source<T> {
    Thread { cancel: Sender<()> },
    Promised(Pending<T>),
    Ready(Option<T>),
}

pub fn spawn(future: impl Future<Output = ()> + 'static) -> Task<()> {
    let (cancel, cancelled) = channel::unbounded();
    let keep_open = cancel.clone();
    loom::thread::spawn(move || {
        let _keep_open = keep_open;
        let (mut cancelled, mut future) = (pin!(cancelled.recv()), pin!(future));
        block_on(poll_fn(|cx| match cancelled.as_mut().poll(cx) {
            Poll::Ready(_) => Poll::Ready(()),
            Poll::Pending => future.as_mut().poll(cx),
        }));
    });
    Task::new(Source::Thread { cancel })
}

/// Runs `future` here, and from then on wherever it is woken.
pub fn spawn_inline<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> Task<T> {
    let (promise, pending) = promise::pair();
    let future = Box::pin(async move { promise.resolve(future.await) });
    Arc::new(Inline { future: Mutex::new(Some(future)), is_woken: false.into() }).wake();
    Task::promised(pending)
}

/// Loom sees none of this: the real cell has models of its own.
struct Inline {
    future: Mutex<Option<Pin<Box<dyn Future<Output = ()> + Send>>>>,
    is_woken: AtomicBool,
}

impl Wake for Inline {
    fn wake(self: Arc<Self>) {
        assert_no_mutex();
        self.is_woken.store(true, Relaxed);
        let Ok(mut future) = self.future.try_lock() else { return };
        let waker = Waker::from(Arc::clone(&self));
        while self.is_woken.swap(false, Relaxed) {
            future.take_if(|it| it.as_mut().poll(&mut Context::from_waker(&waker)).is_ready());
        }
    }
}

impl<T> Task<T> {
    fn new(source: Source<T>) -> Self {
        Self { source, cancels_on_drop: false }
    }

    pub(crate) fn promised(pending: Pending<T>) -> Self {
        Self::new(Source::Promised(pending))
    }

    pub fn ready(output: T) -> Self {
        Self::new(Source::Ready(Some(output)))
    }

    pub fn done_at_once(output: T) -> Self {
        Self::ready(output)
    }

    pub fn cancel_on_drop(mut self) -> Self {
        self.cancels_on_drop = true;
        self
    }

    pub fn detach(mut self) {
        self.cancels_on_drop = false;
    }
}

impl<T> Unpin for Task<T> {}

impl<T> Future for Task<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        match &mut self.source {
            Source::Thread { .. } => unreachable!("no model awaits a thread's task"),
            Source::Promised(pending) => Pin::new(pending).poll(cx),
            Source::Ready(output) => Poll::Ready(output.take().unwrap()),
        }
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        if let (Source::Thread { cancel }, true) = (&self.source, self.cancels_on_drop) {
            cancel.close();
        }
    }
}
