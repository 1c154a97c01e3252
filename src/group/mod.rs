//! Tasks that are started together and end together.

mod members;
mod scope;
mod set;

pub use scope::{ChildOutput, Scope, ScopedTask, scope};
pub use set::TaskSet;
