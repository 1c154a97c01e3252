//! The user's promise: a task that is finished by hand.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Task;
use crate::error::Dropped;
use crate::promise::{self, Resolver};

/// The giving half of a [`Task`]: any thread, callback or task can resolve it, once.
///
/// If the last clone is dropped unresolved, the task ends with [`Dropped`].
///
/// ```
/// let (promise, task) = uvtask::Promise::new();
/// std::thread::spawn(move || promise.resolve(7));
/// assert_eq!(task.wait(), Ok(7));
/// ```
pub struct Promise<T> {
    resolver: Resolver<Result<T, Dropped>>,
    /// Once it is resolved, who is the last owner no longer matters.
    has_resolved: AtomicBool,
}

impl<T> Promise<T> {
    /// A promise, and the task that it resolves.
    pub fn new() -> (Self, Task<Result<T, Dropped>>) {
        let (resolver, pending) = promise::pair();
        (Self { resolver, has_resolved: false.into() }, Task::promised(pending))
    }

    /// Finishes the task with `value`. If the task has been dropped, so is the value.
    ///
    /// # Errors
    ///
    /// Gives `value` back if this promise or a clone was resolved before.
    pub fn resolve(&self, value: T) -> Result<(), T> {
        self.has_resolved.store(true, Relaxed);
        match self.resolver.try_resolve(Ok(value)) {
            Err(Ok(value)) => Err(value),
            _ => Ok(()),
        }
    }

    /// Whether this promise or a clone has been resolved.
    pub fn is_resolved(&self) -> bool {
        self.resolver.is_resolved()
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        if !*self.has_resolved.get_mut() && self.resolver.remove_owner() {
            self.resolver.resolve(Err(Dropped));
        }
    }
}

impl<T> Clone for Promise<T> {
    fn clone(&self) -> Self {
        self.resolver.add_owner();
        Self { resolver: self.resolver.clone(), has_resolved: false.into() }
    }
}

impl<T> fmt::Debug for Promise<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Promise").field("resolved", &self.is_resolved()).finish()
    }
}
