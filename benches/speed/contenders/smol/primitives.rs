//! smol's channels and locks.

use std::ops::{Deref, DerefMut};

use smol::{channel, future, lock};

use super::Smol;
use crate::primitives::{Message, Mutex, Primitives, Receiver, RwLock, Semaphore, Sender};

impl Primitives for Smol {
    type Sender<T: Message> = channel::Sender<T>;
    type Receiver<T: Message> = channel::Receiver<T>;
    type Mutex = lock::Mutex<usize>;
    type RwLock = lock::RwLock<usize>;
    type Semaphore = lock::Semaphore;

    fn bounded<T: Message>(capacity: usize) -> (Self::Sender<T>, Self::Receiver<T>) {
        channel::bounded(capacity)
    }

    fn unbounded<T: Message>() -> (impl Sender<T>, impl Receiver<T>) {
        channel::unbounded()
    }

    fn oneshot<T: Message>()
    -> (impl FnOnce(T) -> bool + Send + 'static, impl Future<Output = Option<T>> + Send + 'static)
    {
        // smol has no oneshot of its own.
        let (sender, receiver) = channel::bounded(1);
        (move |value| sender.try_send(value).is_ok(), async move { receiver.recv().await.ok() })
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        future::yield_now()
    }

    async fn select_either<T: Message>(
        first: &mut Self::Receiver<T>,
        second: &mut Self::Receiver<T>,
    ) -> Option<T> {
        future::race(first.recv(), second.recv()).await.ok()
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
    async fn take(&mut self) -> Option<T> {
        self.recv().await.ok()
    }

    fn take_blocking(&mut self) -> Option<T> {
        self.recv_blocking().ok()
    }
}

impl Mutex for lock::Mutex<usize> {
    fn exclusive(&self) -> impl Future<Output = impl DerefMut<Target = usize> + Send> + Send {
        self.lock()
    }
}

impl Mutex for lock::RwLock<usize> {
    fn exclusive(&self) -> impl Future<Output = impl DerefMut<Target = usize> + Send> + Send {
        self.write()
    }
}

impl RwLock for lock::RwLock<usize> {
    fn shared(&self) -> impl Future<Output = impl Deref<Target = usize> + Send> + Send {
        self.read()
    }
}

impl Semaphore for lock::Semaphore {
    fn with_permits(count: usize) -> Self {
        Self::new(count)
    }

    fn permit(&self) -> impl Future<Output = impl Send> + Send {
        self.acquire()
    }
}
