//! Tasks that are started together and end together.

mod members;
mod scope;
mod set;

pub use scope::{Child, ChildOutput, Scope, scope};
pub use set::TaskSet;
