//! What a background task, or a child of a scope, may end with.

/// Seals [`BackgroundOutput`](super::BackgroundOutput) and [`ChildOutput`](crate::ChildOutput).
pub trait Ending {}

impl Ending for () {}
impl<T, E> Ending for Result<T, E> {}
impl Ending for Never {}

/// Stable Rust can name `!` only as what a function returns.
pub(crate) type Never = <fn() -> ! as Returns>::Type;

#[allow(unreachable_pub)]
pub trait Returns {
    type Type;
}

impl<T> Returns for fn() -> T {
    type Type = T;
}
