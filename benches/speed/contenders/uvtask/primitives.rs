//! uvtask's channels, locks and the like.

use std::ops::{Deref, DerefMut};
use std::pin::Pin;

use futures::FutureExt;
use uvtask::sync::broadcast::{self, RecvError};
use uvtask::sync::{self, Context, Reason, channel};

use super::Uvtask;
use crate::primitives::{
    Broadcast, Message, Mutex, News, Notify, Primitives, Receiver, RwLock, Semaphore, Sender,
    Subscriber, TaskSet, Token, Toolkit,
};

impl Primitives for Uvtask {
    type Sender<T: Message> = channel::Sender<T>;
    type Receiver<T: Message> = channel::Receiver<T>;
    type Mutex = sync::Mutex<usize>;
    type RwLock = sync::RwLock<usize>;
    type Semaphore = sync::Semaphore;

    fn bounded<T: Message>(capacity: usize) -> (Self::Sender<T>, Self::Receiver<T>) {
        channel::bounded(capacity)
    }

    fn unbounded<T: Message>() -> (impl Sender<T>, impl Receiver<T>) {
        channel::unbounded()
    }

    fn oneshot<T: Message>()
    -> (impl FnOnce(T) -> bool + Send + 'static, impl Future<Output = Option<T>> + Send + 'static)
    {
        let (promise, task) = uvtask::Promise::new();
        // `Task::map` would make another task.
        (move |value| promise.resolve(value).is_ok(), FutureExt::map(task, Result::ok))
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        uvtask::yield_now()
    }

    async fn select_either<T: Message>(
        first: &mut Self::Receiver<T>,
        second: &mut Self::Receiver<T>,
    ) -> Option<T> {
        uvtask::select! {
            message = first.recv() => message,
            message = second.recv() => message,
        }
    }
}

impl Toolkit for Uvtask {
    type Broadcast<T: News> = broadcast::Sender<T>;
    type Notify = sync::Notify;
    type Token = Context;
    type TaskSet = uvtask::TaskSet<usize>;

    async fn select_guarded<T: Message>(
        receiver: &mut Self::Receiver<T>,
        sleep: Pin<&mut (impl Future + Send)>,
        token: &Context,
    ) -> Option<T> {
        uvtask::select! {
            message = receiver.recv() => message,
            _ = sleep => None,
            _ = token.cancelled() => None,
        }
    }
}

impl<T: Message> Sender<T> for channel::Sender<T> {
    async fn put(&self, message: T) -> bool {
        self.send(message).await.is_ok()
    }

    fn put_blocking(&self, message: T) -> bool {
        self.send_blocking(message).is_ok()
    }
}

impl<T: Message> Receiver<T> for channel::Receiver<T> {
    fn take(&mut self) -> impl Future<Output = Option<T>> + Send {
        self.recv()
    }

    fn take_blocking(&mut self) -> Option<T> {
        self.recv_blocking()
    }
}

impl Mutex for sync::Mutex<usize> {
    fn exclusive(&self) -> impl Future<Output = impl DerefMut<Target = usize> + Send> + Send {
        self.lock()
    }
}

impl Mutex for sync::RwLock<usize> {
    fn exclusive(&self) -> impl Future<Output = impl DerefMut<Target = usize> + Send> + Send {
        self.write()
    }
}

impl RwLock for sync::RwLock<usize> {
    fn shared(&self) -> impl Future<Output = impl Deref<Target = usize> + Send> + Send {
        self.read()
    }
}

impl Semaphore for sync::Semaphore {
    fn with_permits(count: usize) -> Self {
        Self::new(count)
    }

    fn permit(&self) -> impl Future<Output = impl Send> + Send {
        self.acquire()
    }
}

impl<T: News> Broadcast<T> for broadcast::Sender<T> {
    type Subscriber = broadcast::Receiver<T>;

    fn with_capacity(capacity: usize) -> Self {
        broadcast::lossy(capacity).0
    }

    fn subscriber(&self) -> Self::Subscriber {
        self.subscribe()
    }

    fn publish(&self, value: T) -> usize {
        self.try_send(value).expect("the broadcast closed early")
    }
}

impl<T: News> Subscriber<T> for broadcast::Receiver<T> {
    async fn next(&mut self) -> Option<T> {
        match self.recv().await {
            Ok(value) => Some(value),
            Err(RecvError::Closed) => None,
            Err(RecvError::Lagged(missed)) => panic!("a receiver missed {missed} values"),
        }
    }
}

impl Notify for sync::Notify {
    fn wait(&self) -> impl Future<Output = ()> + Send {
        self.notified()
    }

    fn wake_one(&self) {
        self.notify_one();
    }
}

impl Token for Context {
    fn branch(&self) -> Self {
        self.child()
    }

    fn stop(&self) {
        self.cancel(Reason::Cancel);
    }

    fn is_stopped(&self) -> bool {
        self.is_cancelled()
    }

    fn stopped(&self) -> impl Future + Send {
        self.cancelled()
    }
}

impl TaskSet for uvtask::TaskSet<usize> {
    fn start(&mut self, future: impl Future<Output = usize> + Send + 'static) {
        self.spawn(future);
    }

    fn next(&mut self) -> impl Future<Output = Option<usize>> + Send {
        self.join_next()
    }
}
