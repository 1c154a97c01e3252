//! The user's promise: a task that is finished by hand.

use std::fmt;
use std::sync::Arc;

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
pub struct Promise<T>(Arc<Owner<T>>);

struct Owner<T>(Resolver<Result<T, Dropped>>);

impl<T> Promise<T> {
    /// A promise, and the task that it resolves.
    pub fn new() -> (Self, Task<Result<T, Dropped>>) {
        let (resolver, pending) = promise::pair();
        (Self(Arc::new(Owner(resolver))), Task::promised(pending))
    }

    /// Finishes the task with `value`. If the task has been dropped, so is the value.
    ///
    /// # Errors
    ///
    /// Gives `value` back if this promise or a clone was resolved before.
    pub fn resolve(&self, value: T) -> Result<(), T> {
        match self.0.0.try_resolve(Ok(value)) {
            Err(Ok(value)) => Err(value),
            _ => Ok(()),
        }
    }

    /// Whether this promise or a clone has been resolved.
    pub fn is_resolved(&self) -> bool {
        self.0.0.is_resolved()
    }
}

impl<T> Drop for Owner<T> {
    fn drop(&mut self) {
        self.0.resolve(Err(Dropped));
    }
}

impl<T> Clone for Promise<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for Promise<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Promise").field("resolved", &self.is_resolved()).finish()
    }
}
