//! The promises of `docs/guarantees.md`, each tried across the crate's families of calls. The other
//! suites go deep into one family.

#[path = "../support/mod.rs"]
mod support;

mod kit;
mod tour;

mod anywhere;
mod crashes;
mod guest;
mod hangs;
mod incidents;
mod memory;
mod starving;
mod success;
mod waiting;
