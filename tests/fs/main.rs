//! Files, directories and watching, tested through the public API.

#[path = "../support/mod.rs"]
mod support;

mod contents;
mod errors;
mod file;
mod interrupting;
mod kit;
mod limits;
mod listing;
mod metadata;
mod ordering;
mod paths;
mod process;
mod reading;
mod watch_paths;
mod watching;
