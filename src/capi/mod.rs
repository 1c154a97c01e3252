//! The functions of `include/uvtask.h`, which cbindgen makes from this module and its comments.
//!
//! Every `unsafe` function here relies on the caller keeping to that header: each pointer is null
//! or valid for what it is declared as, and what is handed over is not used again.
#![allow(unsafe_code, non_camel_case_types, unreachable_pub)]

mod audience;
mod boundary;
mod child;
mod combine;
mod daemon;
mod deferral;
mod files;
mod listener;
mod names;
mod promise;
mod queue;
mod signal;
mod stream;
mod take;
mod task;
mod time;
mod udp;
