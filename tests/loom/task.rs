//! Tasks with a thread each, which drops the future when it ends or is cancelled.

use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::pin;
use std::task::Poll;

use crate::executor::block_on;
pub(crate) use crate::guarded::Guarded;
use crate::sync::channel::{self, Sender};

pub struct Task<T> {
    cancel: Sender<()>,
    cancels_on_drop: bool,
    output: PhantomData<T>,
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
    Task { cancel, cancels_on_drop: false, output: PhantomData }
}

impl<T> Task<T> {
    pub fn cancel_on_drop(mut self) -> Self {
        self.cancels_on_drop = true;
        self
    }

    pub fn detach(mut self) {
        self.cancels_on_drop = false;
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        if self.cancels_on_drop {
            self.cancel.close();
        }
    }
}
