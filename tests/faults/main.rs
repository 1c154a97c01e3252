//! What happens when the system fails a call. Each test has a process of its own.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod descriptors;
mod full_disk;
mod interruptions;
mod kernel;
mod kit;
mod memory;
mod refusals;
mod short_counts;
mod threads;
mod workloads;
