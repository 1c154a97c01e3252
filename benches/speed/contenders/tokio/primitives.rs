//! `tokio::sync`, with tokio-util's cancellation.

use std::ops::{Deref, DerefMut};
use std::pin::Pin;

use futures::FutureExt;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::sync::{self, mpsc};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::Tokio;
use crate::primitives::{
    Broadcast, Message, Mutex, News, Notify, Primitives, Receiver, RwLock, Semaphore, Sender,
    Subscriber, TaskSet, Token, Toolkit,
};

impl Primitives for Tokio {
    type Sender<T: Message> = mpsc::Sender<T>;
    type Receiver<T: Message> = mpsc::Receiver<T>;
    type Mutex = sync::Mutex<usize>;
    type RwLock = sync::RwLock<usize>;
    type Semaphore = sync::Semaphore;

    fn bounded<T: Message>(capacity: usize) -> (Self::Sender<T>, Self::Receiver<T>) {
        mpsc::channel(capacity)
    }

    fn unbounded<T: Message>() -> (impl Sender<T>, impl Receiver<T>) {
        mpsc::unbounded_channel()
    }

    fn oneshot<T: Message>()
    -> (impl FnOnce(T) -> bool + Send + 'static, impl Future<Output = Option<T>> + Send + 'static)
    {
        let (sender, receiver) = sync::oneshot::channel();
        (move |value| sender.send(value).is_ok(), receiver.map(Result::ok))
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        tokio::task::yield_now()
    }

    async fn select_either<T: Message>(
        first: &mut Self::Receiver<T>,
        second: &mut Self::Receiver<T>,
    ) -> Option<T> {
        tokio::select! {
            message = first.recv() => message,
            message = second.recv() => message,
        }
    }
}

impl Toolkit for Tokio {
    type Broadcast<T: News> = broadcast::Sender<T>;
    type Notify = sync::Notify;
    type Token = CancellationToken;
    type TaskSet = JoinSet<usize>;

    async fn select_guarded<T: Message>(
        receiver: &mut Self::Receiver<T>,
        sleep: Pin<&mut (impl Future + Send)>,
        token: &CancellationToken,
    ) -> Option<T> {
        tokio::select! {
            message = receiver.recv() => message,
            _ = sleep => None,
            _ = token.cancelled() => None,
        }
    }
}

impl<T: Message> Sender<T> for mpsc::Sender<T> {
    async fn put(&self, message: T) -> bool {
        self.send(message).await.is_ok()
    }

    fn put_blocking(&self, message: T) -> bool {
        self.blocking_send(message).is_ok()
    }
}

impl<T: Message> Receiver<T> for mpsc::Receiver<T> {
    fn take(&mut self) -> impl Future<Output = Option<T>> + Send {
        self.recv()
    }

    fn take_blocking(&mut self) -> Option<T> {
        self.blocking_recv()
    }
}

impl<T: Message> Sender<T> for mpsc::UnboundedSender<T> {
    async fn put(&self, message: T) -> bool {
        self.send(message).is_ok()
    }

    fn put_blocking(&self, message: T) -> bool {
        self.send(message).is_ok()
    }
}

impl<T: Message> Receiver<T> for mpsc::UnboundedReceiver<T> {
    fn take(&mut self) -> impl Future<Output = Option<T>> + Send {
        self.recv()
    }

    fn take_blocking(&mut self) -> Option<T> {
        self.blocking_recv()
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

    async fn permit(&self) -> impl Send {
        self.acquire().await.expect("the semaphore is never closed")
    }
}

impl<T: News> Broadcast<T> for broadcast::Sender<T> {
    type Subscriber = broadcast::Receiver<T>;

    fn with_capacity(capacity: usize) -> Self {
        Self::new(capacity)
    }

    fn subscriber(&self) -> Self::Subscriber {
        self.subscribe()
    }

    fn publish(&self, value: T) -> usize {
        self.send(value).expect("the broadcast closed early")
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

impl Token for CancellationToken {
    fn branch(&self) -> Self {
        self.child_token()
    }

    fn stop(&self) {
        self.cancel();
    }

    fn is_stopped(&self) -> bool {
        self.is_cancelled()
    }

    fn stopped(&self) -> impl Future + Send {
        self.cancelled()
    }
}

impl TaskSet for JoinSet<usize> {
    fn start(&mut self, future: impl Future<Output = usize> + Send + 'static) {
        self.spawn(future);
    }

    async fn next(&mut self) -> Option<usize> {
        Some(self.join_next().await?.expect("a task panicked"))
    }
}
