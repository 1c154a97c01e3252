//! The HTTP client, against Node's servers and scripted ones. All traffic stays on loopback.
#![cfg(feature = "http")]

#[macro_use]
#[path = "../support/bounds.rs"]
#[allow(unused_macros)]
mod bounds;
#[path = "../support/mod.rs"]
mod support;

mod aborting;
mod certificates;
mod downloads;
mod kit;
mod origins;
mod redirects;
mod requests;
mod reuse;
mod uploads;
