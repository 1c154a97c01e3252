//! The runtimes' channels, locks and the like, so that they all run the same code.

use std::borrow::Borrow;
use std::fmt::Debug;
use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::sync::Arc;

/// What a channel carries.
pub(crate) trait Message: Copy + Send + Sync + 'static {}

impl<T: Copy + Send + Sync + 'static> Message for T {}

/// What every async runtime has.
pub(crate) trait Primitives {
    type Sender<T: Message>: Sender<T>;
    type Receiver<T: Message>: Receiver<T>;
    type Mutex: Mutex;
    type RwLock: RwLock;
    type Semaphore: Semaphore;

    fn bounded<T: Message>(capacity: usize) -> (Self::Sender<T>, Self::Receiver<T>);
    fn unbounded<T: Message>() -> (impl Sender<T>, impl Receiver<T>);
    /// Sending says whether the receiver was still there.
    fn oneshot<T: Message>()
    -> (impl FnOnce(T) -> bool + Send + 'static, impl Future<Output = Option<T>> + Send + 'static);
    fn yield_now() -> impl Future<Output = ()> + Send;

    /// Receives from whichever is ready, without bias.
    fn select_either<T: Message>(
        first: &mut Self::Receiver<T>,
        second: &mut Self::Receiver<T>,
    ) -> impl Future<Output = Option<T>> + Send;
}

/// What uvtask and tokio have, and smol lacks.
pub(crate) trait Toolkit: Primitives {
    type Broadcast<T: News>: Broadcast<T>;
    type Notify: Notify;
    type Token: Token;
    type TaskSet: TaskSet;

    /// Receives, without bias, unless the sleep ends or the token is cancelled.
    fn select_guarded<T: Message>(
        receiver: &mut Self::Receiver<T>,
        sleep: Pin<&mut (impl Future + Send)>,
        token: &Self::Token,
    ) -> impl Future<Output = Option<T>> + Send;
}

/// A channel's sending end. A send says whether the channel was open.
pub(crate) trait Sender<T>: Clone + Send + Sync + 'static {
    fn put(&self, message: T) -> impl Future<Output = bool> + Send;
    fn put_blocking(&self, message: T) -> bool;
}

/// A channel's receiving end. `None` means that the channel has closed.
pub(crate) trait Receiver<T>: Send + 'static {
    fn take(&mut self) -> impl Future<Output = Option<T>> + Send;
    fn take_blocking(&mut self) -> Option<T>;
}

/// A mutex around a counter.
pub(crate) trait Mutex: Default + Send + Sync + 'static {
    fn exclusive(&self) -> impl Future<Output = impl DerefMut<Target = usize> + Send> + Send;
}

/// A readers-writer lock around a counter.
pub(crate) trait RwLock: Mutex {
    fn shared(&self) -> impl Future<Output = impl Deref<Target = usize> + Send> + Send;
}

/// A counting semaphore.
pub(crate) trait Semaphore: Send + Sync + 'static {
    fn with_permits(count: usize) -> Self;
    fn permit(&self) -> impl Future<Output = impl Send> + Send;
}

/// The sender of a broadcast that overwrites when it is full.
pub(crate) trait Broadcast<T>: Send + 'static {
    type Subscriber: Subscriber<T>;

    /// It starts with no subscriber.
    fn with_capacity(capacity: usize) -> Self;
    fn subscriber(&self) -> Self::Subscriber;
    /// Gives the number of subscribers.
    fn publish(&self, value: T) -> usize;
}

/// A receiver of a broadcast.
pub(crate) trait Subscriber<T>: Send + 'static {
    /// `None` means that the broadcast has closed. Lagging panics.
    fn next(&mut self) -> impl Future<Output = Option<T>> + Send;
}

/// What is broadcast: a number, inline or on the heap.
pub(crate) trait News:
    From<usize> + Borrow<usize> + Clone + Debug + Send + Sync + 'static
{
}

impl News for usize {}

impl News for Arc<usize> {}

/// An event without a value.
pub(crate) trait Notify: Default + Send + Sync + 'static {
    /// Sees any `wake_one` after this call: uvtask's by queueing now, tokio's by its permit.
    fn wait(&self) -> impl Future<Output = ()> + Send;
    fn wake_one(&self);
}

/// A node in a cancellation tree. The default is a new root.
pub(crate) trait Token: Clone + Default + Send + Sync + 'static {
    fn branch(&self) -> Self;
    fn stop(&self);
    fn is_stopped(&self) -> bool;
    fn stopped(&self) -> impl Future + Send;
}

/// Tasks that are joined in the order in which they end.
pub(crate) trait TaskSet: Default + Send + 'static {
    fn start(&mut self, future: impl Future<Output = usize> + Send + 'static);
    fn next(&mut self) -> impl Future<Output = Option<usize>> + Send;
}
