//! A value in a form that is cheap to clone, and harmless to clone under the lock.

use std::mem;
use std::sync::Arc;

#[derive(Clone)]
pub(super) enum Parcel<T> {
    /// Small, and without a destructor, so that it owns nothing and its clone is a copy.
    Plain(T),
    /// The value itself is cloned later, by its receiver.
    Shared(Arc<T>),
}

impl<T: Clone> Parcel<T> {
    #[inline]
    pub(super) fn new(value: T) -> Self {
        let is_plain = !mem::needs_drop::<T>() && size_of::<T>() <= 256;
        if is_plain { Self::Plain(value) } else { Self::Shared(Arc::new(value)) }
    }

    #[inline]
    pub(super) fn open(self) -> T {
        match self {
            Self::Plain(value) => value,
            // Looking first spares all but the last receiver an atomic operation.
            Self::Shared(value) if Arc::strong_count(&value) > 1 => T::clone(&value),
            Self::Shared(value) => Arc::unwrap_or_clone(value),
        }
    }
}
