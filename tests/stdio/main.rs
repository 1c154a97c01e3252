//! The standard streams and terminals. Each test runs itself again as a child with chosen
//! descriptors. It passes with and without `UVTASK_PORTABLE`.

#[path = "../support/mod.rs"]
mod support;

mod directions;
mod ending;
mod input;
mod kit;
mod output;
mod terminal;
