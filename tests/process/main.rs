//! Child processes, tested through the public API. It passes with and without `UVTASK_PORTABLE`.

#[path = "../support/mod.rs"]
mod support;

mod descriptors;
mod dropping;
mod failing;
mod inheriting;
mod kit;
mod pipes;
mod settings;
mod signals;
mod standard;
mod waiting;
